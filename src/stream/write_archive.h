/* Writing a recording to an archive, with the files that name its sampled code. */
#ifndef TACHO_STREAM_WRITE_ARCHIVE_H
#define TACHO_STREAM_WRITE_ARCHIVE_H

#include "stream/stream.h"

struct tacho_archive_totals {
	size_t images; /* that have files in it */
	uint64_t bytes;
};

/**
 * Run a stream that was opened from a file or directory, and write its archive to `fd`.
 *
 * An image whose files cannot be had is left out, with one of the stream's diagnostics.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_write_archive(struct tacho_stream *stream, int fd,
								const char *name,
								struct tacho_archive_totals *out);

#endif
