/* What unwinding keeps from one sample to the next. */
#ifndef TACHO_STACK_UNWINDER_H
#define TACHO_STACK_UNWINDER_H

#include "base/error.h"
#include "stack/frame.h"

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

/** How far up its copy of the stack that sample's frames have been found. */
uint64_t tacho_unwinder_stack_used(const struct tacho_unwinder *unwinder);

/** For the walks that start from now on. */
void tacho_unwinder_set_far_memory(struct tacho_unwinder *unwinder, struct tacho_far_memory far);

/** Fails if it has run out of memory since it was last asked. */
TACHO_MUST_CHECK struct tacho_error *tacho_unwinder_check(struct tacho_unwinder *unwinder);

/** The sample_regs_user that a recorder on this machine must ask for; 0 if it cannot unwind. */
uint64_t tacho_unwind_registers(void);
/** Those of them that lead from a leaf to the first frame pointer. */
uint64_t tacho_unwind_leaf_registers(void);

#endif
