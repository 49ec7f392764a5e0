/* Counts in perf.data: storing them, and replaying them. */
#ifndef TACHO_COUNT_STORED_H
#define TACHO_COUNT_STORED_H

#include "count/aggregate.h"
#include "format/writer.h"
#include "kernel/target.h"
#include "stream/stream.h"

/** How the counts were shown when they were taken. */
struct tacho_count_config {
	enum tacho_aggregation by;
	unsigned interval_ms;
	bool unscaled;
};

/** The tags of a STAT_CONFIG record. */
enum {
	TACHO_CONFIG_AGGREGATION,
	TACHO_CONFIG_INTERVAL,
	TACHO_CONFIG_SCALE,
};

/** All zeros is none. It must not move once it is open. */
struct tacho_count_store {
	struct tacho_recording recording;
	struct tacho_writer *writer;
	bool installed;
};

/** Start a recording of open counters. A file that was there stays until the first round. */
TACHO_MUST_CHECK struct tacho_error *tacho_count_store_open(
	struct tacho_count_store *store, struct tacho_counts *counts, struct tacho_catalog *catalog,
	const struct tacho_target *target, struct tacho_count_config config,
	const struct tacho_writer_opts *output, char *const *command_line);
void tacho_count_store_fini(struct tacho_count_store *store);

/** Write the latest readings, as an interval or as the whole run. */
TACHO_MUST_CHECK struct tacho_error *tacho_count_store_round(struct tacho_count_store *store,
							     const struct tacho_counts *counts,
							     bool final);

/** Gets the counts after each round, with their mark at the one before. */
typedef struct tacho_error *tacho_replay_round(void *context, struct tacho_count_config config,
					       bool final);

/** Run a stream into empty counts, whose names are then the stream's. No rounds is an error. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_replay(struct tacho_counts *counts,
							 struct tacho_stream *stream,
							 tacho_replay_round *round, void *context);

#endif
