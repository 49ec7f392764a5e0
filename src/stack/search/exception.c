/*
 * To reach a handler, the function that raises an exception overwrites its saved registers, and
 * then its return address, with those of the handler's frame. That frame is then its caller, but
 * lies farther up: just above the word that the address was copied from.
 */
#include "stack/search/search.h"

#define MAX_FRAME_BYTES 4096
/* A link register is saved somewhere in its callee's frame, not at the end. */
#define MAX_LINK_DISTANCE 512
#define CHECKED_FRAMES 8

/* A tail call through a pointer would link nearly anything, so it is not allowed for here. */
static bool is_call_of(const struct tacho_walk *caller, const struct tacho_walk *callee)
{
	const enum tacho_call_link link = tacho_walk_link(caller, callee);
	uint64_t target;

	if (link == TACHO_LINK_POINTER)
		return !tacho_call_target(caller->frame.cpu, caller->map->image,
					  tacho_walk_offset(caller), &target);
	return link == TACHO_LINK_CERTAIN || (link && caller->map->image != callee->map->image);
}

static bool has_true_callers(struct tacho_walk walk, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		const struct tacho_walk callee = walk;
		const enum tacho_stack_end end = tacho_walk_follow(&walk, tacho_walk_rules(&walk));

		if (end)
			return i && (end == TACHO_STACK_WHOLE || end == TACHO_STACK_COPY_ENDED);
		if (tacho_walk_rules(&walk)->arrival == TACHO_ARRIVAL_PLANTED)
			return true;
		if (!is_call_of(&walk, &callee))
			return false;
	}
	return true;
}

/* Try the places from `first` on as the value of a register. */
static bool find_value(struct tacho_walk *caller, uint8_t reg, uint64_t first, uint64_t range)
{
	struct tacho_walk trial = *caller;

	for (uint64_t value = first; value - first <= range; value += trial.frame.cpu->word) {
		trial.frame.values[reg] = value;
		if (has_true_callers(trial, CHECKED_FRAMES)) {
			*caller = trial;
			return true;
		}
	}
	return false;
}

static bool find_handlers_sp(struct tacho_walk *caller, uint64_t address)
{
	const struct tacho_frame_state frame = caller->frame;
	const struct tacho_arch *cpu = frame.cpu;
	uint64_t word;

	for (uint64_t slot = frame.values[cpu->sp];
	     slot - frame.stack_addr < frame.stack.size && !tacho_frame_load(&frame, slot, &word);
	     slot += cpu->word)
		if (word == address &&
		    find_value(caller, cpu->sp, slot + cpu->word,
			       cpu->link == TACHO_CFI_PC ? 0 : MAX_LINK_DISTANCE))
			return true;
	return false;
}

bool tacho_search_handler_frame(struct tacho_walk *walk)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	struct tacho_walk caller = *walk;
	uint64_t address;

	if (!tacho_walk_return_address(walk, walk->rules, &address) ||
	    tacho_walk_follow(&caller, walk->rules))
		return false;

	const bool is_first_caller = is_call_of(&caller, walk);
	const uint64_t sp = caller.frame.values[cpu->sp];

	if (is_first_caller && has_true_callers(caller, CHECKED_FRAMES))
		return false;
	caller.chain.left = 0;
	if (!(is_first_caller && find_value(&caller, cpu->fp, sp, MAX_FRAME_BYTES)) &&
	    !find_handlers_sp(&caller, address)) {
		if (is_first_caller)
			return false;
		/* The frame is the handler's, but nothing shows where it is. */
		caller.frame.known = UINT64_C(1) << TACHO_CFI_PC;
	}
	*walk = caller;
	return true;
}
