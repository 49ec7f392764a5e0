/*
 * Records in time order, cut into slices that workers can deliver side by side. Each merges its own
 * slice, so that the records are in its CPU's cache.
 */
#ifndef TACHO_STREAM_SLICES_H
#define TACHO_STREAM_SLICES_H

#include <pthread.h>

#include "stream/merge.h"
#include "stream/resolver.h"

#define TACHO_MAX_SLICES 256

/** Set the first four members, and leave the rest zero. */
struct tacho_slices {
	struct tacho_stream *stream;
	const struct tacho_tool *tool;
	struct tacho_merge *merge;
	pthread_mutex_t lock; /* for that and the records, while they are delivered */

	size_t count; /* in this batch; the last ones may prove empty */
	uint64_t until_ns;
	size_t merged;
	struct tacho_record_slice *items;
	struct tacho_resolver *resolvers[TACHO_MAX_WORKERS];
};

/** Adds what its resolvers have counted to the stream's. */
void tacho_slices_fini(struct tacho_slices *slices);

/** Start a batch of the records up to a time, or of as many as fit. False without memory. */
bool tacho_slices_begin(struct tacho_slices *slices, uint64_t until_ns);

/** A worker's own; NULL without memory. */
struct tacho_resolver *tacho_slices_resolver(struct tacho_slices *slices, unsigned worker);

/** Give a slice's records to the tool, with this state. */
TACHO_MUST_CHECK struct tacho_error *tacho_slices_deliver(struct tacho_slices *slices, size_t slice,
							  struct tacho_resolver *resolver,
							  void *state);

#endif
