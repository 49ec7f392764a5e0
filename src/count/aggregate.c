#include "count/aggregate.h"

#include <math.h>

#include "base/clock.h"
#include "kernel/proc.h"

/* The kernel rotates counters every 1 to 10 ms, so less than this is a turn or two. */
#define BRIEF_NS (10 * TACHO_NS_PER_MS)

/* One run's part of a figure. */
struct sum {
	double count;
	uint64_t enabled_ns, running_ns, resident_ns;
	unsigned instances;
};

void tacho_aggregate_fini(struct tacho_aggregate *aggregate)
{
	tacho_vec_fini(&aggregate->slots);
	free(TACHO_STEAL(aggregate->figures));
	aggregate->elapsed_ns = (struct tacho_spread){ 0 };
}

static struct tacho_aggregate_slot slot_of(const struct tacho_aggregate *aggregate,
					   const struct tacho_counter_instance *instance)
{
	struct tacho_cpu_position place =
		tacho_topology_position(&aggregate->counts->topology, instance->cpu);
	const struct tacho_aggregate_slot slots[] = {
		[TACHO_BY_CPU] = { { instance->cpu } },
		[TACHO_BY_SOCKET] = { { place.socket } },
		[TACHO_BY_DIE] = { { place.socket, place.die } },
		[TACHO_BY_CORE] = { { place.socket, place.die, place.core } },
		[TACHO_BY_THREAD] = { { (int)instance->thread } },
		[TACHO_BY_NODE] = { { place.node } },
	};

	return slots[aggregate->by];
}

static int by_ids(const void *a, const void *b)
{
	const struct tacho_aggregate_slot *x = a, *y = b;

	for (size_t i = 0; i < TACHO_COUNT(x->ids); i++)
		if (x->ids[i] != y->ids[i])
			return TACHO_CMP(x->ids[i], y->ids[i]);
	return 0;
}

static struct tacho_error *find_slots(struct tacho_aggregate *aggregate)
{
	size_t kept = 0;

	if (aggregate->by == TACHO_BY_NOTHING)
		return tacho_vec_add(&aggregate->slots) ? NULL : tacho_error_no_memory();
	tacho_vec_each(counter, &aggregate->counts->counters)
		tacho_vec_each(instance, &counter->instances)
			if (!tacho_vec_push(&aggregate->slots, slot_of(aggregate, instance)))
				return tacho_error_no_memory();
	tacho_vec_sort(&aggregate->slots, by_ids);
	tacho_vec_each(slot, &aggregate->slots)
		if (!kept || by_ids(&aggregate->slots.items[kept - 1], slot) != 0)
			aggregate->slots.items[kept++] = *slot;
	aggregate->slots.count = kept;
	if (kept && aggregate->slots.items[0].ids[0] < 0)
		return tacho_error_new(TACHO_ERR_INVALID, "leave out -A and the --per- options",
				       "the CPU topology of these counts is unknown");
	return NULL;
}

size_t tacho_aggregate_slot_for(const struct tacho_aggregate *aggregate, size_t slot,
				size_t counter)
{
	const tacho_topology *topology = &aggregate->counts->topology;

	if (aggregate->by != TACHO_BY_CPU || !aggregate->counts->counters.items[counter].per_core)
		return slot;

	const struct tacho_cpu_position core =
		tacho_topology_position(topology, aggregate->slots.items[slot].ids[0]);
	for (size_t first = 0;; first++) {
		const struct tacho_cpu_position place =
			tacho_topology_position(topology, aggregate->slots.items[first].ids[0]);

		if (memcmp(&place, &core, sizeof(core)) == 0)
			return first;
	}
}

static void sum_instances(const struct tacho_aggregate *aggregate, size_t index, bool since_mark,
			  struct sum *sums)
{
	const struct tacho_counter *counter = &aggregate->counts->counters.items[index];
	size_t column = aggregate->unmerged ? index : counter->first_instance;
	/* A command's user and system time is known only for its whole life. */
	bool unknown = since_mark && tacho_counter_is_timer(counter) &&
		       counter->kind != TACHO_EVENT_DURATION_TIME;

