/* Deciding when a flight recorder has something worth a snapshot. Times are the samples'. */
#ifndef TACHO_RECORD_TRIGGERS_H
#define TACHO_RECORD_TRIGGERS_H

#include "base/error.h"

#define TACHO_MAX_TRIGGERS 16
#define TACHO_TRIGGER_STEPS 10

struct tacho_trigger {
	enum tacho_trigger_kind {
		TACHO_TRIGGER_CPU,
		TACHO_TRIGGER_CALL
	} kind;
	double cpus;	      /* the use to exceed, on average over `ns`; 1 is one CPU */
	uint64_t ns;	      /* or the length of a call */
	const char *function; /* [PATH:]FUNCTION; NULL: any that is timed */
};

struct tacho_trigger_opts {
	struct tacho_trigger items[TACHO_MAX_TRIGGERS];
	size_t count;
	uint64_t interval_ns; /* the least, from one snapshot until the next can be triggered */
};

/** Set the first two members, and leave the rest zero. */
struct tacho_triggers {
	const struct tacho_trigger_opts *opts;
	uint64_t window_ns; /* of the flight recorder; 0: unknown */

	struct tacho_cpu_step {
		uint64_t number, used_ns;
	} steps[TACHO_MAX_TRIGGERS][2 * TACHO_TRIGGER_STEPS];
	uint64_t fired_ns; /* 0: none has */
	uint64_t held_ns;  /* when a condition last did */
	uint64_t snapshot_ns;
	double excess;	 /* of the worst so far, over its threshold */
	char cause[256]; /* likewise. Not escaped */
};

/** A sample of the clock that measures the target's use of the CPU. */
void tacho_triggers_add_cpu_time(struct tacho_triggers *triggers, uint64_t time_ns,
				 uint64_t period_ns);

/** A call of the function with this name, which has ended or is still going on at `end_ns`. */
void tacho_triggers_add_call(struct tacho_triggers *triggers, const char *function,
			     uint64_t start_ns, uint64_t end_ns, bool has_ended);

/**
 * Whether a snapshot is due, given all that happened before this time: what fired is over, or would
 * soon be too old. If so, `cause` says why until the next call of any of these.
 */
bool tacho_triggers_take_due(struct tacho_triggers *triggers, uint64_t time_ns);

#endif
