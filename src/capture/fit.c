#include "capture/fit.h"

#include <sys/resource.h>

#include "base/clock.h"

#define KIB ((size_t)1024)
#define SMALLEST_RING (512 * KIB)
#define LARGEST_RING (16 * KIB * KIB)
#define SMALLEST_STACK_COPY (16 * KIB)
/* How long a ring should last when nothing drains it, and how long it must. */
#define WANTED_RING_MS 60
#define NEEDED_RING_MS 7
#define SPARSE_RING_MS 300
#define MAX_SPARSE_FREQUENCY 100
#define MIN_SAMPLES_PER_RING 8
#define MIN_FULL_COPIES_PER_RING 3
/* Guesses, for the size of rings. */
#define TYPICAL_SAMPLE_BYTES 256
#define TYPICAL_EVENTS_PER_S 100000
#define SYSTEM_CALLS_PER_S 1000000
/* A busy thread keeps its CPU until a tick after its slice, and a drainer waits for most of them.
 */
#define WAIT_MS_PER_THREAD 3
#define HARMLESS_THREADS_PER_CPU 2
/* The slowest level is made for this much contention. */
#define CROWD_THREADS 256
#define CROWD_THREADS_PER_CPU 12
/* For a target that already runs, each level takes a descriptor for every thread and CPU. */
#define MAX_DESCRIPTORS 8192

/* 0 if there is no telling. */
static uint64_t samples_per_s(const struct perf_event_attr *attr)
{
	if (attr->freq)
		return attr->sample_freq;
	return tacho_attr_is_clock(attr) && attr->sample_period
		       ? TACHO_NS_PER_S / attr->sample_period
		       : 0;
}

bool tacho_plan_is_sparse(const struct tacho_plan *plan)
{
	uint64_t rate = 0;

	tacho_vec_each(event, &plan->events) {
		const struct perf_event_attr *attr = &event->live.attr;

		if (attr->context_switch || (attr->sample_period && !samples_per_s(attr)))
			return false;
		rate += samples_per_s(attr);
	}
	return rate && rate <= MAX_SPARSE_FREQUENCY;
}

static uint32_t crowd_wait_ms(struct tacho_contention contention)
{
	contention.threads = TACHO_MAX(TACHO_MAX(contention.threads, CROWD_THREADS),
				       CROWD_THREADS_PER_CPU * contention.cpus);
	return tacho_contention_wait_ms(contention);
}

size_t tacho_plan_ring_size(const struct tacho_plan *plan, struct tacho_contention contention)
{
	const uint32_t usual_ms = tacho_plan_is_sparse(plan) ? SPARSE_RING_MS : WANTED_RING_MS;
	const uint64_t wanted_ms = plan->events.items->flexible_stack
					   ? TACHO_MAX(crowd_wait_ms(contention), usual_ms)
					   : usual_ms;
	uint64_t bytes_per_s = 0;
	size_t size = SMALLEST_RING;

	tacho_vec_each(event, &plan->events) {
		const struct perf_event_attr *attr = &event->live.attr;
		uint64_t rate = samples_per_s(attr);

		if (!rate && event->parsed && event->parsed->system &&
		    strcmp(event->parsed->system, "raw_syscalls") == 0)
			rate = SYSTEM_CALLS_PER_S;
		if (attr->sample_period)
			bytes_per_s += (rate ? rate : TYPICAL_EVENTS_PER_S) *
				       (TYPICAL_SAMPLE_BYTES + attr->sample_stack_user);
	}
	while (size < LARGEST_RING && size < bytes_per_s / 1000 * wanted_ms)
		size *= 2;
	return size;
}

static struct tacho_error *fit_stack(struct tacho_planned_event *event,
				     const struct tacho_rings *rings,
				     struct tacho_diagnostics *diagnostics)
{
	struct perf_event_attr *attr = &event->live.attr;
	const size_t ring_size = rings->sample_size;
	uint64_t rate = samples_per_s(attr) ? samples_per_s(attr) : TACHO_DEFAULT_FREQUENCY;
	const size_t samples = TACHO_MAX(rate * NEEDED_RING_MS / 1000, MIN_SAMPLES_PER_RING);
	const size_t room = TACHO_MAX(ring_size / samples / KIB * KIB, SMALLEST_STACK_COPY);

	if (event->flexible_stack && tacho_role_is_wakeups(event->role))
		attr->sample_stack_user = (uint32_t)TACHO_MIN(room, attr->sample_stack_user);
	if (event->flexible_stack && room < attr->sample_stack_user) {
		struct tacho_error *shrunk =
			tacho_error_new(TACHO_ERR_LIMIT, NULL,
					"with buffers of %zu KiB, %zu KiB of each stack is copied",
					ring_size / KIB, room / KIB);
		const bool rate_matters =
			samples_per_s(attr) && ring_size / MIN_SAMPLES_PER_RING > room;

		shrunk = tacho_rings_advise(
			rings, samples * TACHO_ALIGN(attr->sample_stack_user, KIB), shrunk,
			rate_matters ? "lower -F" : "use -g, which copies no stacks");
		tacho_warn_error(diagnostics, TACHO_WARN_BUFFER_SHRUNK, NULL, shrunk);
		attr->sample_stack_user = (uint32_t)room;
	}
	if (attr->sample_stack_user + TYPICAL_SAMPLE_BYTES > ring_size)
		return tacho_rings_advise(
			rings, 0,
			tacho_error_new(TACHO_ERR_INVALID, NULL,
					"a stack of %u bytes does not fit in a buffer of %zu KiB",
					attr->sample_stack_user, ring_size / KIB),
			"copy less with --call-graph dwarf,BYTES");
	return NULL;
}

