#include "count/comparison.h"

#include <math.h>

void tacho_comparison_fini(struct tacho_comparison *comparison)
{
	tacho_vec_fini(&comparison->quantities);
}

/* The quantities come in the same order in every run. */
static struct tacho_error *take(struct tacho_comparison *comparison, size_t *index,
				struct tacho_quantity blank, double value)
{
	if (*index == comparison->quantities.count &&
	    !tacho_vec_push(&comparison->quantities, blank))
		return tacho_error_no_memory();

	struct tacho_quantity *quantity = &comparison->quantities.items[(*index)++];
	quantity->latest[tacho_comparison_side(comparison)] = value;
	if (comparison->runs % 2 && !isnan(quantity->latest[0] + quantity->latest[1]))
		tacho_pairs_add(&quantity->pairs, quantity->latest[0], quantity->latest[1]);
	return NULL;
}

struct tacho_error *tacho_comparison_add(struct tacho_comparison *comparison,
					 const struct tacho_tally *tally,
					 const struct tacho_metrics *metrics)
{
	const double ms_per_ns = 1e-6;
	size_t index = 0;

	for (size_t i = 0; i < tally->counts->counters.count; i++) {
		const struct tacho_counter *counter = &tally->counts->counters.items[i];

		if (tacho_tally_shows(tally, i))
			TACHO_TRY(take(comparison, &index,
				       (struct tacho_quantity){ counter->live.name, counter->unit,
								counter, .step = counter->scale },
				       tacho_tally_count(tally, 0, i) * counter->scale));
	}
	tacho_vec_each(metric, &metrics->shown)
		TACHO_TRY(take(comparison, &index,
			       (struct tacho_quantity){ metric->label, .unit = "" },
			       tacho_metric_value(metrics, metric, tally, 0)));
	TACHO_TRY(take(comparison, &index,
		       (struct tacho_quantity){ "elapsed", "msec", .step = ms_per_ns },
		       tally->elapsed_ns.mean * ms_per_ns));
	comparison->runs++;
	return NULL;
}

/* Each quantity is a chance to be fooled, so they share the risk (Bonferroni's correction). */
double tacho_comparison_margin(const struct tacho_comparison *comparison,
			       const struct tacho_quantity *quantity)
{
	double judged = 0;

	if (quantity->pairs.difference.count < 2)
		return NAN;
	tacho_vec_each(other, &comparison->quantities)
		judged += other->pairs.difference.count >= 2;
	return tacho_pairs_margin(&quantity->pairs, 1 - (1 - TACHO_COMPARISON_CONFIDENCE) / judged,
				  quantity->step);
}
