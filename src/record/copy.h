/* What repair and inject share: writing a recording that is being read. */
#ifndef TACHO_RECORD_COPY_H
#define TACHO_RECORD_COPY_H

#include "format/source.h"
#include "format/writer.h"

#define TACHO_COPY_FLUSH_BYTES ((size_t)1024 * 1024)

/** As tacho_writer_open, less the features that hold only for the input, which is called `name`. */
TACHO_MUST_CHECK struct tacho_error *tacho_copy_open(struct tacho_recording *recording,
						     const char *name,
						     const struct tacho_writer_opts *opts,
						     struct tacho_writer **out);

/** Whether records of this type are copied. The writer describes the recording in its own way. */
bool tacho_copy_keeps(const struct tacho_source *source, uint32_t type);

/** At the end: fails if the recording has more events than the writer was opened with. */
TACHO_MUST_CHECK struct tacho_error *tacho_copy_check_events(
	const struct tacho_recording *recording, const char *name, size_t written);

/** As tacho_writer_finish. A file gets the modification time of its source. */
TACHO_MUST_CHECK struct tacho_error *tacho_copy_finish(struct tacho_writer *writer,
						       const struct tacho_source *source);

#endif
