/* Readings scaled, added up by CPU, core or thread, and averaged over runs. */
#ifndef TACHO_COUNT_AGGREGATE_H
#define TACHO_COUNT_AGGREGATE_H

#include "count/counts.h"
#include "count/statistics.h"

/** Recordings store these values. */
enum tacho_aggregation {
	TACHO_BY_CPU = 0,
	TACHO_BY_NOTHING = 1,
	TACHO_BY_SOCKET = 2,
	TACHO_BY_DIE = 3,
	TACHO_BY_CORE = 4,
	TACHO_BY_THREAD = 5,
	TACHO_BY_NODE = 7,
};

/** A CPU, a node or a thread's index; or a socket, die and core, as far as they apply. */
struct tacho_aggregate_slot {
	int ids[3];
};

/** One counter in one slot. */
struct tacho_aggregate_value {
	struct tacho_spread count;	 /* over the runs in which it was counted */
	uint64_t enabled_ns, running_ns; /* over all runs */
	uint64_t resident_ns;		 /* likewise; see tacho_counter_resident_ns */
	unsigned instances;
};

/** Set the first four members, and leave the rest zero. */
struct tacho_aggregate {
	const struct tacho_counts *counts;
	enum tacho_aggregation by;
	bool unscaled; /* leave multiplexed counts as they were read */
	bool unmerged; /* keep the instances of an uncore event apart */

	TACHO_VEC(struct tacho_aggregate_slot) slots; /* in order */
	struct tacho_aggregate_value *figures;
	struct tacho_spread elapsed_ns;
};

/** Forget what was added; the aggregate can be used again. */
void tacho_aggregate_fini(struct tacho_aggregate *aggregate);

/** Add a run, or only its span since the mark. Figures that mislead get a warning. */
TACHO_MUST_CHECK struct tacho_error *tacho_aggregate_add(struct tacho_aggregate *aggregate,
							 bool since_mark,
							 struct tacho_diagnostics *diagnostics);

static inline struct tacho_aggregate_value *tacho_aggregate_figure(
	const struct tacho_aggregate *aggregate, size_t slot, size_t counter)
{
	return &aggregate->figures[slot * aggregate->counts->counters.count + counter];
}

/** Whether the counter has figures of its own, rather than adding to an earlier instance's. */
static inline bool tacho_aggregate_shows(const struct tacho_aggregate *aggregate, size_t counter)
{
	return aggregate->unmerged ||
	       aggregate->counts->counters.items[counter].first_instance == counter;
}

/** The slot that holds the counter's figure for this one: for `per_core`, its core's first. */
size_t tacho_aggregate_slot_for(const struct tacho_aggregate *aggregate, size_t slot,
				size_t counter);

/** The mean count, before the counter's scale; NAN if it was not counted. */
double tacho_aggregate_count(const struct tacho_aggregate *aggregate, size_t slot, size_t counter);

#endif
