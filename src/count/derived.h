/* The figure that usually goes beside a count: instructions per cycle, GHz, a miss rate. */
#ifndef TACHO_COUNT_DERIVED_H
#define TACHO_COUNT_DERIVED_H

#include "count/aggregate.h"

struct tacho_derived {
	double value; /* NAN: no number */
	const char *unit;
	int decimals;
	const char *suffix; /* what perf's table has right after the number */
};

/** False if the counter has none, or what it needs was not counted. */
bool tacho_aggregate_derive(const struct tacho_aggregate *aggregate, size_t slot, size_t counter,
			    struct tacho_derived *out);

/** Give a counter's figure the name and unit of the built-in metric that it equals, if any. */
void tacho_derived_name(const struct tacho_counter *counter, struct tacho_derived *figure);

/** The unit of the counter's figure, if that is a ratio of two that can be counted; else NULL. */
const char *tacho_counter_ratio_unit(const struct tacho_counts *counts, size_t counter);

#endif
