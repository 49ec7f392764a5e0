#include "stack/table_errors.h"

#include "binary/code.h"

/* How far to look for a return that would prove a table wrong. */
#define MAX_EPILOGUE_NODES 12
#define MAX_FRAMELESS_NODES 4096
#define MAX_STRAIGHT_BYTES 64

/*
 * A link register is saved below the frame's address. The rules of glibc's lazy binder for AArch64
 * have it above, as they leave out the pair of words that the PLT pushed.
 */
static void count_pushed_pair(const struct tacho_arch *cpu, struct tacho_cfi_row *row)
{
	const int32_t pair = 16;
	struct tacho_cfi_rule *cfa = &row->rules[0], *pc = &row->rules[1];

	if (cpu->link == TACHO_CFI_PC || cfa->base != cpu->sp || pc->base != TACHO_CFI_CFA ||
	    pc->offset != pair / 2)
		return;
	for (struct tacho_cfi_rule *rule = pc; rule < row->rules + row->count; rule++)
		if (rule->base == TACHO_CFI_CFA && rule->load)
			rule->offset = (int32_t)((int64_t)rule->offset - pair);
	cfa->offset = (int32_t)((int64_t)cfa->offset + pair);
}

/* By how much the instructions that run straight to here have moved sp, since the row began. */
static int64_t unlisted_adjustment(const struct tacho_rules_query *query, uint32_t age)
{
	const struct tacho_arch *cpu = query->cpu;
	const struct tacho_machine_code code = tacho_rules_code(query);
	struct tacho_insn insn;
	int64_t sum = 0;

	if (age > MAX_STRAIGHT_BYTES)
		age = cpu->code_alignment == 1 ? 0 : MAX_STRAIGHT_BYTES;
	for (uint64_t at = query->offset - age; at < query->offset; at += insn.length) {
		tacho_machine_code_decode(&code, at, &insn);
		sum = insn.flow == TACHO_INSN_NEXT ? sum : 0;
		for (size_t i = 0; i < insn.count; i++) {
			const struct tacho_operation *operation = &insn.operations[i];

			if (operation->reg != cpu->sp || operation->kind == TACHO_OPERATION_STORE)
				continue;
			if (operation->kind != TACHO_OPERATION_SET || operation->base != cpu->sp)
				return 0;
			sum += operation->value;
		}
	}
	return sum;
}

static bool moves_sp(const struct tacho_arch *cpu, const struct tacho_insn *insn)
{
	for (size_t i = 0; i < insn->count; i++)
		if (insn->operations[i].reg == cpu->sp &&
		    insn->operations[i].kind != TACHO_OPERATION_STORE)
			return true;
	return insn->clobbers >> cpu->sp & 1;
}

/* In a true table, a row that goes by the stack pointer ends where that moves. */
static bool has_moved_sp(const struct tacho_rules_query *query, uint32_t age)
{
	const uint64_t key[] = { query->image->id, query->offset - age };
	struct tacho_scanned_row *row = age ? tacho_table_get(query->rows, key) : NULL;
	struct tacho_insn insn;

	if (!row)
		return age;
	if (!row->ends_in_move && row->size < age) {
		const struct tacho_machine_code code = tacho_rules_code(query);

		for (; !row->ends_in_move && row->size < age; row->size += insn.length) {
			tacho_machine_code_decode(&code, key[1] + row->size, &insn);
			row->ends_in_move = moves_sp(query->cpu, &insn);
		}
	}
	return row->ends_in_move && row->size <= age;
}

/*
 * Assembly may have a table that says nothing of its frame, and some compilers describe a frame
 * only between its prologue and its epilogue. Such a row could lead to an old return address.
 */
void tacho_correct_row(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const struct tacho_arch *cpu = query->cpu;
	struct tacho_cfi_rule *cfa = &out->row.rules[0];
	const bool is_frameless = cfa->offset == (cpu->link == TACHO_CFI_PC ? cpu->word : 0);
	struct tacho_cfi_row row;

	count_pushed_pair(cpu, &out->row);
	if (query->is_return || out->row.signal || cfa->op_count || cfa->base != cpu->sp ||
	    !has_moved_sp(query, out->row.age))
		return;
	if (tacho_rules_derive(query, is_frameless ? MAX_FRAMELESS_NODES : MAX_EPILOGUE_NODES,
			       &row) != TACHO_DERIVED_ROW) {
		const int64_t moved = unlisted_adjustment(query, out->row.age);

		if (is_frameless && moved < 0 && moved > -INT32_MAX / 2) {
			cfa->offset -= (int32_t)moved;
		} else if (moved > 0 && moved == cfa->offset && cpu->link != TACHO_CFI_PC) {
			memset(&out->row, 0, sizeof(out->row));
			tacho_rules_add_call_state(cpu, 0, &out->row);
		}
		return;
	}

	const struct tacho_cfi_rule *found = &row.rules[0];
	const bool is_on_stack = found->base == cpu->sp || found->base == cpu->fp;
	uint64_t start, end;

	/* A stub that jumps to the lazy binder has pushed its arguments. */
	if (found->offset != cfa->offset &&
	    tacho_image_stubs(query->image, query->offset, &start, &end))
		return;
	/* What loads its stack pointer from elsewhere, as longjmp does, does not return. */
	if (found->base == cpu->sp && !found->load
		    ? found->offset != cfa->offset
		    : is_frameless &&
			      (found->load ? is_on_stack : cpu->preserved >> found->base & 1)) {
		memcpy(&out->row, &row, sizeof(row));
		out->source = TACHO_RULE_DERIVED;
	}
}
