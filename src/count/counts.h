/* Counters and their readings, whether they come from the kernel or from a recording. */
#ifndef TACHO_COUNT_COUNTS_H
#define TACHO_COUNT_COUNTS_H

#include <tacho/event.h>

#include "count/residency.h"
#include "kernel/open.h"
#include "kernel/topology.h"

/* Every recent CPU has this many counters free, even with the kernel's watchdog on one. */
#define TACHO_FREE_COUNTERS 4

struct tacho_reading {
	uint64_t value, enabled_ns, running_ns;
};

/** One counter in one place. */
struct tacho_counter_instance {
	int cpu;	 /* -1: any */
	uint32_t thread; /* an index into the threads */
	int fd;		 /* -1: not open */
	struct tacho_reading now, at_mark;
	struct tacho_counter_instance *next_in_group;
};

struct tacho_counter {
	struct tacho_live_event live;
	const struct tacho_event *event; /* as parsed; NULL in a recording */
	enum tacho_event_kind kind;
	uint32_t flags; /* TACHO_EVENT_* */
	const char *unit;
	double scale;
	size_t leader, first_instance; /* indices of counters */
	/* On a hybrid CPU, its peers count the same event on the other kinds of core. */
	size_t first_peer, next_peer; /* indices; next_peer is 0 for none */
	const char *cgroup;	      /* NULL unless some counter has one */
	const char *filter;	      /* of a tracepoint, or NULL */
	bool by_default;	      /* nobody asked for it, so its absence needs no warning */
	bool for_metric;	      /* only a metric asked for it */
	bool per_core;		      /* the term percore: a core's threads add up */
	bool unsupported;
	TACHO_VEC(struct tacho_counter_instance) instances;
};

/** All zeros is empty. */
struct tacho_counts {
	TACHO_VEC(struct tacho_counter) counters;
	TACHO_VEC(struct tacho_thread_entry) threads; /* with names only if they were asked for */
	tacho_topology topology;		      /* empty until it is needed */
	size_t core_kinds; /* of a hybrid CPU; 0 until an event needs it */
	struct tacho_residency residency;
	bool adds_slots; /* see TACHO_PARSE_SLOTS */
	uint64_t elapsed_ns, mark_ns;
	bool has_usage; /* a command ran to its end */
	uint64_t user_ns, system_ns;

	TACHO_VEC(struct tacho_counter_instance *) leaders; /* of the open groups */
	TACHO_VEC(uint64_t) read_buffer;
	struct tacho_event_list *events;
	struct tacho_arena arena;
};

void tacho_counts_fini(struct tacho_counts *counts);

/** Append a counter for each event of a string. The parser's warnings become diagnostics. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_parse(struct tacho_counts *counts,
							struct tacho_catalog *catalog,
							const char *text,
							struct tacho_diagnostics *diagnostics);

/** Append perf's default events; and those of its -d, given so many times. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_add_usual(struct tacho_counts *counts,
							    struct tacho_catalog *catalog,
							    bool whole_cpus);
TACHO_MUST_CHECK struct tacho_error *tacho_counts_add_details(struct tacho_counts *counts,
							      struct tacho_catalog *catalog,
							      unsigned level);

/** Close the descriptors and forget the readings. The counters can be opened again. */
void tacho_counts_close(struct tacho_counts *counts);

/** Open the residency of open counts, unless the counters themselves tell those times. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_time_kinds(struct tacho_counts *counts,
							     bool inherit, bool on_exec);

/** Begin a new span at the latest readings. */
void tacho_counts_mark(struct tacho_counts *counts);

static inline bool tacho_counter_is_timer(const struct tacho_counter *counter)
{
	return counter->kind == TACHO_EVENT_DURATION_TIME ||
	       counter->kind == TACHO_EVENT_USER_TIME || counter->kind == TACHO_EVENT_SYSTEM_TIME;
}

static inline bool tacho_counter_is_clock(const struct tacho_counter *counter)
{
	const struct perf_event_attr *attr = &counter->live.attr;

	return attr->type == PERF_TYPE_SOFTWARE && !tacho_counter_is_timer(counter) &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/** Whether it counts on only one kind of core of a hybrid CPU. */
static inline bool tacho_counter_is_for_one_kind(const struct tacho_counter *counter)
{
	const struct perf_event_attr *attr = &counter->live.attr;

	if (counter->event)
		return counter->event->cpus && !(counter->flags & TACHO_EVENT_UNCORE);
	return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
	       attr->config >> PERF_PMU_TYPE_SHIFT;
}

/** Whether the cores' own counters serve a parsed event, so that it may be multiplexed. */
bool tacho_event_is_on_core(const struct tacho_event *event);

/** What an instance has counted since the mark. */
static inline struct tacho_reading tacho_instance_span(
	const struct tacho_counter *counter, const struct tacho_counter_instance *instance)
{
	uint64_t base = counter->flags & TACHO_EVENT_SNAPSHOT ? 0 : instance->at_mark.value;

	return (struct tacho_reading){ instance->now.value - base,
				       instance->now.enabled_ns - instance->at_mark.enabled_ns,
				       instance->now.running_ns - instance->at_mark.running_ns };
}

/**
 * An instance's reading, ready to scale. One that could not have seen its events never ran.
 *
 * While a thread is on another kind of core there is nothing to count, so that time is not missed.
 */
struct tacho_reading tacho_counter_reading(const struct tacho_counts *counts,
					   const struct tacho_counter *counter, size_t instance,
					   bool since_mark);

/** For how long an instance was enabled with its events able to happen. 0 if it is unknown. */
uint64_t tacho_counter_resident_ns(const struct tacho_counts *counts,
				   const struct tacho_counter *counter, size_t instance,
				   bool since_mark);

/** The count that it would have reached, had it run for all the time that it was enabled. */
static inline uint64_t tacho_reading_scaled(struct tacho_reading reading)
{
	if (TACHO_LIKELY(reading.running_ns >= reading.enabled_ns) || !reading.running_ns)
		return reading.value;

	unsigned __int128 scaled =
		(unsigned __int128)reading.value * reading.enabled_ns / reading.running_ns;
	return (uint64_t)TACHO_MIN(scaled, UINT64_MAX);
}

#endif
