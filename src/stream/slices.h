/* Records in time order, cut into slices that workers can deliver side by side. */
#ifndef TACHO_STREAM_SLICES_H
#define TACHO_STREAM_SLICES_H

#include "stream/merge.h"
#include "stream/resolver.h"

#define TACHO_RECORDS_PER_SLICE 512

/** Set the first two members, and leave the rest zero. */
struct tacho_slices {
	struct tacho_stream *stream;
	const struct tacho_tool *tool;
	TACHO_VEC(struct tacho_merged) records;
	struct tacho_resolver *resolvers[TACHO_MAX_WORKERS];
};

/** Adds what its resolvers have counted to the stream's. */
void tacho_slices_fini(struct tacho_slices *slices);

static inline size_t tacho_slices_count(const struct tacho_slices *slices)
{
	return TACHO_ALIGN(slices->records.count, TACHO_RECORDS_PER_SLICE) /
	       TACHO_RECORDS_PER_SLICE;
}

/** A worker's own; NULL without memory. */
struct tacho_resolver *tacho_slices_resolver(struct tacho_slices *slices, unsigned worker);

/** Give a slice's records to the tool, with this state. */
TACHO_MUST_CHECK struct tacho_error *tacho_slices_deliver(const struct tacho_slices *slices,
							  size_t slice,
							  struct tacho_resolver *resolver,
							  void *state);

#endif
