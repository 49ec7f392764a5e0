/*
 * From the rings to one sequence of records in time order.
 *
 * A thread for each group of CPUs moves records to a queue, and does nothing else. When the queue
 * is full they stay in the rings, and the kernel counts what it then has no room for.
 */
#ifndef TACHO_CAPTURE_DRAIN_H
#define TACHO_CAPTURE_DRAIN_H

#include "capture/rate_control.h"
#include "capture/rings.h"
#include "format/recording.h"

/** Its functions are for one thread. */
struct tacho_drain;

/**
 * Start the threads. `events` describes what writes to the rings, and `rate` may be NULL. All must
 * outlive it.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_drain_open(struct tacho_rings *rings,
						      const struct tacho_recording *events,
						      struct tacho_rate_control *rate,
						      bool is_realtime, struct tacho_drain **out);
void tacho_drain_close(struct tacho_drain *drain);
TACHO_DEFINE_SCOPED(tacho_drain, tacho_drain_close)

/** A descriptor that is readable when there is a new mapping to collect, or much else. */
int tacho_drain_fd(const struct tacho_drain *drain);

typedef struct tacho_error *tacho_drain_preview(void *context, const void *mmap_record);

/**
 * Take in all that the rings and the queue hold, and show each new mapping to `preview`.
 *
 * Records become due if they are no newer than one that the last call took in: all that came before
 * that one, on any CPU, are here by now.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_drain_collect(struct tacho_drain *drain,
							 tacho_drain_preview *preview,
							 void *context);

struct tacho_drained {
	uint64_t time_ns;
	const struct perf_event_header *record;
};

struct tacho_due_records {
	const struct tacho_drained *items;
	size_t count;
};

/** Those that are due and have not been handed out. They last until the next collection. */
struct tacho_due_records tacho_drain_due(const struct tacho_drain *drain);

/** Hand out the first of them. */
const struct perf_event_header *tacho_drain_next(struct tacho_drain *drain);

/** The time of the oldest record that was taken in and not handed out; UINT64_MAX if none. */
uint64_t tacho_drain_oldest_ns(const struct tacho_drain *drain);

#endif
