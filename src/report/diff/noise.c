#include "report/diff/noise.h"

#include "base/clock.h"

/*
 * One pair of recordings cannot show how much runs vary through caches, clock speed and the layout
 * of memory, so these standard deviations are assumed. They suit a fairly quiet machine.
 */
#define TOTAL_RUN_DEVIATION 0.015
#define PART_RUN_DEVIATION 0.04

/* A smaller loss is well within the noise of a total. */
#define HARMLESS_LOSS 0.01

/* For a --wall recording in which nothing ran. */
#define DEFAULT_PERIOD_NS TACHO_NS_PER_MS

static bool is_counted(const struct tacho_profile_event *event, struct tacho_total whole)
{
	return !event->wall && event->recorded && whole.period == whole.count &&
	       !event->recorded->attr.freq && event->recorded->attr.sample_period == 1;
}

/* What a program executes does not depend on the machine's state. */
static bool counts_work(const struct tacho_profile_event *event)
{
	const struct perf_event_attr *attr = event->recorded ? &event->recorded->attr : NULL;

	/* The high half of the config names a kind of core. */
	return attr && attr->type == PERF_TYPE_HARDWARE &&
	       ((uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS ||
		(uint32_t)attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}

/* Waits are measured, but short ones vary widely: they get the resolution of the running time. */
static double wall_period(const struct tacho_profile *profile, uint32_t event, uint32_t input)
{
	struct tacho_total on_cpu = { 0 };

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (entry->key.event == event && entry->key.input == input &&
		    entry->key.state == TACHO_ON_CPU)
			tacho_total_add(&on_cpu,
					(struct tacho_total){ entry->period, entry->count });
	}
	return on_cpu.count ? (double)on_cpu.period / (double)on_cpu.count : DEFAULT_PERIOD_NS;
}

double tacho_sample_period(const struct tacho_profile *profile, uint32_t event, uint32_t input)
{
	const struct tacho_total whole = tacho_profile_total(profile, event, input);

	if (profile->events.items[event].wall)
		return wall_period(profile, event, input);
	if (!whole.count || is_counted(&profile->events.items[event], whole))
		return 0;
	return (double)whole.period / (double)whole.count *
	       (double)(profile->inputs.items[input].stream
				? 1
				: TACHO_MAX(profile->events.items[event].folded_period, 1));
}

static struct tacho_noise_side side_of(const struct tacho_profile *profile, uint32_t event,
				       uint32_t input)
{
	return (struct tacho_noise_side){ (double)tacho_profile_total(profile, event, input).period,
					  tacho_sample_period(profile, event, input) };
}

static struct tacho_noise noise_of(const struct tacho_profile *profile, uint32_t event,
				   uint32_t input, size_t tests, double run_deviation)
{
	struct tacho_noise noise = {
		.deviations = tacho_normal_z(tacho_confidence_for_each(TACHO_CONFIDENCE, tests)),
		.sides = { side_of(profile, event, 0), side_of(profile, event, input) },
	};

	if ((noise.sides[0].period > 0 || noise.sides[1].period > 0) &&
	    !counts_work(&profile->events.items[event]))
		noise.run_deviation = run_deviation;
	return noise;
}

struct tacho_noise tacho_noise_of_parts(const struct tacho_profile *profile, uint32_t event,
					uint32_t input, size_t tests)
{
	return noise_of(profile, event, input, tests, PART_RUN_DEVIATION);
}

struct tacho_noise tacho_noise_of_total(const struct tacho_profile *profile, uint32_t event,
					uint32_t input)
{
	return noise_of(profile, event, input, 1, TOTAL_RUN_DEVIATION);
}

/* Samples come at even steps, so chance decides where they fall and not how many there are. */
static double sampling_variance(struct tacho_noise_side side, double amount)
{
	return amount * side.period *
	       fmax(1 - amount / fmax(side.whole, 1), TACHO_LEAST_SAMPLING_SHARE);
}

struct tacho_change tacho_noise_judge(const struct tacho_noise *noise, uint64_t before,
				      uint64_t after)
{
	const double from = (double)before, to = (double)after;
	const double between_runs = noise->run_deviation * (from + to) / 2;
	const double variance = sampling_variance(noise->sides[0], from) +
				sampling_variance(noise->sides[1], to) +
				between_runs * between_runs;

	return (struct tacho_change){ from, to - from, noise->deviations * sqrt(variance) };
}

struct tacho_error *tacho_check_totals(const struct tacho_profile *profile)
{
	tacho_vec_each(warning, &profile->diagnostics.list) {
		const enum tacho_warning_kind kind = tacho_warning_kind(*warning);

		if (kind == TACHO_WARN_DAMAGED_INPUT || kind == TACHO_WARN_TRUNCATED_INPUT ||
		    kind == TACHO_WARN_EVENTS_DIFFER ||
		    (kind == TACHO_WARN_LOST_RECORDS &&
		     tacho_warning_share(*warning) > HARMLESS_LOSS))
			return tacho_error_new(TACHO_ERR_INVALID, tacho_error_remedy(*warning),
					       "the totals cannot be judged: %s",
					       tacho_error_cause(*warning));
	}
	return NULL;
}
