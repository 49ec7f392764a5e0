/* Making samples and rings suit each other. */
#ifndef TACHO_CAPTURE_FIT_H
#define TACHO_CAPTURE_FIT_H

#include "capture/plan.h"
#include "capture/rings.h"

/** What a drainer competes with for a CPU. */
struct tacho_contention {
	bool matters;	/* the drainer has no real-time priority */
	size_t threads; /* of the target */
	size_t cpus;	/* that they and the drainer may use */
};

/** How long a drainer may have to wait for a CPU, if all of those threads are busy. */
uint32_t tacho_contention_wait_ms(struct tacho_contention contention);

/** Whether samples are so rare that waking for each, or for each mapping, would be most of the
 * cost. */
bool tacho_plan_is_sparse(const struct tacho_plan *plan);

/** The size of ring in which one CPU's samples can wait for a drainer that is held up. */
size_t tacho_plan_ring_size(const struct tacho_plan *plan, struct tacho_contention contention);

/**
 * Settle the rate and the size of stack copies for the rings that could be had, lowering the rate
 * first, and add the plan's levels if a single choice cannot serve every program.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_plan_fit(struct tacho_plan *plan,
						    const struct tacho_rings *rings,
						    struct tacho_contention contention,
						    struct tacho_diagnostics *diagnostics);

#endif
