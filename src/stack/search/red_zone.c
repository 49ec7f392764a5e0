/*
 * Cryptographic code that moves its stack pointer in a loop keeps the first one just below it. That
 * word is a copy of one in the frame, which points at the return address.
 */
#include <dwarf.h>

#include "stack/search/search.h"

#define MAX_FRAME_BYTES 8192

bool tacho_walk_reads_red_zone(struct tacho_walk *walk)
{
	const struct tacho_rules *rules = tacho_walk_rules(walk);
	const struct tacho_cfi_rule *cfa = &rules->row.rules[0];

	return !rules->end && cfa->op_count > 1 &&
	       cfa->ops[0].atom == DW_OP_breg0 + walk->frame.cpu->sp &&
	       (int64_t)cfa->ops[0].number < 0 && cfa->ops[1].atom == DW_OP_deref;
}

bool tacho_search_saved_stack_pointer(struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const uint64_t sp = frame->values[frame->cpu->sp];
	enum tacho_call_link best = TACHO_LINK_NONE;
	struct tacho_walk found = *walk;
	bool has_rival = false;
	uint64_t word;

	for (uint64_t slot = sp;
	     slot - sp < MAX_FRAME_BYTES && !tacho_frame_load(frame, slot, &word);
	     slot += frame->cpu->word) {
		if (word <= slot || word - sp > MAX_FRAME_BYTES || word == found.frame.red_zone)
			continue;

		struct tacho_walk trial = *walk;

		trial.frame.red_zone = word;
		if (tacho_walk_follow(&trial, walk->rules))
			continue;

		const enum tacho_call_link link = tacho_walk_link(&trial, walk);

		has_rival = link == best || (has_rival && link < best);
		if (link > best) {
			best = link;
			found = trial;
		}
	}
	if (!best || has_rival)
		return false;
	*walk = found;
	walk->frame.red_zone = 0;
	return true;
}
