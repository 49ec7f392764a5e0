/*
 * A stack's unused parts hold return addresses from earlier calls, so finding one proves nothing.
 * A value is taken in only two cases: the prologue predicts it and the call agrees, or no other
 * value leads to the root through calls that each agree with their callee.
 */
#include "stack/recover.h"

#include "binary/code.h"
#include "stack/step.h"

#define WORD sizeof(uint64_t)
#define STACK_ALIGNMENT 16
#define NO_REGISTER UINT8_MAX
/* A trial may need another missing register in its turn. */
#define MAX_NESTING 3
#define MAX_STEPS 1000000
/* _start, __libc_start_main and __libc_start_call_main. */
#define MAX_STARTUP_FRAMES 3

struct recovery {
	unsigned nesting;
	size_t steps;
	struct tacho_error *failure; /* the first */
};

/* What follows from one value. */
struct trial {
	enum tacho_call_link link; /* of the first caller */
	enum tacho_stack_end end;
	const struct tacho_image *image; /* of the first caller */
	size_t callers;
	bool contradicted; /* by a call that does not lead to its callee */
};

/* The values that nothing rules out. */
struct candidates {
	uint64_t value;
	unsigned count;
	struct trial trial; /* of `value`, the last */
};

static bool recover(struct recovery *recovery, struct tacho_walk *walk);

static struct tacho_code_range function_of(const struct tacho_walk *walk)
{
	return tacho_function_range(walk->map->image, tacho_walk_code_offset(walk));
}

static void set_register(struct tacho_walk *walk, uint8_t number, uint64_t value)
{
	walk->frame.values[number] = value;
	walk->frame.known |= UINT64_C(1) << number;
}

static uint8_t missing_register(const struct tacho_walk *walk, const struct tacho_rules *rules)
{
	const struct tacho_cfi_rule *cfa = &rules->row.rules[0], *pc = &rules->row.rules[1];
	/* An expression is for a realigned stack, and starts from the frame pointer. */
	const uint8_t base = cfa->op_count ? walk->frame.cpu->fp : cfa->base;
	const uint8_t link = walk->frame.cpu->link;

	if (rules->end || rules->source == TACHO_RULE_FRAME_POINTER || rules->row.signal)
		return NO_REGISTER;
	if (base < TACHO_CFI_REGISTERS && !(walk->frame.known >> base & 1))
		return base;
	return !pc->op_count && pc->base == link && !(walk->frame.known >> link & 1) ? link
										     : NO_REGISTER;
}

static enum tacho_stack_end step_once(struct recovery *recovery, struct tacho_walk *walk,
				      uint64_t *address)
{
	enum tacho_stack_end end = TACHO_STACK_NO_RULE;

	if (!recovery->failure)
		recovery->failure = tacho_walk_step(walk, address, &end);
	return end;
}

static enum tacho_stack_end step(struct recovery *recovery, struct tacho_walk *walk,
				 uint64_t *address)
{
	const struct tacho_walk callee = *walk;
	const enum tacho_stack_end end = step_once(recovery, walk, address);

	if (end != TACHO_STACK_BAD_FRAME)
		return end;
	*walk = callee;
	return recover(recovery, walk) ? step(recovery, walk, address) : end;
}

static enum tacho_call_link link_to(struct tacho_walk *caller,
				    const struct tacho_code_range *callee)
{
	if (caller->interrupted)
		return TACHO_LINK_POSSIBLE;

	const enum tacho_call_link link = tacho_call_link(caller->frame.cpu, caller->map->image,
							  tacho_walk_offset(caller), callee);
	if (link)
		return link;
	/* The kernel makes up a signal handler's return address, and a runtime may its root's. */
	const struct tacho_rules *rules = tacho_walk_rules(caller);
	return rules->row.signal || rules->end == TACHO_STACK_WHOLE ? TACHO_LINK_POINTER
								    : TACHO_LINK_NONE;
}