uint32_t tacho_contention_wait_ms(struct tacho_contention contention)
{
	const size_t harmless = HARMLESS_THREADS_PER_CPU * contention.cpus;
	const size_t wait_ms =
		contention.matters && contention.threads > harmless
			? (contention.threads - harmless) * WAIT_MS_PER_THREAD / contention.cpus
			: 0;

	return (uint32_t)TACHO_MAX(wait_ms, NEEDED_RING_MS);
}

static bool has_flexible_copies(const struct tacho_planned_event *event,
				const struct tacho_rings *rings)
{
	return event->role == TACHO_ROLE_SAMPLES && event->flexible_stack &&
	       event->live.attr.freq &&
	       tacho_ring_capacity(rings->sample_size, event->live.attr.sample_stack_user) >=
		       MIN_FULL_COPIES_PER_RING;
}

static struct tacho_levels levels_for(const struct tacho_planned_event *event,
				      const struct tacho_rings *rings,
				      struct tacho_contention contention)
{
	return tacho_levels_make(&(struct tacho_levels_opts){
		.ring_size = rings->sample_size,
		.frequency = (uint32_t)event->live.attr.sample_freq,
		.stack_bytes = event->live.attr.sample_stack_user,
		.flexible_rate = event->flexible_rate,
		.shortest_wait_ms = NEEDED_RING_MS,
		.longest_wait_ms = crowd_wait_ms(contention),
	});
}

/* One event must have each ring to itself. The default has one for each kind of core. */
static bool can_have_levels(const struct tacho_plan *plan, const struct tacho_rings *rings,
			    struct tacho_contention contention)
{
	for (size_t i = 0; i < plan->chosen; i++) {
		const struct tacho_planned_event *event = &plan->events.items[i];

		if (!has_flexible_copies(event, rings) || !event->unwinds || event->members != 1 ||
		    event->parsed->function || event->live.attr.sample_type & PERF_SAMPLE_READ ||
		    (plan->chosen > 1 && !event->live.by_default))
			return false;
	}

	const size_t descriptors =
		contention.threads * rings->online_cpus * (plan->events.count + TACHO_MAX_LEVELS);
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       descriptors <= TACHO_MIN(limit.rlim_max / 2, MAX_DESCRIPTORS);
}

/* Before the event that tracks processes, which stays last. */
static bool add_level(struct tacho_plan *plan, size_t original, size_t level)
{
	const struct tacho_planned_event tracking = *tacho_vec_last(&plan->events);

	if (!tacho_vec_push(&plan->events, tracking))
		return false;

	const struct tacho_planned_event *event = &plan->events.items[original];
	struct tacho_planned_event *copy = tacho_vec_last(&plan->events) - 1;

	*copy = *event;
	copy->level = level;
	copy->cpus = (tacho_ids){ 0 };
	tacho_vec_each(cpu, &event->cpus)
		if (!tacho_vec_push(&copy->cpus, *cpu))
			return false;
	return true;
}

static struct tacho_error *add_levels(struct tacho_plan *plan, struct tacho_levels levels)
{
	plan->levels = levels;
	for (size_t i = 0; i < plan->chosen; i++) {
		plan->events.items[i].live.attr.sample_freq = levels.items[0].frequency;
		for (size_t level = 1; level < levels.count; level++)
			if (!add_level(plan, i, level))
				return tacho_error_no_memory();
	}
	return NULL;
}

/* Once and for all, for the threads that there are. */
static void lower_rate(struct tacho_planned_event *event, const struct tacho_rings *rings,
		       struct tacho_contention contention, struct tacho_diagnostics *diagnostics)
{
	struct perf_event_attr *attr = &event->live.attr;
	const size_t capacity = tacho_ring_capacity(rings->sample_size, attr->sample_stack_user);
	const size_t safe = TACHO_MAX(capacity * 1000 / tacho_contention_wait_ms(contention), 1);

	if (safe >= attr->sample_freq)
		return;
	attr->sample_freq = safe;
	tacho_warn_error(
		diagnostics, TACHO_WARN_FREQUENCY_LOWERED, NULL,
		tacho_rings_advise(rings, 0,
				   tacho_error_new(TACHO_ERR_LIMIT, NULL,
						   "sampling at %zu Hz, so that buffers of %zu KiB "
						   "can hold complete stacks",
						   safe, rings->sample_size / KIB),
				   "run as root, or set the rate with -F"));
}

struct tacho_error *tacho_plan_fit(struct tacho_plan *plan, const struct tacho_rings *rings,
				   struct tacho_contention contention,
				   struct tacho_diagnostics *diagnostics)
{
	const bool adapts = can_have_levels(plan, rings, contention);

	tacho_vec_each(event, &plan->events) {
		if (!event->flexible_rate || !has_flexible_copies(event, rings))
			TACHO_TRY(fit_stack(event, rings, diagnostics));
		else if (!adapts)
			lower_rate(event, rings, contention, diagnostics);
	}
	if (!adapts)
		return NULL;

	const struct tacho_levels levels = levels_for(plan->events.items, rings, contention);
	return levels.count > 1 ||
			       levels.items[0].frequency < plan->events.items->live.attr.sample_freq
		       ? add_levels(plan, levels)
		       : NULL;
}
