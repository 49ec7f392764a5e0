#include "stack/rules.h"

#include <dwarf.h>
#include <elf.h>

#include "binary/code.h"
#include "binary/dwarf/lines.h"
#include "binary/elf/gopclntab.h"
#include "binary/jit/jit_cfi.h"
#include "stack/go.h"
#include "stack/table_errors.h"

static void use_frame_pointer(const struct tacho_arch *cpu, struct tacho_rules *out)
{
	memset(&out->row, 0, sizeof(out->row));
	out->end = TACHO_STACK_GOES_ON;
	out->source = TACHO_RULE_FRAME_POINTER;
	tacho_rules_add(&out->row, TACHO_CFI_CFA, cpu->fp, 2 * cpu->word, false);
	tacho_rules_add(&out->row, TACHO_CFI_PC, TACHO_CFI_CFA, -cpu->word, true);
	tacho_rules_add(&out->row, cpu->fp, TACHO_CFI_CFA, -2 * cpu->word, true);
}

static void use_signal_context(const struct tacho_arch *cpu, int32_t context_offset,
			       struct tacho_cfi_row *row)
{
	const size_t count = cpu->register_count;
	size_t pc = 0;

	while (cpu->registers[pc].number != TACHO_CFI_PC)
		pc++;
	row->signal = true;
	tacho_rules_add(row, TACHO_CFI_CFA, cpu->sp, context_offset, false);
	for (size_t i = pc; i < pc + count; i++)
		tacho_rules_add(row, cpu->registers[i % count].number, TACHO_CFI_CFA,
				cpu->registers[i % count].context_word * cpu->word, true);
}

/* musl, Go and Arm's vDSO have no rules for it. */
const struct tacho_sigreturn *tacho_sigreturn_at(const struct tacho_arch *cpu,
						 const struct tacho_image *image, uint64_t offset)
{
	for (size_t i = 0; i < TACHO_COUNT(cpu->sigreturns) && cpu->sigreturns[i].code.size; i++) {
		const struct tacho_bytes code = cpu->sigreturns[i].code;
		const struct tacho_bytes near =
			tacho_image_code(image, offset + 1 - code.size, offset + 1 + code.size);

		if (near.size && memmem(near.data, near.size, code.data, code.size))
			return &cpu->sigreturns[i];
	}
	return NULL;
}

/* glibc for x86-64 has no rules from that system call to the return, as they differ by thread. */
static bool follows_clone(const struct tacho_arch *cpu, const struct tacho_image *image,
			  uint64_t offset)
{
	/* syscall; test %rax,%rax; jl ERROR; je CHILD; ret */
	static const char before[] = "\x0f\x05\x48\x85\xc0\x7c", after[] = "\x74\x01\xc3";
	const size_t size = sizeof(before) + sizeof(after) - 1;

	for (size_t at = 0; cpu->machine == EM_X86_64 && at < size; at++) {
		struct tacho_bytes code = tacho_image_code(image, offset - at, offset - at + size);

		if (code.size == size && memcmp(code.data, before, sizeof(before) - 1) == 0 &&
		    memcmp((const char *)code.data + sizeof(before), after, sizeof(after) - 1) == 0)
			return true;
	}
	return false;
}

/* The parent is as it was called. The child, whose result is 0, has no caller. */
static void use_clone_state(const struct tacho_arch *cpu, struct tacho_cfi_row *row)
{
	static const Dwarf_Op return_address[] = {
		{ DW_OP_breg0, .offset = 0 }, { DW_OP_bra, .number = 4, .offset = 2 },
		{ DW_OP_lit0, .offset = 5 },  { DW_OP_skip, .number = 3, .offset = 6 },
		{ DW_OP_breg7, .offset = 9 }, { DW_OP_deref, .offset = 11 },
	};

	tacho_rules_add(row, TACHO_CFI_CFA, cpu->sp, 8, false);
	tacho_rules_add(row, TACHO_CFI_PC, 0, 0, false);
	row->rules[1].ops = return_address;
	row->rules[1].op_count = TACHO_COUNT(return_address);
}

