#include "stack/frame.h"

#include <dwarf.h>

/* Real expressions need a few of each; these stop damaged ones. */
#define MAX_VALUES 32
#define MAX_STEPS 1000

struct frame_evaluation {
	const struct tacho_frame_state *frame;
	uint64_t values[MAX_VALUES];
	size_t depth;
	enum tacho_stack_end end; /* the first failure sticks */
};

static void check(struct frame_evaluation *eval, enum tacho_stack_end end)
{
	if (eval->end == TACHO_STACK_GOES_ON)
		eval->end = end;
}

static bool insist(struct frame_evaluation *eval, bool condition)
{
	if (!condition)
		check(eval, TACHO_STACK_BAD_FRAME);
	return condition;
}

static void push(struct frame_evaluation *eval, uint64_t value)
{
	if (insist(eval, eval->depth < MAX_VALUES))
		eval->values[eval->depth++] = value;
}

static uint64_t pop(struct frame_evaluation *eval)
{
	return insist(eval, eval->depth > 0) ? eval->values[--eval->depth] : 0;
}

static void push_copy(struct frame_evaluation *eval, uint64_t below_top)
{
	if (insist(eval, below_top < eval->depth))
		push(eval, eval->values[eval->depth - 1 - below_top]);
}

/* Put the top value under the next `count`. */
static void sink_top(struct frame_evaluation *eval, size_t count)
{
	if (!insist(eval, count < eval->depth))
		return;

	uint64_t *to = &eval->values[eval->depth - 1 - count], top = to[count];

	memmove(to + 1, to, count * sizeof(*to));
	*to = top;
}

static void push_value(struct frame_evaluation *eval, unsigned number, uint64_t offset)
{
	uint64_t value;

	check(eval, tacho_frame_register(eval->frame, number, &value));
	push(eval, value + offset);
}

static void push_register(struct frame_evaluation *eval, uint64_t number, uint64_t offset)
{
	if (number == eval->frame->cpu->pc)
		push_value(eval, TACHO_CFI_PC, offset);
	else if (insist(eval, number < TACHO_CFI_REGISTERS))
		push_value(eval, (unsigned)number, offset);
}

static void dereference(struct frame_evaluation *eval, uint64_t size)
{
	const uint64_t address = pop(eval);
	uint64_t value = eval->frame->red_zone;

	if (!value || address >= eval->frame->stack_addr)
		check(eval, tacho_frame_load(eval->frame, address, &value));
	push(eval, size < sizeof(value) ? value & ((UINT64_C(1) << size * 8) - 1) : value);
}

static uint64_t combine(struct frame_evaluation *eval, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		return insist(eval, b) ? (uint64_t)((__int128)(int64_t)a / (int64_t)b) : 0;
	case DW_OP_mod:
		return insist(eval, b) && b ? a % b : 0;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> TACHO_MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		return insist(eval, false);
	}
}

/* Any operation but a jump. */
static void apply(struct frame_evaluation *eval, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(eval, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(eval, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(eval, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(eval, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		push_value(eval, TACHO_CFI_CFA, 0);
		break;
	case DW_OP_deref:
		dereference(eval, sizeof(uint64_t));
		break;
	case DW_OP_deref_size:
		dereference(eval, op->number);
		break;
	case DW_OP_dup:
		push_copy(eval, 0);
		break;
	case DW_OP_over:
		push_copy(eval, 1);
		break;
	case DW_OP_pick:
		push_copy(eval, op->number);
		break;
	case DW_OP_drop:
		pop(eval);
		break;
	case DW_OP_swap:
		sink_top(eval, 1);
		break;
	case DW_OP_rot:
		sink_top(eval, 2);
		break;
	case DW_OP_plus_uconst:
		push(eval, pop(eval) + op->number);
		break;
	case DW_OP_neg:
		push(eval, -pop(eval));
		break;
	case DW_OP_not:
		push(eval, ~pop(eval));
		break;
	case DW_OP_abs:
		top = pop(eval);
		push(eval, (int64_t)top < 0 ? -top : top);
		break;
	case DW_OP_nop:
		break;
	default:
		top = pop(eval);
		push(eval, combine(eval, op->atom, pop(eval), top));
	}
}

/* The index that a jump goes to; `count` if that is the end. */
static size_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
	const uint64_t jump_size = 3;
	uint64_t offset = jump->offset + jump_size + (uint64_t)(int16_t)jump->number;
	size_t at = 0;

	while (at < count && ops[at].offset != offset)
		at++;
	return at;
}

enum tacho_stack_end tacho_frame_evaluate(const struct tacho_frame_state *frame,
					  const Dwarf_Op *ops, size_t count, uint64_t *out)
{
	struct frame_evaluation eval = { .frame = frame };

	for (size_t at = 0, steps = 0; at < count && insist(&eval, steps < MAX_STEPS); steps++) {
		const Dwarf_Op *op = &ops[at++];

		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			apply(&eval, op);
		else if (op->atom == DW_OP_skip || pop(&eval))
			at = jump_target(ops, count, op);
	}
	*out = pop(&eval);
	return eval.end;
}