static struct trial try_value(struct recovery *recovery, const struct tacho_walk *from,
			      uint8_t number, uint64_t value)
{
	struct tacho_walk walk = *from;
	struct trial trial = { 0 };
	uint64_t unused = 0;

	set_register(&walk, number, value);
	for (; !trial.contradicted && ++recovery->steps < MAX_STEPS; trial.callers++) {
		const struct tacho_image *image = walk.map->image;
		const uint64_t offset = tacho_walk_code_offset(&walk);

		trial.end = (trial.callers ? step : step_once)(recovery, &walk, &unused);
		/* Any word may be 0: only the rules can vouch for a root. */
		if (trial.end == TACHO_STACK_WHOLE && !tacho_walk_rules(&walk)->end)
			trial.end = TACHO_STACK_BAD_FRAME;
		if (trial.end)
			break;

		const struct tacho_code_range callee = tacho_function_range(image, offset);
		const enum tacho_call_link link = link_to(&walk, &callee);

		if (!trial.callers) {
			trial.link = link;
			trial.image = walk.map->image;
		}
		/* A pointer to any function that ends the program looks like the root of a fiber.
		 */
		trial.contradicted = !link || (!trial.callers &&
					       tacho_walk_rules(&walk)->end == TACHO_STACK_WHOLE &&
					       walk.rules->arrival == TACHO_ARRIVAL_PLANTED);
	}
	return trial;
}

/* A true stack may still run into code that cannot be unwound, or off the end of the copy. */
static bool is_possible(const struct trial *trial)
{
	return trial->link && !trial->contradicted && trial->end != TACHO_STACK_BAD_FRAME &&
	       (trial->end != TACHO_STACK_COPY_ENDED || trial->link == TACHO_LINK_CERTAIN);
}

/* It calls only once, so the frames that seem to lie below its callee are not left over. */
static bool is_startup_code(const struct trial *trial)
{
	return trial->end == TACHO_STACK_WHOLE && trial->link != TACHO_LINK_CERTAIN &&
	       trial->callers <= (tacho_is_c_library(trial->image) ? MAX_STARTUP_FRAMES : 1);
}

/* Any pointer to code further up the stack could be taken for a caller. Not all cast doubt. */
static bool is_rival(const struct trial *higher, const struct trial *lower)
{
	if (lower->end != TACHO_STACK_WHOLE || higher->link == TACHO_LINK_CERTAIN)
		return true;
	if (is_startup_code(higher))
		return lower->link != TACHO_LINK_CERTAIN && !is_startup_code(lower);
	return higher->end == TACHO_STACK_WHOLE;
}

static void add_candidate(struct candidates *candidates, uint64_t value, const struct trial *trial)
{
	candidates->count += !candidates->count || candidates->value != value;
	candidates->value = value;
	candidates->trial = *trial;
}

/* How far the frame pointer is above the stack pointer: at least, or with *out_fixed, exactly. */
static uint64_t predict_frame(const struct tacho_walk *walk, const struct tacho_cfi_row *row,
			      const struct tacho_code_range *function, bool *out_fixed)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	const struct tacho_cfi_rule *cfa = &row->rules[0];
	int64_t pushed = 0;

	*out_fixed = false;
	if (!cpu->frame_size || cfa->op_count || cfa->base != cpu->fp)
		return 0;
	for (const struct tacho_cfi_rule *rule = cfa + 1; rule < row->rules + row->count; rule++)
		if (rule->load && !rule->op_count && rule->base == TACHO_CFI_CFA)
			pushed = TACHO_MAX(pushed, -(int64_t)rule->offset - cfa->offset);

	const uint64_t size = cpu->frame_size(
		tacho_image_code(function->image, function->start, function->end),
		tacho_walk_offset(walk) - function->start, (size_t)pushed, out_fixed);

	return walk->interrupted ? size : TACHO_ALIGN(size, STACK_ALIGNMENT);
}

static struct candidates find_frame_base(struct recovery *recovery, const struct tacho_walk *walk,
					 const struct tacho_rules *rules, uint8_t number)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const struct tacho_code_range function = function_of(walk);
	struct candidates candidates = { 0 };
	const struct tacho_symbol *symbol = tacho_image_symbol(function.image, function.start);
	const bool is_main = symbol && strcmp(symbol->linker_name, "main") == 0;
	int has_pointer = -1;
	bool fixed;
	uint64_t value =
		frame->values[frame->cpu->sp] + predict_frame(walk, &rules->row, &function, &fixed);

	if (fixed) {
		const struct trial trial = try_value(recovery, walk, number, value);

		if (trial.link == TACHO_LINK_CERTAIN || is_possible(&trial))
			return (struct candidates){ value, 1, { .end = TACHO_STACK_WHOLE } };
	}
	for (; value - frame->stack_addr < frame->stack.size && candidates.count < 2;
	     value += WORD) {
		const struct trial trial = try_value(recovery, walk, number, value);

		if (!is_possible(&trial) ||
		    (candidates.count && !is_rival(&trial, &candidates.trial)))
			continue;
		/* Only the C library calls main through a pointer, and not from its root. */
		if (is_main && trial.link != TACHO_LINK_CERTAIN &&
		    (trial.callers > MAX_STARTUP_FRAMES || trial.callers == 1))
			continue;
		if (trial.link == TACHO_LINK_POINTER && has_pointer < 0)
			has_pointer = tacho_function_may_have_pointer(frame->cpu, &function);
		if (trial.link != TACHO_LINK_POINTER || has_pointer)
			add_candidate(&candidates, value, &trial);
	}
	return candidates;
}