static void use_derived(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const enum tacho_derivation found = tacho_rules_derive(query, 0, &out->row);

	out->source = found == TACHO_DERIVED_WEAK_ROW ? TACHO_RULE_WEAK : TACHO_RULE_DERIVED;
	out->end = found == TACHO_DERIVED_ROOT	    ? TACHO_STACK_WHOLE
		   : found == TACHO_DERIVED_NOTHING ? TACHO_STACK_NO_RULE
						    : TACHO_STACK_GOES_ON;
}

/*
 * V8 compiles its built-in functions ahead of time, by the conventions of its JIT. In the stripped
 * library that distributions ship, they are the code that has no table.
 */
static bool is_v8_builtin(const struct tacho_image *image, uint64_t offset)
{
	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	return symbol ? tacho_starts_with(symbol->linker_name, "Builtins_")
		      : tacho_starts_with(image->name, "libnode.so");
}

static void find_without_table(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const struct tacho_arch *cpu = query->cpu;
	const struct tacho_image *image = query->image;
	const uint64_t offset = tacho_rules_offset(query);
	uint64_t start, end;

	if (tacho_image_stubs(image, offset, &start, &end))
		tacho_rules_add_call_state(
			cpu, cpu->stub_pushed(tacho_image_code(image, start, end), offset - start),
			&out->row);
	else if (follows_clone(cpu, image, offset))
		use_clone_state(cpu, &out->row);
	else if (is_v8_builtin(image, offset))
		use_frame_pointer(cpu, out);
	else
		use_derived(query, out);
}

static bool is_entry_point(const struct tacho_rules_query *query)
{
	uint64_t entry;

	return query->image->spec.kind == TACHO_IMAGE_ELF &&
	       tacho_image_entry_point(query->image, &entry) && entry == query->offset;
}

/* Whoever makes a fiber gives its function a return address, at code that ends the fiber. */
static bool ends_fiber(const struct tacho_rules_query *query, const struct tacho_machine_code *code)
{
	struct tacho_cfi_row row;
	struct tacho_insn first;

	/* It looks the same, and stacks have pointers to it. */
	if (is_entry_point(query))
		return false;
	/* So does the clean-up code for an exception, but that runs in a frame. */
	if (tacho_image_cfi_row(query->image, query->offset, &row) &&
	    (row.outermost || row.rules[0].base != query->cpu->sp ||
	     row.rules[0].offset > query->cpu->word))
		return row.outermost;
	tacho_machine_code_decode(code, query->offset, &first);
	return first.flow != TACHO_INSN_STOP && first.flow != TACHO_INSN_PADDING &&
	       tacho_machine_code_is_instruction(code, query->offset) &&
	       tacho_ends_at_once(code, query->callees, query->offset);
}

static void find_arrival(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const struct tacho_machine_code code = tacho_rules_code(query);
	uint64_t call;

	if (!query->is_return || out->arrival || !code.bytes.size)
		return;
	if (out->row.signal) {
		out->arrival = TACHO_ARRIVAL_PLANTED;
	} else if (tacho_machine_code_call_before(&code, query->offset, &call)) {
		out->arrival = TACHO_ARRIVAL_CALL;
	} else if (code.image && !out->is_go && ends_fiber(query, &code)) {
		out->arrival = TACHO_ARRIVAL_PLANTED;
		out->end = TACHO_STACK_WHOLE;
	} else {
		out->arrival = TACHO_ARRIVAL_NONE;
	}
}

/* While the kernel runs that system call, the address is just past it. */
static const struct tacho_sigreturn *find_sigreturn(const struct tacho_rules_query *query)
{
	const struct tacho_sigreturn *found =
		tacho_sigreturn_at(query->cpu, query->image, query->offset - 1);

	if (query->is_return || !found ||
	    tacho_sigreturn_at(query->cpu, query->image, query->offset))
		return found;

	const struct tacho_machine_code code = tacho_rules_code(query);

	return tacho_machine_code_is_entry(&code, query->offset) ? NULL : found;
}

/* Only such a function saves the registers in which a handler gets its arguments. */
static bool raises_exceptions(const struct tacho_cfi_row *row)
{
	return !row->signal && row->count > 3 && row->rules[2].target == 0 && row->rules[2].load &&
	       row->rules[3].target <= 2;
}

