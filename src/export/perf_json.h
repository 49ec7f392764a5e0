/* A recording's header and every sample, as the JSON of `perf data convert`. */
#ifndef TACHO_EXPORT_PERF_JSON_H
#define TACHO_EXPORT_PERF_JSON_H

#include "profile/filter.h"
#include "stream/stream.h"

struct tacho_perf_json_totals {
	uint64_t samples, bytes;
};

/** Run the stream. The file appears whole or not at all; "-" is standard output. `time` is in the
 * syntax of --time, or NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_export_perf_json(struct tacho_stream *stream,
							    const char *time, const char *path,
							    struct tacho_perf_json_totals *out);

#endif
