/* Writing a recording to an archive, with the files that name its sampled code. */
#ifndef TACHO_STREAM_BUNDLE_H
#define TACHO_STREAM_BUNDLE_H

#include "stream/stream.h"

struct tacho_bundle_totals {
	size_t images; /* that have files in it */
	uint64_t bytes;
};

/**
 * Run a stream that was opened from a file or folder, and write its archive to `fd`.
 *
 * An image whose files cannot be had is left out, with one of the stream's notes.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_bundle(struct tacho_stream *stream, int fd,
							 const char *name,
							 struct tacho_bundle_totals *out);

#endif
