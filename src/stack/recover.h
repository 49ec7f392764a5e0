/* Unwinding from only a stack pointer and an instruction pointer, as /proc gives them. */
#ifndef TACHO_STACK_RECOVER_H
#define TACHO_STACK_RECOVER_H

#include "stack/unwind.h"

/**
 * As tacho_unwind, but a missing register that a rule needs is worked out from the code and the
 * stack. Unless just one value fits them, the stack ends there with TACHO_STACK_BAD_FRAME.
 * This is too slow for every sample.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_unwind_recovering(struct tacho_unwinder *unwinder,
							     const struct tacho_maps *maps,
							     const struct tacho_registers *regs,
							     struct tacho_bytes stack,
							     struct tacho_addresses *out,
							     enum tacho_stack_end *out_end);

/** Likewise for tacho_walk_step. */
TACHO_MUST_CHECK struct tacho_error *tacho_walk_step_recovering(struct tacho_walk *walk,
								uint64_t *address,
								enum tacho_stack_end *out_end);

#endif