static void find_in_file(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const struct tacho_arch *cpu = query->cpu;
	const struct tacho_image *image = query->image;
	const struct tacho_image_files *files = tacho_image_files(image);

	if (!files || files->machine != cpu->machine) {
		out->end = TACHO_STACK_NO_IMAGE;
		return;
	}

	const struct tacho_sigreturn *sigreturn = find_sigreturn(query);

	if (sigreturn) {
		use_signal_context(cpu, sigreturn->context_offset, &out->row);
	} else if (tacho_go_rules(query, out)) {
		if (out->source == TACHO_RULE_DERIVED)
			use_derived(query, out);
		return;
	} else if (tacho_image_cfi_row(image, tacho_rules_offset(query), &out->row)) {
		if (raises_exceptions(&out->row))
			out->stack_switch = TACHO_SWITCH_HANDLER;
		if (out->row.outermost || (!query->is_return && is_entry_point(query)))
			out->end = TACHO_STACK_WHOLE;
		else
			tacho_correct_row(query, out);
	} else if (files->runtime) {
		memset(&out->row, 0, sizeof(out->row));
		find_without_table(query, out);
	} else {
		out->end = TACHO_STACK_NO_IMAGE;
	}
	out->interrupts = out->row.signal;
}

/* `inject --jit` makes a file of each JIT function, whose prologue may be in other code. */
static bool is_injected(const struct tacho_image *image)
{
	return image->spec.kind == TACHO_IMAGE_ELF && tacho_starts_with(image->name, "jitted-");
}

static void find_in_generated(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	if (query->choice == TACHO_RULES_FIRST && !query->generated &&
	    (is_injected(query->image) ? tacho_image_cfi_row : tacho_jitdump_cfi_row)(
		    query->image, tacho_rules_offset(query), &out->row) &&
	    !out->row.outermost)
		return;
	if (query->choice == TACHO_RULES_FIRST)
		use_derived(query, out);
	if (out->end || out->source != TACHO_RULE_DERIVED)
		use_frame_pointer(query->cpu, out);
}

/* It calls main or a thread's function through a pointer, and then ends the thread. */
static bool is_thread_base(const struct tacho_rules_query *query)
{
	const struct tacho_machine_code code = tacho_rules_code(query);
	const struct tacho_symbol *symbol = tacho_image_symbol(query->image, query->offset - 1);
	struct tacho_insn call;
	uint64_t start;

	if (symbol)
		return strcmp(symbol->linker_name, "start_thread") == 0 ||
		       strstr(symbol->linker_name, "libc_start_");
	if (!tacho_is_c_library(query->image) ||
	    !tacho_machine_code_call_before(&code, query->offset, &start))
		return false;
	tacho_machine_code_decode(&code, start, &call);
	return call.aim == TACHO_AIM_POINTER &&
	       tacho_never_returns(&code, query->callees, query->offset);
}

static bool has_frame_record(const struct tacho_arch *cpu, const struct tacho_cfi_row *row)
{
	const struct tacho_cfi_rule *cfa = &row->rules[0], *pc = &row->rules[1], *fp = pc + 1;

	while (fp < row->rules + row->count && fp->target != cpu->fp)
		fp++;
	if (fp >= row->rules + row->count || !fp->load || !pc->load || row->signal)
		return false;
	/* A function that realigns its stack points to a copy of its return address. */
	if (fp->op_count)
		return cfa->op_count && fp->ops[fp->op_count - 1].atom == DW_OP_breg0 + cpu->fp;
	if (fp->base != pc->base || (int64_t)fp->offset + cpu->word != pc->offset)
		return false;
	/* Rules for AArch64 go by the stack pointer even so. */
	return cpu->link != TACHO_CFI_PC ||
	       (!cfa->op_count && cfa->base == cpu->fp && cfa->offset == 2 * cpu->word);
}

/* The stack pointer becomes the CFA without a rule that says so. */
static bool is_implied(const struct tacho_arch *cpu, const struct tacho_cfi_rule *rule)
{
	return rule->target == cpu->sp && rule->base == TACHO_CFI_CFA && !rule->offset &&
	       !rule->load && !rule->op_count;
}

