/* From a frame to its caller's, by given rules. */
#ifndef TACHO_STACK_STEP_H
#define TACHO_STACK_STEP_H

#include "stack/rule_cache.h"

/** The rules of the walk's frame. They last as long as the unwinder. */
static TACHO_HOT_INLINE const struct tacho_rules *tacho_walk_rules(struct tacho_walk *walk)
{
	if (TACHO_UNLIKELY(!walk->rules))
		walk->rules = tacho_rules_at(walk, walk->map, walk->frame.values[TACHO_CFI_PC],
					     !walk->interrupted, TACHO_RULES_FIRST);
	return walk->rules;
}

/** Make the frame its caller's. If that ends the stack, the walk stays as it was. */
enum tacho_stack_end tacho_walk_follow(struct tacho_walk *walk, const struct tacho_rules *rules);

/**
 * The same, for as long as frames have plain rules and callers that have been met before. Appends
 * those callers, as far as `out` has room.
 */
void tacho_walk_follow_plain(struct tacho_walk *walk, struct tacho_addresses *out);

/** As tacho_walk_follow, but with this return address in place of the one that the rules find. */
enum tacho_stack_end tacho_walk_follow_to(struct tacho_walk *walk, const struct tacho_rules *rules,
					  uint64_t pc);

/** The return address that the rules find, whether or not it can be one. */
bool tacho_walk_return_address(struct tacho_walk *walk, const struct tacho_rules *rules,
			       uint64_t *out);

/** Whether the frame's rules lead to a call of its function. */
bool tacho_walk_has_caller(const struct tacho_walk *walk);

/** Put the walk at an address, leaving the other registers. False if no code is there. */
bool tacho_walk_set_pc(struct tacho_walk *walk, uint64_t pc, bool interrupted);

/** Whether the frame pointer is that of this very frame. */
bool tacho_walk_owns_frame_pointer(const struct tacho_walk *walk, const struct tacho_rules *rules);

#endif
