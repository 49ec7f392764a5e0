/*
 * To reach a handler, the function that raises an exception overwrites its own return address and
 * saved registers with those of the handler's frame. That frame is then its caller, but lies
 * farther up: just above the word that the address was copied from.
 */
#include "stack/search/search.h"

#define MAX_FRAME_BYTES 512

bool tacho_search_handler_frame(struct tacho_walk *walk)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	struct tacho_walk caller = *walk;
	uint64_t address, word;

	if (!tacho_walk_return_address(walk, walk->rules, &address) ||
	    tacho_walk_follow(&caller, walk->rules) ||
	    tacho_walk_link(&caller, walk) == TACHO_LINK_CERTAIN || tacho_walk_has_caller(&caller))
		return false;
	caller.chain.left = 0;
	for (uint64_t slot = caller.frame.values[cpu->sp];
	     !tacho_frame_load(&walk->frame, slot, &word); slot += cpu->word) {
		if (word != address)
			continue;

		/* A link register is saved somewhere in its callee's frame, not at the end. */
		const uint64_t highest =
			slot + (cpu->link == TACHO_CFI_PC ? cpu->word : MAX_FRAME_BYTES);

		for (uint64_t sp = slot + cpu->word; sp <= highest; sp += cpu->word) {
			caller.frame.values[cpu->sp] = sp;
			if (tacho_walk_has_caller(&caller)) {
				*walk = caller;
				return true;
			}
		}
	}
	return false;
}
