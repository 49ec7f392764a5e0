/* The events that formulas name, and the counters that serve them. */
#ifndef TACHO_COUNT_INPUTS_H
#define TACHO_COUNT_INPUTS_H

#include "count/aggregate.h"

/** One name in one metric. */
struct tacho_metric_input {
	const char *name;
	struct tacho_event_list
		*events; /* one for each PMU that has it; may be empty in a replay */
	TACHO_VEC(size_t) counters;
};

struct tacho_counter_range {
	size_t from, to;
};

struct tacho_inputs {
	/* The caller's: */
	struct tacho_counts *counts;
	struct tacho_catalog *catalog;
	struct tacho_diagnostics *diagnostics;
	bool replay;	/* the counters are a recording's, so none can be added */
	bool ungrouped; /* a metric's events need not have their turns together */
	bool unshared;	/* each metric gets groups of its own */

	TACHO_VEC(struct tacho_metric_input) list;
	size_t metric_start;			       /* in `list` */
	TACHO_VEC(struct tacho_counter_range) batches; /* what the user gave, then each group */
};

void tacho_inputs_fini(struct tacho_inputs *inputs);

/** From now on, share only the counters from this one on. */
TACHO_MUST_CHECK struct tacho_error *tacho_inputs_restart(struct tacho_inputs *inputs,
							  size_t first_counter);

/** The index of the current metric's input of this name, which must last; added if it is new. */
TACHO_MUST_CHECK struct tacho_error *tacho_inputs_want(struct tacho_inputs *inputs,
						       const char *name, size_t *out);

/** Whether the name could be an input. */
bool tacho_inputs_exists(struct tacho_inputs *inputs, const char *name);

/** End the current metric: find or add its counters. *out_host is the first input's. */
TACHO_MUST_CHECK struct tacho_error *tacho_inputs_finish(struct tacho_inputs *inputs,
							 size_t *out_host);

/** How many PMUs count it. */
size_t tacho_input_sources(const struct tacho_metric_input *input);

/** In the event's unit, but times in seconds; NAN if it was not counted. */
double tacho_input_value(const struct tacho_metric_input *input,
			 const struct tacho_aggregate *aggregate, size_t slot);

#endif
