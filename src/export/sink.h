/* Where an export goes: a file or standard output, perhaps through gzip. */
#ifndef TACHO_EXPORT_SINK_H
#define TACHO_EXPORT_SINK_H

#include "base/output_file.h"
#include "profile/profile.h"

/** Append to `text`. All zeros is none. */
struct tacho_sink {
	struct tacho_text text;
	struct tacho_draft draft;
	struct gzFile_s *gzip;
	const char *name;
	int fd;
};

/** The file is as private as the source's inputs, and never takes the place of a recording. */
TACHO_MUST_CHECK struct tacho_error *tacho_sink_init(struct tacho_sink *sink,
						     const struct tacho_profile *source,
						     const char *path, bool gzip);
/** The same, for what is not made from a profile. */
TACHO_MUST_CHECK struct tacho_error *tacho_sink_open(struct tacho_sink *sink, const char *path,
						     bool is_private, bool gzip);
/** Removes the file unless it was committed. */
void tacho_sink_fini(struct tacho_sink *sink);

/** For text from a private file that is not one of the inputs. */
TACHO_MUST_CHECK struct tacho_error *tacho_sink_make_private(struct tacho_sink *sink);

TACHO_MUST_CHECK struct tacho_error *tacho_sink_flush(struct tacho_sink *sink);

/** Flush once the text is large; for loops that write much. */
TACHO_MUST_CHECK static inline struct tacho_error *tacho_sink_drain(struct tacho_sink *sink)
{
	return sink->text.length >= 256 * 1024 ? tacho_sink_flush(sink) : NULL;
}

TACHO_MUST_CHECK struct tacho_error *tacho_sink_commit(struct tacho_sink *sink);

#endif
