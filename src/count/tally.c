#include "count/tally.h"

#include <math.h>

#include "base/clock.h"

/* The kernel rotates counters every 1 to 10 ms, so less than this is a turn or two. */
#define BRIEF_NS (10 * TACHO_NS_PER_MS)

/* One run's part of a figure. */
struct sum {
	double count;
	uint64_t enabled_ns, running_ns;
	unsigned cells;
};

void tacho_tally_fini(struct tacho_tally *tally)
{
	tacho_vec_fini(&tally->slots);
	free(TACHO_STEAL(tally->figures));
	tally->elapsed_ns = (struct tacho_spread){ 0 };
}

static struct tacho_tally_slot slot_of(const struct tacho_tally *tally,
				       const struct tacho_cell *cell)
{
	struct tacho_cpu_place place = tacho_topology_place(&tally->counts->topology, cell->cpu);
	const struct tacho_tally_slot slots[] = {
		[TACHO_BY_CPU] = { { cell->cpu } },
		[TACHO_BY_SOCKET] = { { place.socket } },
		[TACHO_BY_DIE] = { { place.socket, place.die } },
		[TACHO_BY_CORE] = { { place.socket, place.die, place.core } },
		[TACHO_BY_THREAD] = { { (int)cell->thread } },
		[TACHO_BY_NODE] = { { place.node } },
	};

	return slots[tally->by];
}

static int by_ids(const void *a, const void *b)
{
	const struct tacho_tally_slot *x = a, *y = b;

	for (size_t i = 0; i < TACHO_COUNT(x->ids); i++)
		if (x->ids[i] != y->ids[i])
			return TACHO_CMP(x->ids[i], y->ids[i]);
	return 0;
}

static struct tacho_error *find_slots(struct tacho_tally *tally)
{
	size_t kept = 0;

	if (tally->by == TACHO_BY_NOTHING)
		return tacho_vec_add(&tally->slots) ? NULL : tacho_error_no_memory();
	tacho_vec_each(counter, &tally->counts->counters)
		tacho_vec_each(cell, &counter->cells)
			if (!tacho_vec_push(&tally->slots, slot_of(tally, cell)))
				return tacho_error_no_memory();
	tacho_vec_sort(&tally->slots, by_ids);
	tacho_vec_each(slot, &tally->slots)
		if (!kept || by_ids(&tally->slots.items[kept - 1], slot) != 0)
			tally->slots.items[kept++] = *slot;
	tally->slots.count = kept;
	if (kept && tally->slots.items[0].ids[0] < 0)
		return tacho_error_new(TACHO_ERR_INVALID, "leave out -A and the --per- options",
				       "it is not known where on the machine these were counted");
	return NULL;
}

size_t tacho_tally_slot_for(const struct tacho_tally *tally, size_t slot, size_t counter)
{
	const tacho_topology *topology = &tally->counts->topology;

	if (tally->by != TACHO_BY_CPU || !tally->counts->counters.items[counter].per_core)
		return slot;

	const struct tacho_cpu_place core =
		tacho_topology_place(topology, tally->slots.items[slot].ids[0]);
	for (size_t first = 0;; first++) {
		const struct tacho_cpu_place place =
			tacho_topology_place(topology, tally->slots.items[first].ids[0]);

		if (memcmp(&place, &core, sizeof(core)) == 0)
			return first;
	}
}

static void sum_cells(const struct tacho_tally *tally, size_t index, bool since_mark,
		      struct sum *sums)
{
	const struct tacho_counter *counter = &tally->counts->counters.items[index];
	size_t column = tally->unmerged ? index : counter->first_instance;
	/* A command's user and system time is known only for its whole life. */
	bool unknown = since_mark && tacho_counter_is_timer(counter) &&
		       counter->kind != TACHO_EVENT_DURATION_TIME;

	for (size_t i = 0; i < counter->cells.count; i++) {
		const struct tacho_tally_slot key = slot_of(tally, &counter->cells.items[i]);
		const struct tacho_tally_slot *slot =
			bsearch(&key, tally->slots.items, tally->slots.count, sizeof(key), by_ids);
		if (!slot)
			continue;

		struct tacho_reading span =
			tacho_counter_reading(tally->counts, counter, i, since_mark);
		size_t row =
			tacho_tally_slot_for(tally, (size_t)(slot - tally->slots.items), index);
		struct sum *sum = &sums[row * tally->counts->counters.count + column];
		sum->cells++;
		if (unknown)
			continue;
		sum->count += (double)(tally->unscaled ? span.value : tacho_reading_scaled(span));
		sum->enabled_ns += span.enabled_ns;
		sum->running_ns += span.running_ns;
	}
}

static void note_doubts(const struct tacho_tally *tally, const struct sum *sum,
			struct tacho_notes *notes)
{
	if (sum->running_ns >= sum->enabled_ns)
		return;
	if (!sum->running_ns)
		tacho_notes_add(notes,
				"measure for longer, or with fewer events or smaller groups; sudo "
				"sysctl kernel.nmi_watchdog=0 may free a counter",
				"some events never had their turn on a counter");
	else if (sum->running_ns < BRIEF_NS && !tally->unscaled &&
		 sum->running_ns < sum->enabled_ns / 100 * 99)
		tacho_notes_add(notes, "measure for longer, or with fewer events at once",
				"some events had a counter for under %d ms, too briefly to scale: "
				"their counts are rough guesses",
				(int)(BRIEF_NS / TACHO_NS_PER_MS));
}

struct tacho_error *tacho_tally_add(struct tacho_tally *tally, bool since_mark,
				    struct tacho_notes *notes)
{
	const struct tacho_counts *counts = tally->counts;

	if (!tally->figures)
		TACHO_TRY(find_slots(tally));

	size_t figures = tally->slots.count * counts->counters.count;
	TACHO_AUTOFREE struct sum *sums = calloc(figures + 1, sizeof(*sums));
	if (!tally->figures)
		tally->figures = calloc(figures + 1, sizeof(*tally->figures));
	if (!sums || !tally->figures)
		return tacho_error_no_memory();

	for (size_t i = 0; i < counts->counters.count; i++)
		sum_cells(tally, i, since_mark, sums);
	for (size_t i = 0; i < figures; i++) {
		struct tacho_figure *figure = &tally->figures[i];

		if (sums[i].running_ns)
			tacho_spread_add(&figure->count, sums[i].count);
		figure->enabled_ns += sums[i].enabled_ns;
		figure->running_ns += sums[i].running_ns;
		figure->cells = sums[i].cells;
		note_doubts(tally, &sums[i], notes);
	}
	tacho_spread_add(&tally->elapsed_ns,
			 (double)(counts->elapsed_ns - (since_mark ? counts->mark_ns : 0)));
	return NULL;
}

double tacho_tally_count(const struct tacho_tally *tally, size_t slot, size_t counter)
{
	const struct tacho_spread *count = &tacho_tally_figure(tally, slot, counter)->count;

	return count->count ? count->mean : NAN;
}
