/* Whether one command differs from another, from runs of the two in pairs. */
#ifndef TACHO_COUNT_COMPARISON_H
#define TACHO_COUNT_COMPARISON_H

#include "count/metrics.h"
#include "count/statistics.h"

/** The values of the two commands, from runs next to each other. */
struct tacho_pair {
	double values[2];
};

/** A counter, a metric, or the elapsed time. */
struct tacho_quantity {
	const char *name, *unit;
	const struct tacho_counter *counter; /* or NULL */
	double step;			     /* the finest difference that it shows */
	struct tacho_pair latest;
	TACHO_VEC(struct tacho_pair) pairs;
};

/** All zeros is empty. */
struct tacho_comparison {
	TACHO_VEC(struct tacho_quantity) quantities;
	unsigned runs;
};

void tacho_comparison_fini(struct tacho_comparison *comparison);

/** The command, 0 or 1, to run next. The order is 0 1 1 0, so that a steady drift cancels. */
static inline unsigned tacho_comparison_side(const struct tacho_comparison *comparison)
{
	return (comparison->runs + 1) / 2 % 2;
}

/** Add a run of that command, from a aggregate of it alone. */
TACHO_MUST_CHECK struct tacho_error *tacho_comparison_add(struct tacho_comparison *comparison,
							  const struct tacho_aggregate *aggregate,
							  const struct tacho_metrics *metrics);

/** It reorders the quantity's pairs. */
struct tacho_change tacho_comparison_judge(const struct tacho_comparison *comparison,
					   struct tacho_quantity *quantity);

#endif
