#include "count/comparison.h"

#include <math.h>

void tacho_comparison_fini(struct tacho_comparison *comparison)
{
	tacho_vec_each(quantity, &comparison->quantities)
		tacho_vec_fini(&quantity->pairs);
	tacho_vec_fini(&comparison->quantities);
}

static double difference_of(const struct tacho_pair *pair)
{
	return pair->values[1] - pair->values[0];
}

/* The quantities come in the same order in every run. */
static struct tacho_error *take(struct tacho_comparison *comparison, size_t *index,
				struct tacho_quantity blank, double value)
{
	if (*index == comparison->quantities.count &&
	    !tacho_vec_push(&comparison->quantities, blank))
		return tacho_error_no_memory();

	struct tacho_quantity *quantity = &comparison->quantities.items[(*index)++];
	quantity->latest.values[tacho_comparison_side(comparison)] = value;
	if (comparison->runs % 2 == 0 || isnan(difference_of(&quantity->latest)))
		return NULL;
	return tacho_vec_push(&quantity->pairs, quantity->latest) ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_comparison_add(struct tacho_comparison *comparison,
					 const struct tacho_aggregate *aggregate,
					 const struct tacho_metrics *metrics)
{
	const double ms_per_ns = 1e-6;
	size_t index = 0;

	for (size_t i = 0; i < aggregate->counts->counters.count; i++) {
		const struct tacho_counter *counter = &aggregate->counts->counters.items[i];

		if (tacho_aggregate_shows(aggregate, i))
			TACHO_TRY(take(comparison, &index,
				       (struct tacho_quantity){ counter->live.name, counter->unit,
								counter, .step = counter->scale },
				       tacho_aggregate_count(aggregate, 0, i) * counter->scale));
	}
	tacho_vec_each(metric, &metrics->shown)
		TACHO_TRY(take(comparison, &index,
			       (struct tacho_quantity){ metric->label, .unit = "" },
			       tacho_metric_value(metrics, metric, aggregate, 0)));
	TACHO_TRY(take(comparison, &index,
		       (struct tacho_quantity){ "elapsed", "msec", .step = ms_per_ns },
		       aggregate->elapsed_ns.mean * ms_per_ns));
	comparison->runs++;
	return NULL;
}

static int by_difference(const void *a, const void *b)
{
	return TACHO_CMP(difference_of(a), difference_of(b));
}

static double confidence_for_each(const struct tacho_comparison *comparison)
{
	size_t judged = 0;

	tacho_vec_each(quantity, &comparison->quantities)
		judged += quantity->pairs.count >= 2;
	return tacho_confidence_for_each(TACHO_CONFIDENCE, judged);
}

/*
 * One run that the machine held up would drown a plain t-test, so this is Tukey and McLaughlin's:
 * a trimmed mean, whose error comes from the differences with their extremes pulled in.
 */
struct tacho_change tacho_comparison_judge(const struct tacho_comparison *comparison,
					   struct tacho_quantity *quantity)
{
	const size_t count = quantity->pairs.count, cut = count < 10 ? 0 : count / 5;
	const size_t kept = count - 2 * cut;
	struct tacho_spread before = { 0 }, difference = { 0 }, pulled_in = { 0 };

	if (count < 2)
		return (struct tacho_change){ NAN, NAN, NAN };
	tacho_vec_sort(&quantity->pairs, by_difference);
	for (size_t i = 0; i < count; i++) {
		const size_t nearest = TACHO_MIN(TACHO_MAX(i, cut), cut + kept - 1);
		const struct tacho_pair *pair = &quantity->pairs.items[nearest];

		tacho_spread_add(&pulled_in, difference_of(pair));
		if (nearest == i) {
			tacho_spread_add(&before, pair->values[0]);
			tacho_spread_add(&difference, difference_of(pair));
		}
	}

	/* Rounding is noise too, so that a few equal small counts prove nothing. */
	const double rounding = quantity->step * quantity->step / 6 / (double)kept;
	const double variance = pulled_in.squares / (double)kept / (double)(kept - 1) + rounding;
	return (struct tacho_change){ before.mean, difference.mean,
				      tacho_student_t(confidence_for_each(comparison), kept - 1) *
					      sqrt(variance) };
}
