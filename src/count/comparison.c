#include "count/comparison.h"

#include "base/clock.h"

/* In pairs. Each look at the verdict is a chance to be fooled, so they come only once a batch. */
#define BATCH 10
#define MOST_TO_DECIDE 100
#define MOST_TO_REFINE 30

/* No batch starts later than this. */
#define TIME_TO_DECIDE_NS (600 * TACHO_NS_PER_S)
#define TIME_TO_REFINE_NS (60 * TACHO_NS_PER_S)

/* A margin is small beside this share of the quantity, or of its change. */
#define PRECISE_OF_QUANTITY 0.02
#define PRECISE_OF_CHANGE 0.5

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

struct tacho_error *tacho_comparison_take(struct tacho_comparison *comparison,
					  struct tacho_quantity blank, double value)
{
	if (comparison->taken == comparison->quantities.count &&
	    !tacho_vec_push(&comparison->quantities, blank))
		return tacho_error_no_memory();

	struct tacho_quantity *quantity = &comparison->quantities.items[comparison->taken++];
	quantity->latest.values[tacho_comparison_side(comparison)] = value;
	if (comparison->runs % 2 == 0 || isnan(difference_of(&quantity->latest)))
		return NULL;
	return tacho_vec_push(&quantity->pairs, quantity->latest) ? NULL : tacho_error_no_memory();
}

static bool is_gated(const struct tacho_comparison *comparison, const struct tacho_counter *counter)
{
	if (!comparison->gate.is_set)
		return false;
	if (comparison->gates_events)
		return !counter->by_default && !counter->for_metric;
	return tacho_attr_is_clock(&counter->live.attr);
}

struct tacho_error *tacho_comparison_add(struct tacho_comparison *comparison,
					 const struct tacho_aggregate *aggregate,
					 const struct tacho_metrics *metrics)
{
	const double ms_per_ns = 1e-6;

	for (size_t i = 0; i < aggregate->counts->counters.count; i++) {
		const struct tacho_counter *counter = &aggregate->counts->counters.items[i];
		const struct tacho_quantity blank = { counter->live.name, counter->unit, counter,
						      counter->scale,
						      .gated = is_gated(comparison, counter) };

		if (tacho_aggregate_shows(aggregate, i))
			TACHO_TRY(tacho_comparison_take(comparison, blank,
							tacho_aggregate_count(aggregate, 0, i) *
								counter->scale));
	}
	tacho_vec_each(metric, &metrics->shown)
		TACHO_TRY(tacho_comparison_take(
			comparison, (struct tacho_quantity){ metric->label, .unit = "" },
			tacho_metric_value(metrics, metric, aggregate, 0)));

	const struct tacho_quantity elapsed = { "elapsed", "msec", .step = ms_per_ns,
						.gated = comparison->gate.is_set &&
							 !comparison->gates_events };
	TACHO_TRY(
		tacho_comparison_take(comparison, elapsed, aggregate->elapsed_ns.mean * ms_per_ns));
	tacho_comparison_end_run(comparison);
	return NULL;
}

static int by_difference(const void *a, const void *b)
{
	return TACHO_CMP(difference_of(a), difference_of(b));
}

/*
 * One run that the machine held up would drown a plain t-test, so this is Tukey and McLaughlin's:
 * a trimmed mean, whose error comes from the differences with their extremes pulled in.
 */
struct tacho_change tacho_pairs_judge(struct tacho_pair *pairs, size_t count, double step,
				      double confidence)
{
	const size_t cut = count < 10 ? 0 : count / 5, kept = count - 2 * cut;
	struct tacho_spread before = { 0 }, difference = { 0 }, pulled_in = { 0 };

	if (count < 2)
		return (struct tacho_change){ NAN, NAN, NAN };
	qsort(pairs, count, sizeof(*pairs), by_difference);
	for (size_t i = 0; i < count; i++) {
		const size_t nearest = TACHO_MIN(TACHO_MAX(i, cut), cut + kept - 1);
		const struct tacho_pair *pair = &pairs[nearest];

		tacho_spread_add(&pulled_in, difference_of(pair));
		if (nearest == i) {
			tacho_spread_add(&before, pair->values[0]);
			tacho_spread_add(&difference, difference_of(pair));
		}
	}

	/* Rounding is noise too, so that a few equal small counts prove nothing. */
	const double rounding = step * step / 6 / (double)kept;
	const double variance = pulled_in.squares / (double)kept / (double)(kept - 1) + rounding;
	return (struct tacho_change){ before.mean, difference.mean,
				      tacho_student_t(confidence, kept - 1) * sqrt(variance) };
}

/* The gated quantities share their risk only with each other: showing more must not blunt a gate.
 */
struct tacho_change tacho_comparison_judge(const struct tacho_comparison *comparison,
					   struct tacho_quantity *quantity)
{
	size_t tests = 0;

	tacho_vec_each(other, &comparison->quantities)
		tests += other->pairs.count >= 2 && (other->gated || !quantity->gated);
	return tacho_pairs_judge(quantity->pairs.items, quantity->pairs.count, quantity->step,
				 tacho_confidence_for_each(TACHO_CONFIDENCE, tests));
}

static bool is_inconclusive(const struct tacho_comparison *comparison)
{
	enum tacho_gate_verdict worst = TACHO_GATE_PASS;

	tacho_vec_each(quantity, &comparison->quantities) {
		if (!quantity->gated)
			continue;
		if (quantity->pairs.count < 2)
			return false; /* it is not being counted, which more runs will not cure */

		const enum tacho_gate_verdict verdict = tacho_gate_judge(
			comparison->gate, tacho_comparison_judge(comparison, quantity));
		worst = TACHO_MAX(worst, verdict);
	}
	return worst == TACHO_GATE_INCONCLUSIVE;
}

bool tacho_comparison_goes_on(const struct tacho_comparison *comparison, uint64_t spent_ns)
{
	if (comparison->fixed_runs)
		return comparison->runs < 2 * comparison->fixed_runs;
	if (!comparison->runs || comparison->runs % (2 * BATCH))
		return true;
	return comparison->gate.is_set && comparison->runs < 2 * MOST_TO_DECIDE &&
	       spent_ns < TIME_TO_DECIDE_NS && is_inconclusive(comparison);
}

bool tacho_comparison_may_refine(const struct tacho_comparison *comparison, uint64_t spent_ns)
{
	return !comparison->fixed_runs && comparison->runs < 2 * MOST_TO_REFINE &&
	       spent_ns < TIME_TO_REFINE_NS;
}

/* To stop as soon as a change looks real would find changes in noise; this asks twice as much. */
bool tacho_comparison_is_precise(const struct tacho_comparison *comparison)
{
	tacho_vec_each(quantity, &comparison->quantities) {
		const struct tacho_change change = tacho_comparison_judge(comparison, quantity);

		if (quantity->gated &&
		    change.margin > fmax(PRECISE_OF_QUANTITY * change.before,
					 PRECISE_OF_CHANGE * fabs(change.difference)))
			return false;
	}
	return true;
}
