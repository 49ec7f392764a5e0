#include "analysis/advice.h"

#include "base/clock.h"
#include "kernel/access.h"
#include "kernel/proc.h"

/* With fewer, a share of a tenth is uncertain by a third of itself. */
#define ENOUGH_SAMPLES 100
/* A program that waits for longer than this, and for most of its time, is told of --wall. */
#define LONG_WAIT_NS (200 * TACHO_NS_PER_MS)
/* The kernel accounts user and system time by the tick, which says little of a shorter run. */
#define ACCOUNTED_NS (20 * TACHO_NS_PER_MS)

struct run_evidence {
	struct tacho_diagnostics *diagnostics;
	const struct tacho_run_facts *facts;
	const struct tacho_profile_event *event; /* the first */
	uint64_t samples;			 /* of all events */
	uint64_t user_ns, system_ns;		 /* 0 without a usage */
};

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * TACHO_NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

/* Cycles stand for time too. */
static bool measures_time(const struct tacho_profile_event *event)
{
	const struct perf_event_attr *attr = &event->recorded->attr;

	return event->nanoseconds || (attr->type == PERF_TYPE_HARDWARE &&
				      (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES);
}

static bool misses_tasks(const struct run_evidence *run)
{
	return tacho_diagnostics_has(run->diagnostics, TACHO_WARN_TASKS_NOT_MEASURED) ||
	       tacho_diagnostics_has(run->diagnostics, TACHO_WARN_EVENTS_DROPPED) ||
	       tacho_diagnostics_has(run->diagnostics, TACHO_WARN_STILL_RUNNING);
}

static bool children_did_the_work(const struct run_evidence *run)
{
	const struct tacho_run_facts *facts = run->facts;
	const uint64_t used_ns = run->user_ns + run->system_ns;

	if (!facts->has_cpu_time || used_ns < ACCOUNTED_NS + 2 * facts->cpu_ns)
		return false;

	const double share = 1 - (double)facts->cpu_ns / (double)used_ns;
	if (!misses_tasks(run))
		tacho_warn_share(
			run->diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, run->event->name, share,
			facts->no_inherit ? "leave out --no-inherit" : NULL,
			"%.0f%% of the CPU time was in threads or child processes that were not sampled",
			TACHO_MIN(100 * share, 99));
	return true;
}

static double kernel_share(const struct run_evidence *run)
{
	const struct tacho_run_facts *facts = run->facts;
	const uint64_t used_ns = run->user_ns + run->system_ns;

	if (facts->usage)
		return used_ns < ACCOUNTED_NS ? 0 : (double)run->system_ns / (double)used_ns;
	if (!facts->has_cpu_time || facts->cpu_ns < ACCOUNTED_NS || facts->partly_sampled ||
	    !run->event->nanoseconds || run->event->wall)
		return 0;
	return 1 - (double)run->event->all.period / (double)facts->cpu_ns;
}

static bool ran_in_the_kernel(const struct run_evidence *run)
{
	const double share = kernel_share(run);

	if (!run->event->recorded->attr.exclude_kernel || share < 0.5)
		return false;

	TACHO_SCOPED(tacho_error) obstacle = tacho_access_check_paranoia(TACHO_PARANOIA_KERNEL);
	tacho_diagnostics_drop(run->diagnostics, TACHO_WARN_KERNEL_EXCLUDED);
	tacho_warn_share(run->diagnostics, TACHO_WARN_KERNEL_EXCLUDED, run->event->name, share,
			 obstacle ? tacho_error_remedy(obstacle) : "leave out :u and --all-user",
			 "%.0f%% of the CPU time was in the kernel, which %s", 100 * share,
			 obstacle ? "this user may not sample" : "was not sampled");
	return true;
}

static bool mostly_waited(const struct run_evidence *run)
{
	const struct tacho_run_facts *facts = run->facts;
	/* On a busy machine, a program that never waits is off the CPU too. */
	const uint64_t ready_ns = facts->run_delay_ns;

	if (run->event->wall || !facts->has_cpu_time ||
	    facts->elapsed_ns <= LONG_WAIT_NS + facts->cpu_ns + ready_ns ||
	    facts->elapsed_ns <= 4 * facts->cpu_ns + ready_ns)
		return false;

	const double share = 1 - (double)facts->cpu_ns / (double)facts->elapsed_ns;
	TACHO_SCOPED(tacho_error) obstacle = tacho_access_check_paranoia(TACHO_PARANOIA_KERNEL);
	tacho_warn_share(
		run->diagnostics, TACHO_WARN_MOSTLY_OFF_CPU, run->event->name, share,
		obstacle ? "run it again with --wall, as root, to see where it waits"
		: run->event->nanoseconds
			? "run it again with --wall, to see where it waits"
			: "run it again with --wall and without -e, to see where it waits",
		"the program was off the CPU for %.0f%% of the time, which is not shown here",
		TACHO_MIN(100 * share, 99));
	return true;
}

static const char *how_to_get_samples(const struct run_evidence *run)
{
	const struct perf_event_attr *attr = &run->event->recorded->attr;
	const double max_hz = (double)tacho_sysctl("perf_event_max_sample_rate", 0);
	const double user_share = attr->exclude_kernel ? 1 - kernel_share(run) : 1;
	const double cpu_s = (double)run->facts->cpu_ns / TACHO_NS_PER_S * user_share;

	if (run->facts->has_cpu_time && cpu_s * max_hz < ENOUGH_SAMPLES)
		return "give it more work";
	if (!attr->freq)
		return "give it more work, or sample more often with a smaller -c";
	return max_hz >= 2 * (double)attr->sample_freq
		       ? "give it more work, or sample more often with -F max"
		       : "give it more work";
}

static void check_sample_count(const struct run_evidence *run)
{
	const bool by_time = measures_time(run->event);

	if (!run->samples)
		tacho_warn(run->diagnostics, TACHO_WARN_FEW_SAMPLES, run->event->name,
			   by_time ? how_to_get_samples(run)
				   : "'tacho stat' shows whether the event occurs at all",
			   "no samples were taken");
	else if (by_time && !run->event->wall && run->samples < ENOUGH_SAMPLES)
		tacho_warn(run->diagnostics, TACHO_WARN_FEW_SAMPLES, run->event->name,
			   how_to_get_samples(run),
			   "with so few samples, the percentages are imprecise");
}

void tacho_advise_on_run(struct tacho_profile *profile, const struct tacho_run_facts *facts)
{
	struct run_evidence run = { .diagnostics = &profile->diagnostics,
				    .facts = facts,
				    .event = profile->events.items };

	if (!profile->events.count || !run.event->recorded)
		return;
	tacho_vec_each(event, &profile->events)
		run.samples += event->all.count;
	if (facts->usage) {
		run.user_ns = nanoseconds(facts->usage->ru_utime);
		run.system_ns = nanoseconds(facts->usage->ru_stime);
	}
	if (children_did_the_work(&run))
		return;
	/* The warning about them already says why there is little to see. */
	if (misses_tasks(&run) && run.samples < ENOUGH_SAMPLES)
		return;
	if (measures_time(run.event) &&
	    ((!misses_tasks(&run) && mostly_waited(&run)) || ran_in_the_kernel(&run)))
		return;
	check_sample_count(&run);
}