static void find_whether_plain(const struct tacho_arch *cpu, struct tacho_rules *rules)
{
	struct tacho_cfi_row row = { .count = 1 };
	const struct tacho_cfi_rule *given = rules->row.rules;
	uint32_t loaded = 0;
	int32_t lowest = 0;

	if (rules->end || rules->source > TACHO_RULE_DERIVED || rules->stack_switch ||
	    rules->interrupts || rules->arrival == TACHO_ARRIVAL_PLANTED || rules->row.signal ||
	    cpu->word != sizeof(uint64_t) || given->op_count || given->load)
		return;
	for (const struct tacho_cfi_rule *rule = given + 1; rule < given + rules->row.count;
	     rule++) {
		if (is_implied(cpu, rule))
			continue;
		if (rule->op_count || !rule->load || rule->base != TACHO_CFI_CFA ||
		    rule->offset > -cpu->word || rule->target == cpu->sp ||
		    (rule > given + 1 && rule->target >= TACHO_CFI_REGISTERS))
			return;
		loaded |= rule > given + 1 ? UINT32_C(1) << rule->target : 0;
		lowest = TACHO_MIN(lowest, rule->offset);
		row.rules[row.count++] = *rule;
	}
	memcpy(rules->row.rules + 1, row.rules + 1, (row.count - 1U) * sizeof(*row.rules));
	rules->row.count = row.count;
	rules->plain_bytes = (uint32_t) - (int64_t)lowest;
	rules->plain_loaded = loaded;
}

void tacho_rules_find(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	const enum tacho_image_kind kind = query->image->spec.kind;

	memset(out, 0, sizeof(*out));
	if ((kind == TACHO_IMAGE_JIT || is_injected(query->image)) &&
	    query->choice != TACHO_RULES_BASE) {
		find_in_generated(query, out);
	} else if (kind != TACHO_IMAGE_ELF && kind != TACHO_IMAGE_VDSO) {
		out->end = TACHO_STACK_NO_RULE;
		out->arrival = query->is_return ? TACHO_ARRIVAL_NONE : TACHO_ARRIVAL_UNKNOWN;
	} else if (query->choice == TACHO_RULES_BASE) {
		out->end = is_thread_base(query) ? TACHO_STACK_WHOLE : TACHO_STACK_NO_RULE;
	} else if (query->choice == TACHO_RULES_SECOND) {
		use_derived(query, out);
	} else {
		find_in_file(query, out);
	}
	if (query->choice == TACHO_RULES_FIRST && out->end != TACHO_STACK_NO_IMAGE)
		find_arrival(query, out);
	out->row.age = 0;
	if (!out->end && !out->is_go)
		out->has_frame_record = has_frame_record(query->cpu, &out->row);
	if (kind != TACHO_IMAGE_JIT)
		find_whether_plain(query->cpu, out);
}

/* A prologue that sets a frame pointer has pushed only that before it does. */
static bool has_frame_without_pointer(const struct tacho_arch *cpu, const struct tacho_cfi_row *row)
{
	const struct tacho_cfi_rule *cfa = &row->rules[0];
	int32_t allowed = sizeof(uint64_t);

	for (size_t i = 1; i < row->count; i++)
		allowed += row->rules[i].target == cpu->fp ? sizeof(uint64_t) : 0;
	return !cfa->op_count && cfa->base == cpu->sp && cfa->offset > allowed;
}

int32_t tacho_rules_frame_without_pointer(const struct tacho_image *image, uint64_t start,
					  uint64_t end)
{
	const unsigned probes = 4;
	struct tacho_cfi_row row;
	struct tacho_go_frame go;

	/* The rules of AArch64, and of Go, go by the stack pointer even where there is one. */
	if (image->spec.kind != TACHO_IMAGE_ELF || tacho_image_machine(image, start) != EM_X86_64 ||
	    tacho_go_frame(image, start, &go))
		return 0;
	for (unsigned i = 1; i < probes; i++)
		if (tacho_image_cfi_row(image, start + (end - start) / probes * i, &row) &&
		    has_frame_without_pointer(tacho_arch_find("x86_64"), &row))
			return row.rules[0].offset;
	return 0;
}
