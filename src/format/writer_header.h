/* For writer.c: the parts of perf.data that describe the recording. */
#ifndef TACHO_FORMAT_WRITER_HEADER_H
#define TACHO_FORMAT_WRITER_HEADER_H

#include "format/encode.h"

/** The most that one compressed record unpacks to. Packed, it always fits in a record. */
#define TACHO_CHUNK_BYTES ((size_t)60 * 1024)

struct tacho_compression_totals {
	unsigned level;			    /* zstd's; 0: none */
	uint64_t plain_bytes, packed_bytes; /* so far */
};

/* These append the header and the events. In a file, the header is a stand-in for the result. */
TACHO_MUST_CHECK struct tacho_error *tacho_write_pipe_events(
	struct tacho_text *out, const struct tacho_recording *recording);
struct tacho_file_header tacho_write_file_events(struct tacho_text *out,
						 const struct tacho_recording *recording);

/** Append the formats of tracepoints, if there are any. Returns where in `out` they are. */
struct tacho_section tacho_write_tracing_record(struct tacho_text *out,
						const struct tacho_recording *recording);

/** Append the other features, but for build-ids, as records. */
void tacho_write_feature_records(struct tacho_text *out, const struct tacho_recording *recording,
				 const struct tacho_compression_totals *compression);

/** Append the feature table that follows the header's data, and set the header's bits. */
void tacho_write_feature_table(struct tacho_text *out, const struct tacho_recording *recording,
			       const struct tacho_compression_totals *compression,
			       struct tacho_file_header *header);

#endif