	for (size_t i = 0; i < counter->instances.count; i++) {
		const struct tacho_aggregate_slot key =
			slot_of(aggregate, &counter->instances.items[i]);
		const struct tacho_aggregate_slot *slot = bsearch(
			&key, aggregate->slots.items, aggregate->slots.count, sizeof(key), by_ids);
		if (!slot)
			continue;

		struct tacho_reading span =
			tacho_counter_reading(aggregate->counts, counter, i, since_mark);
		size_t row = tacho_aggregate_slot_for(
			aggregate, (size_t)(slot - aggregate->slots.items), index);
		struct sum *sum = &sums[row * aggregate->counts->counters.count + column];
		sum->instances++;
		if (unknown)
			continue;
		sum->count +=
			(double)(aggregate->unscaled ? span.value : tacho_reading_scaled(span));
		sum->enabled_ns += span.enabled_ns;
		sum->running_ns += span.running_ns;
		sum->resident_ns +=
			tacho_counter_resident_ns(aggregate->counts, counter, i, since_mark);
	}
}

static void warn_unreliable(const struct tacho_aggregate *aggregate, const struct sum *sum,
			    struct tacho_diagnostics *diagnostics)
{
	if (sum->running_ns >= sum->enabled_ns)
		return;
	if (!sum->running_ns)
		tacho_warn(
			diagnostics, TACHO_WARN_MULTIPLEXED, NULL,
			tacho_sysctl("nmi_watchdog", 0)
				? "measure for longer, use fewer events or smaller groups, or free a counter: sudo sysctl kernel.nmi_watchdog=0"
				: "measure for longer, or use fewer events or smaller groups",
			"some events were never scheduled on a counter");
	else if (sum->running_ns < BRIEF_NS && !aggregate->unscaled &&
		 sum->running_ns < sum->enabled_ns / 100 * 99)
		tacho_warn(diagnostics, TACHO_WARN_MULTIPLEXED, NULL,
			   "measure for longer, or with fewer events at once",
			   "some multiplexed events ran for under %d ms, too briefly to scale: "
			   "their counts are rough guesses",
			   (int)(BRIEF_NS / TACHO_NS_PER_MS));
}

struct tacho_error *tacho_aggregate_add(struct tacho_aggregate *aggregate, bool since_mark,
					struct tacho_diagnostics *diagnostics)
{
	const struct tacho_counts *counts = aggregate->counts;

	if (!aggregate->figures)
		TACHO_TRY(find_slots(aggregate));

	size_t figures = aggregate->slots.count * counts->counters.count;
	TACHO_AUTOFREE struct sum *sums = calloc(figures + 1, sizeof(*sums));
	if (!aggregate->figures)
		aggregate->figures = calloc(figures + 1, sizeof(*aggregate->figures));
	if (!sums || !aggregate->figures)
		return tacho_error_no_memory();

	for (size_t i = 0; i < counts->counters.count; i++)
		sum_instances(aggregate, i, since_mark, sums);
	for (size_t i = 0; i < figures; i++) {
		struct tacho_aggregate_value *figure = &aggregate->figures[i];

		if (sums[i].running_ns)
			tacho_spread_add(&figure->count, sums[i].count);
		figure->enabled_ns += sums[i].enabled_ns;
		figure->running_ns += sums[i].running_ns;
		figure->resident_ns += sums[i].resident_ns;
		figure->instances = sums[i].instances;
		warn_unreliable(aggregate, &sums[i], diagnostics);
	}
	tacho_spread_add(&aggregate->elapsed_ns,
			 (double)(counts->elapsed_ns - (since_mark ? counts->mark_ns : 0)));
	return NULL;
}

double tacho_aggregate_count(const struct tacho_aggregate *aggregate, size_t slot, size_t counter)
{
	const struct tacho_spread *count = &tacho_aggregate_figure(aggregate, slot, counter)->count;

	return count->count ? count->mean : NAN;
}
