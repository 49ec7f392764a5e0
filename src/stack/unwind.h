/* Unwinding a sample's copy of the user stack. */
#ifndef TACHO_STACK_UNWIND_H
#define TACHO_STACK_UNWIND_H

#include <tacho/stream.h>

#include "machine/maps.h"
#include "stack/frame.h"

/** A vector. */
struct tacho_addresses {
	uint64_t *items;
	size_t count, capacity;
};

/** Caches rules by image and offset, so it serves one set of images, on one thread at a time. */
struct tacho_unwinder;

/**
 * `arch` is the profiled machine's, as uname gives it; NULL is this one's.
 *
 * Fails with TACHO_ERR_UNSUPPORTED for a CPU that it cannot unwind.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_unwinder_new(const char *arch,
							struct tacho_unwinder **out);
void tacho_unwinder_free(struct tacho_unwinder *unwinder);
TACHO_DEFINE_SCOPED(tacho_unwinder, tacho_unwinder_free)

const struct tacho_arch *tacho_unwinder_arch(const struct tacho_unwinder *unwinder);

/**
 * Say when the next sample was taken, which decides what its JIT code was. In a recorder, give its
 * thread too, to have that code read from there; otherwise give 0.
 */
void tacho_unwinder_set_moment(struct tacho_unwinder *unwinder, uint64_t time_ns, int32_t live_tid);

/** Fails if it has run out of memory since it was last asked. */
TACHO_MUST_CHECK struct tacho_error *tacho_unwinder_check(struct tacho_unwinder *unwinder);

/** The sample_regs_user that a recorder on this machine must ask for; 0 if it cannot unwind. */
uint64_t tacho_unwind_registers(void);
/** Those of them that lead from a leaf to the first frame pointer. */
uint64_t tacho_unwind_leaf_registers(void);

/**
 * Append the user frames as the kernel's callchain would have them: the instruction pointer, then
 * return addresses. Readers look up each but the first at one less, so a frame that was interrupted
 * rather than left by a call is given one more. No frame is guessed. Where the copy of the stack
 * ends, the sample's own callchain may go on. Fails only without memory.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_unwind(struct tacho_unwinder *unwinder,
						  const struct tacho_maps *maps,
						  const struct tacho_sample *sample,
						  struct tacho_addresses *out,
						  enum tacho_stack_end *out_end);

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

/** The same, a frame at a time, for a caller that knows how to leave some frames itself. */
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
	bool interrupted;  /* the frame is at an instruction to come, not after a call */
};

/** False if there is no frame. Otherwise the walk is at the leaf, and can step unless it has an
 * end. */
bool tacho_walk_start(struct tacho_walk *walk, struct tacho_unwinder *unwinder,
		      const struct tacho_maps *maps, const struct tacho_registers *regs,
		      struct tacho_bytes stack, uint64_t *out_pc, enum tacho_stack_end *out_end);

/** Go to the caller by the unwind rules. `address` is the left frame's, and may be corrected. */
TACHO_MUST_CHECK struct tacho_error *tacho_walk_step(struct tacho_walk *walk, uint64_t *address,
						     enum tacho_stack_end *out_end);

/** Go to a caller of which only these registers are known. `pc` is a return address. */
enum tacho_stack_end tacho_walk_move(struct tacho_walk *walk, uint64_t pc, uint64_t sp,
				     uint64_t fp);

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
