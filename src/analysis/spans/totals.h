/* The sum of some spans, small enough to keep for each call of each thread. */
#ifndef TACHO_ANALYSIS_SPANS_TOTALS_H
#define TACHO_ANALYSIS_SPANS_TOTALS_H

#include "count/statistics.h"
#include "stream/spans.h"

/** All zeros is empty. */
struct tacho_span_totals {
	struct tacho_spread spread; /* has the count */
	uint64_t total_ns, min_ns;
	struct tacho_span longest; /* the first of that length; all zeros if it is 0 */
};

void tacho_span_totals_add(struct tacho_span_totals *totals, struct tacho_span span);

void tacho_span_totals_merge(struct tacho_span_totals *totals,
			     const struct tacho_span_totals *other);

static inline uint64_t tacho_span_totals_max_ns(const struct tacho_span_totals *totals)
{
	return tacho_span_length(totals->longest);
}

/** Rounded down; 0 if there are none. */
static inline uint64_t tacho_span_totals_mean_ns(const struct tacho_span_totals *totals)
{
	return totals->spread.count ? totals->total_ns / totals->spread.count : 0;
}

#endif
