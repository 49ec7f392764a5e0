/* Metrics bound to counters: choosing what to count for a formula, and then its value. */
#ifndef TACHO_COUNT_METRICS_H
#define TACHO_COUNT_METRICS_H

#include "count/aggregate.h"
#include "count/inputs.h"
#include "count/metric_table.h"
#include "event/formula.h"

/* Once the metrics that a formula names are written out in it. */
#define TACHO_METRIC_MAX_TERMS 200000
#define TACHO_METRIC_MAX_DEPTH 2000

struct tacho_metric {
	const struct tacho_metric_entry *entry;
	const char *label; /* the unit, if it has one, and the name */
	double scale;
	size_t host; /* the counter that it is shown beside */
	struct tacho_formula *formula;
};

/** Set the members of `inputs` that say so, and `whole_cpus`; leave the rest zero. */
struct tacho_metrics {
	struct tacho_inputs inputs;
	bool whole_cpus;
	TACHO_VEC(struct tacho_metric) shown;
	tacho_metric_table table;
	size_t defined; /* how many of the table are the user's */
	struct tacho_arena arena;
};

void tacho_metrics_fini(struct tacho_metrics *metrics);

/** Define a metric from NAME=FORMULA, which must last. Do so before any is added. */
TACHO_MUST_CHECK struct tacho_error *tacho_metrics_define(struct tacho_metrics *metrics,
							  const char *text);

/**
 * Show the metrics and groups of a list with commas, and all that were defined; and append the
 * counters that they need. They may share the counters from `first_counter` on.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_metrics_add(struct tacho_metrics *metrics,
						       const char *names, size_t first_counter);

/** NAN, with a warning, if it has none. */
double tacho_metric_value(const struct tacho_metrics *metrics, const struct tacho_metric *metric,
			  const struct tacho_aggregate *aggregate, size_t slot);

#endif
