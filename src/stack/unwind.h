/* Unwinding a sample's copy of the user stack. */
#ifndef TACHO_STACK_UNWIND_H
#define TACHO_STACK_UNWIND_H

#include "stack/walk.h"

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

/* The same, a frame at a time, for a caller that knows how to leave some frames itself. */

/** Go to the caller by the unwind rules. `address` is the left frame's, and may be corrected. */
TACHO_MUST_CHECK struct tacho_error *tacho_walk_step(struct tacho_walk *walk, uint64_t *address,
						     enum tacho_stack_end *out_end);

/** Go to a caller of which only these registers are known. `pc` is a return address. */
enum tacho_stack_end tacho_walk_move(struct tacho_walk *walk, uint64_t pc, uint64_t sp,
				     uint64_t fp);

#endif
