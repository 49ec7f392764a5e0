/* Whether one command differs from another, from runs of the two in pairs. */
#ifndef TACHO_COUNT_COMPARISON_H
#define TACHO_COUNT_COMPARISON_H

#include "count/gate.h"
#include "count/metrics.h"

/** The values of the two commands, from runs next to each other. */
struct tacho_pair {
	double values[2];
};

/**
 * The means leave out the pairs that differ most each way. `step` is the finest difference that a
 * value shows. It reorders the pairs; without two, all is NAN.
 */
struct tacho_change tacho_pairs_judge(struct tacho_pair *pairs, size_t count, double step,
				      double confidence);

/** The command, 0 or 1, of a run. The order is 0 1 1 0, so that a steady drift cancels. */
static inline unsigned tacho_side_of_run(unsigned run)
{
	return (run + 1) / 2 % 2;
}

/** A counter, a metric, or the elapsed time. */
struct tacho_quantity {
	const char *name, *unit;
	const struct tacho_counter *counter; /* or NULL */
	double step;			     /* as for tacho_pairs_judge */
	bool gated;			     /* any gate applies to it */
	struct tacho_pair latest;
	TACHO_VEC(struct tacho_pair) pairs;
};

/** Set the first three members, and leave the rest zero. */
struct tacho_comparison {
	struct tacho_gate gate;
	bool gates_events;   /* and not the CPU time and the elapsed time */
	unsigned fixed_runs; /* of each command; 0: see tacho_comparison_goes_on */

	TACHO_VEC(struct tacho_quantity) quantities;
	size_t taken;  /* values, of the run that is being added */
	unsigned runs; /* of both commands */
};

void tacho_comparison_fini(struct tacho_comparison *comparison);

/** The command to run next. */
static inline unsigned tacho_comparison_side(const struct tacho_comparison *comparison)
{
	return tacho_side_of_run(comparison->runs);
}

/** Add one value of a run of that command, or NAN. Every run gives the same ones, in order. */
TACHO_MUST_CHECK struct tacho_error *tacho_comparison_take(struct tacho_comparison *comparison,
							   struct tacho_quantity blank,
							   double value);

static inline void tacho_comparison_end_run(struct tacho_comparison *comparison)
{
	comparison->taken = 0;
	comparison->runs++;
}

/** Both steps, from an aggregate of that run alone. */
TACHO_MUST_CHECK struct tacho_error *tacho_comparison_add(struct tacho_comparison *comparison,
							  const struct tacho_aggregate *aggregate,
							  const struct tacho_metrics *metrics);

/** It reorders the quantity's pairs, as the two below do. */
struct tacho_change tacho_comparison_judge(const struct tacho_comparison *comparison,
					   struct tacho_quantity *quantity);

/**
 * Whether to make another run, `spent_ns` after the first began. Unless their number is fixed,
 * there are ten of each command, and within limits more while the gate is inconclusive.
 */
bool tacho_comparison_goes_on(const struct tacho_comparison *comparison, uint64_t spent_ns);

/** Where that says no: whether the limits allow more runs that only sharpen the figures. */
bool tacho_comparison_may_refine(const struct tacho_comparison *comparison, uint64_t spent_ns);

/** Whether more runs would tell little more about the gated quantities. */
bool tacho_comparison_is_precise(const struct tacho_comparison *comparison);

#endif