/* Try each call of the leaf in the function that `above` has called. */
static void try_calls(struct recovery *recovery, const struct tacho_walk *leaf,
		      const struct tacho_walk *above, struct candidates *candidates)
{
	const struct tacho_arch *cpu = leaf->frame.cpu;
	const struct tacho_image *image = above->map->image;
	const struct tacho_code_range callee = function_of(leaf);
	uint64_t target, unused = 0;

	if (image->spec.kind != TACHO_IMAGE_ELF ||
	    !tacho_call_target(cpu, image, tacho_walk_offset(above), &target))
		return;

	const struct tacho_code_range caller = tacho_function_range(image, target);
	for (uint64_t after = caller.start + cpu->code_alignment;
	     after <= caller.end && candidates->count < 2 && ++recovery->steps < MAX_STEPS;
	     after += cpu->code_alignment) {
		const uint64_t value = after + above->map->bias;

		if (tacho_call_link(cpu, image, after, &callee) != TACHO_LINK_CERTAIN)
			continue;

		/* The caller's frame must end at the very return address that named it. */
		struct tacho_walk walk = *leaf;
		set_register(&walk, cpu->link, value);
		if (step_once(recovery, &walk, &unused) || step(recovery, &walk, &unused) ||
		    walk.frame.values[TACHO_CFI_PC] != above->frame.values[TACHO_CFI_PC])
			continue;

		const struct trial trial = try_value(recovery, leaf, cpu->link, value);
		if (is_possible(&trial))
			add_candidate(candidates, value, &trial);
	}
}

/*
 * A leaf's return address may be only in a register. Its caller's is on the stack, and the call
 * before that shows which function the caller is.
 */
static struct candidates find_return_address(struct recovery *recovery,
					     const struct tacho_walk *leaf)
{
	const struct tacho_frame_state *frame = &leaf->frame;
	struct candidates candidates = { 0 };
	uint64_t word;

	for (uint64_t slot = frame->values[frame->cpu->sp];
	     candidates.count < 2 && !tacho_frame_load(frame, slot, &word); slot += WORD) {
		struct tacho_walk above = *leaf;

		if (!tacho_walk_move(&above, word, slot + WORD, 0))
			try_calls(recovery, leaf, &above, &candidates);
	}
	return candidates;
}

static bool recover(struct recovery *recovery, struct tacho_walk *walk)
{
	const struct tacho_rules *rules = tacho_walk_rules(walk);
	const uint8_t number = missing_register(walk, rules);

	if (number == NO_REGISTER || recovery->nesting == MAX_NESTING)
		return false;
	recovery->nesting++;

	const struct candidates found = number == walk->frame.cpu->link
						? find_return_address(recovery, walk)
						: find_frame_base(recovery, walk, rules, number);

	recovery->nesting--;
	if (found.count != 1 || found.trial.end != TACHO_STACK_WHOLE ||
	    recovery->steps >= MAX_STEPS)
		return false;
	set_register(walk, number, found.value);
	return true;
}

struct tacho_error *tacho_walk_step_recovering(struct tacho_walk *walk, uint64_t *address,
					       enum tacho_stack_end *out_end)
{
	struct recovery recovery = { 0 };

	*out_end = step(&recovery, walk, address);
	return recovery.failure;
}

struct tacho_error *tacho_unwind_recovering(struct tacho_unwinder *unwinder,
					    const struct tacho_maps *maps,
					    const struct tacho_registers *regs,
					    struct tacho_bytes stack, struct tacho_addresses *out,
					    enum tacho_stack_end *out_end)
{
	struct recovery recovery = { 0 };
	struct tacho_walk walk;
	uint64_t address;

	if (!tacho_walk_start(&walk, unwinder, maps, regs, stack, &address, out_end))
		return NULL;
	for (; tacho_vec_push(out, address); address = tacho_walk_caller_address(&walk)) {
		if (!*out_end)
			*out_end = step(&recovery, &walk, tacho_vec_last(out));
		if (*out_end)
			return recovery.failure;
	}
	return tacho_error_no_memory();
}
