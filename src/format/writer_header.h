/* For writer.c: the parts of perf.data that describe the recording. */
#ifndef TACHO_FORMAT_WRITER_HEADER_H
#define TACHO_FORMAT_WRITER_HEADER_H

#include "format/writer.h"

/** The most that one compressed record unpacks to. Packed, it always fits in a record. */
#define TACHO_CHUNK_BYTES ((size_t)60 * 1024)

/** Append the header with its events: in the file form, all that comes before the data. */
TACHO_MUST_CHECK struct tacho_error *tacho_write_events(struct tacho_text *out,
							const struct tacho_recording *recording,
							const struct tacho_writer_opts *opts,
							struct tacho_file_header *out_header);

/** Append the features, other than build-ids, as records. */
void tacho_write_feature_records(struct tacho_text *out, const struct tacho_recording *recording,
				 const struct tacho_writer_opts *opts);

/** Append the feature table that follows the header's data, and set the header's bits. */
void tacho_write_feature_table(struct tacho_text *out, const struct tacho_recording *recording,
			       const struct tacho_writer_opts *opts,
			       struct tacho_file_header *header);

#endif
