#include "analysis/spans/totals.h"

static void widen(struct tacho_span_totals *totals, uint64_t min_ns, struct tacho_span longest)
{
	if (!totals->spread.count || min_ns < totals->min_ns)
		totals->min_ns = min_ns;
	if (tacho_span_length(longest) > tacho_span_totals_max_ns(totals))
		totals->longest = longest;
}

void tacho_span_totals_add(struct tacho_span_totals *totals, struct tacho_span span)
{
	const uint64_t length_ns = tacho_span_length(span);

	widen(totals, length_ns, span);
	totals->total_ns += length_ns;
	tacho_spread_add(&totals->spread, (double)length_ns);
}

void tacho_span_totals_merge(struct tacho_span_totals *totals,
			     const struct tacho_span_totals *other)
{
	if (!other->spread.count)
		return;
	widen(totals, other->min_ns, other->longest);
	totals->total_ns += other->total_ns;
	tacho_spread_merge(&totals->spread, &other->spread);
}
