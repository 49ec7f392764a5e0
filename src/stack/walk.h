/* A stack that is being unwound, at one of its frames. */
#ifndef TACHO_STACK_WALK_H
#define TACHO_STACK_WALK_H

#include "machine/maps.h"
#include "stack/frame.h"
#include "stack/unwinder.h"

/** Signal frames could lead a walk round in a ring. */
#define TACHO_MAX_UNWOUND_FRAMES 65536

/** A vector. */
struct tacho_addresses {
	uint64_t *items;
	size_t count, capacity;
};

/** The return addresses that the kernel found by frame pointers, from the next that a walk needs.
 */
struct tacho_kernel_chain {
	const uint64_t *next;
	size_t left;
	enum tacho_stack_end end; /* why unwinding ended, once the walk has only this to go by */
};

static inline void tacho_kernel_chain_skip(struct tacho_kernel_chain *chain)
{
	chain->next++;
	chain->left--;
}

struct tacho_walk {
	struct tacho_frame_state frame;
	struct tacho_unwinder *unwinder;
	const struct tacho_maps *maps;
	const struct tacho_map *map;	 /* of the frame's code */
	const struct tacho_rules *rules; /* of the frame; NULL until they are needed */
	struct tacho_kernel_chain chain;
	uint64_t callee_pc;
	uint64_t named_pc; /* if not 0, only the frame's function is known: its start plus 1 */
	uint64_t fetched;  /* bytes of the stack */
	bool has_readers;  /* a runtime's reader takes some of its steps */
	bool interrupted;  /* the frame is at an instruction to come, not after a call */
};

/** False if there is no frame. Otherwise the walk is at the leaf, and can step unless it has an
 * end. */
bool tacho_walk_start(struct tacho_walk *walk, struct tacho_unwinder *unwinder,
		      const struct tacho_maps *maps, const struct tacho_registers *regs,
		      struct tacho_bytes stack, uint64_t *out_pc, enum tacho_stack_end *out_end);

/** After a step or a move: the frame's address, as a callchain has it. */
static inline uint64_t tacho_walk_caller_address(const struct tacho_walk *walk)
{
	return walk->named_pc ? walk->named_pc
			      : walk->frame.values[TACHO_CFI_PC] + walk->interrupted;
}

static inline uint64_t tacho_walk_offset(const struct tacho_walk *walk)
{
	return walk->frame.values[TACHO_CFI_PC] - walk->map->bias;
}

/** An offset in the frame's function: a call may be its last instruction. */
static inline uint64_t tacho_walk_code_offset(const struct tacho_walk *walk)
{
	return tacho_walk_offset(walk) - !walk->interrupted;
}

#endif
