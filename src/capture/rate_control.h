/*
 * Keeps a recording at the fastest level that neither overflows the rings nor cuts stacks.
 *
 * A drainer without real-time priority waits for its turn among busy threads, and the first wait
 * is the longest. So the level follows the number of threads, before they do any harm.
 */
#ifndef TACHO_CAPTURE_RATE_CONTROL_H
#define TACHO_CAPTURE_RATE_CONTROL_H

#include "capture/descriptors.h"
#include "capture/fit.h"

struct tacho_rate_control;

/** The descriptors are open, their plan has levels, and they outlive it. NULL without memory. */
struct tacho_rate_control *tacho_rate_control_new(struct tacho_descriptors *descriptors,
						  struct tacho_contention contention);
void tacho_rate_control_free(struct tacho_rate_control *control);

/* For the drainers, any number at once. */

/** Take note of a record of the tracking ring. */
void tacho_rate_control_track(struct tacho_rate_control *control,
			      const struct perf_event_header *record, uint64_t time_ns);

/** And of how full a ring of samples is, before it is emptied. */
void tacho_rate_control_measure(struct tacho_rate_control *control, const struct tacho_ring *ring);

/** Change the level if need be. */
void tacho_rate_control_update(struct tacho_rate_control *control);

/* For the thread that unwinds. */

/** A sample's frames reached `used_bytes` up its stack, or were `cut` by the size of its copy. */
void tacho_rate_control_learn(struct tacho_rate_control *control, const struct tacho_sample *sample,
			      uint64_t used_bytes, bool cut);

/** Whether samples should be unwound without delay, as their copies may have become too short. */
bool tacho_rate_control_is_urgent(const struct tacho_rate_control *control);

/** At the end: warn if that cost many samples, or the ends of many stacks. */
void tacho_rate_control_explain(const struct tacho_rate_control *control,
				struct tacho_diagnostics *diagnostics);

#endif
