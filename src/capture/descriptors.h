/* A plan's events, open on every thread and CPU, and writing to the rings. */
#ifndef TACHO_CAPTURE_DESCRIPTORS_H
#define TACHO_CAPTURE_DESCRIPTORS_H

#include <pthread.h>

#include "capture/bpf/python.h"
#include "capture/bpf/waits.h"
#include "capture/plan.h"
#include "capture/rings.h"

/** One open event. */
struct tacho_descriptor {
	int fd;
	pid_t tid; /* -1 for a whole CPU */
	int cpu;
	size_t event; /* in the plan */
	uint64_t id;
	bool on;	  /* or would be, at its own level */
	bool unconfirmed; /* it has just been turned on or off */
};

/** Set the first eight members, whose objects must outlive it, and leave the rest zero. */
struct tacho_descriptors {
	struct tacho_plan *plan; /* fallbacks change its events */
	const struct tacho_rings *rings;
	const struct tacho_target *sampled;
	struct tacho_target *tracked; /* all that is sampled, and what can change its mappings */
	struct tacho_diagnostics *diagnostics;
	const struct tacho_python_bpf *bpf;	 /* for the events that unwind; may be NULL */
	const struct tacho_waits_bpf *waits_bpf; /* for context switches; may be NULL */
	size_t level;				 /* of the plan's, to sample at */

	TACHO_VEC(struct tacho_descriptor) list;
	/** From this one on, the tracked threads may also have inherited the events of another. */
	size_t first_late_thread;
	pthread_mutex_t lock; /* for turning them on and off */
};

/** Open the events, also on the threads that start meanwhile. */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptors_open(struct tacho_descriptors *descriptors);
void tacho_descriptors_fini(struct tacho_descriptors *descriptors);

/** Start the events that exec will not. */
void tacho_descriptors_start(struct tacho_descriptors *descriptors);

/** Turn sampling on or off: for one event, or all if `name` is NULL. False for an unknown name. */
bool tacho_descriptors_switch(struct tacho_descriptors *descriptors, bool on, const char *name);

/**
 * From any thread: sample at another level, or confirm the present one. False if they are being
 * turned on or off just now.
 */
bool tacho_descriptors_try_level(struct tacho_descriptors *descriptors, size_t level);

/** Turn on or off the copying of wakers' complete stacks. */
void tacho_descriptors_switch_waker_stacks(struct tacho_descriptors *descriptors, bool on);

/**
 * Follows a start or a switch, to reach the threads that were being started at the time and so
 * inherited the earlier state. Waits for them, but not past `until_ns`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptors_confirm(
	struct tacho_descriptors *descriptors, uint64_t until_ns);

/** Turn off everything, tracking included. */
void tacho_descriptors_stop(struct tacho_descriptors *descriptors);

/** How many of an event's records did not fit in the rings; 0 before Linux 6.0. */
uint64_t tacho_descriptors_lost(const struct tacho_descriptors *descriptors, size_t event);

#endif
