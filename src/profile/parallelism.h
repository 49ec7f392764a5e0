/* How many threads were running at each time, and whom the elapsed time is shared among. */
#ifndef TACHO_PROFILE_PARALLELISM_H
#define TACHO_PROFILE_PARALLELISM_H

#include "profile/schedule.h"

enum tacho_activity {
	TACHO_ACTIVITY_NONE, /* before a thread's fork, or after its exit */
	TACHO_ACTIVITY_RUNNING,
	TACHO_ACTIVITY_READY,
	TACHO_ACTIVITY_ASLEEP,
	TACHO_ACTIVITIES
};

struct tacho_parallelism_state {
	uint64_t time_ns;
	size_t next_change;
	uint32_t threads[TACHO_ACTIVITIES];
	double ready_ns, asleep_ns; /* the share of a thread that has waited so from the start */
};

/** All zeros is empty. Any thread may ask it. */
struct tacho_parallelism {
	/** Elapsed time, by the number of threads that were running. */
	TACHO_VEC(uint64_t) ns_by_level;

	/* Private: every change of activity, in 4 bytes, and the whole state now and then. */
	TACHO_VEC(uint32_t) changes;
	TACHO_VEC(struct tacho_parallelism_state) checkpoints;
};

TACHO_MUST_CHECK struct tacho_error *tacho_parallelism_init(struct tacho_parallelism *parallelism,
							    const struct tacho_schedule *schedule);

/** The same, from an unread stream. */
TACHO_MUST_CHECK struct tacho_error *tacho_parallelism_read(struct tacho_parallelism *parallelism,
							    struct tacho_stream *stream);
void tacho_parallelism_fini(struct tacho_parallelism *parallelism);

/** At the time of a sample on the CPU, so it is at least 1. */
uint32_t tacho_parallelism_at(const struct tacho_parallelism *parallelism, uint64_t time_ns);

/**
 * A wait's part of the elapsed time. Time in which no thread ran is shared among those that were
 * ready to run, or else among all.
 */
uint64_t tacho_parallelism_idle_ns(const struct tacho_parallelism *parallelism,
				   struct tacho_span wait, bool asleep);

#endif
