/* Timed calls: from the hits of their probes to samples whose periods are how long they lasted. */
#ifndef TACHO_RECORD_CALLS_H
#define TACHO_RECORD_CALLS_H

#include "capture/calls/timed.h"
#include "format/call.h"
#include "record/schema.h"
#include "record/totals.h"
#include "record/triggers.h"

/** Give it everything in time order. */
struct tacho_call_timer {
	struct tacho_table frames; /* the calls that have begun, by where they are */
	size_t open;
	struct tacho_file_totals *totals;
	struct tacho_triggers *triggers; /* may be NULL */
};

void tacho_call_timer_init(struct tacho_call_timer *timer, struct tacho_file_totals *totals);
void tacho_call_timer_fini(struct tacho_call_timer *timer);

/** Take in a hit of a probe, and append the calls that it ends. */
TACHO_MUST_CHECK struct tacho_error *tacho_call_timer_hit(struct tacho_call_timer *timer,
							  const struct tacho_route *route,
							  const struct tacho_probe_hit *hit,
							  struct tacho_text *out);

/** Append the calls that a thread's exit ends. */
void tacho_call_timer_exit(struct tacho_call_timer *timer, const struct tacho_task *task,
			   struct tacho_text *out);

/** Tell the triggers of the calls that are going on. */
void tacho_call_timer_show_open(const struct tacho_call_timer *timer, uint64_t now_ns);

/** Append them as they are now, and count them in `totals`. They go on. */
void tacho_call_timer_add_running(const struct tacho_call_timer *timer, uint64_t now_ns,
				  struct tacho_file_totals *totals, struct tacho_text *out);

/** Append and end all calls: their probes are off, or hits were lost. */
void tacho_call_timer_end_all(struct tacho_call_timer *timer, enum tacho_call_outcome outcome,
			      uint64_t now_ns, struct tacho_text *out);

#endif
