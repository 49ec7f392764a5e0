/* For drain.c: one thread, the rings of a few CPUs, and its part of the queue. */
#ifndef TACHO_CAPTURE_DRAINER_H
#define TACHO_CAPTURE_DRAINER_H

#include "capture/rate_control.h"
#include "capture/rings.h"
#include "format/recording.h"

#define TACHO_CPUS_PER_DRAINER 8

/** Whole records, of which stack copies have only the part that the kernel filled. */
struct tacho_batch {
	struct tacho_batch *next;
	struct tacho_drainer *owner;
	uint64_t newest_ns; /* for the taker */
	struct tacho_text records;
};

struct tacho_drainer_opts {
	struct tacho_cpu_rings *cpus;
	size_t cpu_count;
	const struct tacho_recording *events;
	struct tacho_rate_control *rate; /* may be NULL */
	bool is_realtime;		 /* as tacho_priority_is_realtime says */
	bool is_sparse;			 /* as in struct tacho_rings */
	size_t max_bytes;		 /* in batches that have not been given back */
	int stop_fd;			 /* the thread ends when this is readable */
	int alert_fd;			 /* an eventfd, for tacho_drain_fd */
};

TACHO_MUST_CHECK struct tacho_error *tacho_drainer_open(const struct tacho_drainer_opts *opts,
							struct tacho_drainer **out);
/** Waits for the thread. */
void tacho_drainer_close(struct tacho_drainer *drainer);

/** Empty the rings, and take the list of batches that have been filled, oldest first. */
struct tacho_batch *tacho_drainer_take(struct tacho_drainer *drainer);

void tacho_batch_give_back(struct tacho_batch *batch);

#endif
