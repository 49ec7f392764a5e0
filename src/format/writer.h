/*
 * Writing perf.data, in the file form or the pipe form.
 *
 * A file is valid after every flush. Until it is finished its data begins with records that stand
 * in for the feature table; finishing moves the start of the data past them.
 */
#ifndef TACHO_FORMAT_WRITER_H
#define TACHO_FORMAT_WRITER_H

#include "base/output_file.h"
#include "format/encode.h"

#define TACHO_MAX_COMPRESSION 22

struct tacho_writer_opts {
	/** Must last. A FIFO or a device takes the pipe form, and so does `fd` if this is NULL. */
	const char *path;
	int fd;			/* stays the caller's, and must stay open */
	unsigned compression;	/* zstd's level; 0: none */
	const char *old_suffix; /* for a file that is in the way; NULL: ".old" */
};

struct tacho_writer;

/**
 * Write the start of a recording, which must outlive the writer and have all its events and ids.
 *
 * Names, groups and build-ids are written from their members, and other features as they are.
 * Build-ids may be added at any time; features that are set later go only into a finished file.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_open(const struct tacho_recording *recording,
						       const struct tacho_writer_opts *opts,
						       struct tacho_writer **out);
void tacho_writer_close(struct tacho_writer *writer);
TACHO_DEFINE_SCOPED(tacho_writer, tacho_writer_close)

/**
 * Give the file, which has mode 0600, its name; one that was there is kept, with a suffix.
 *
 * Until then, closing leaves no trace.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_install(struct tacho_writer *writer);

/** Append whole records here, with encode.h or as they are. The next flush takes them. */
struct tacho_text *tacho_writer_records(struct tacho_writer *writer);

/** If it fails, the file keeps the whole records that fitted, and the writer can only be closed. */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_flush(struct tacho_writer *writer);

/** Flush, and mark the end of a round. */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_end_round(struct tacho_writer *writer);

/** Flush, and write a file's features. Nothing can be added afterwards. */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_complete(struct tacho_writer *writer);

/** Complete it and install it, also if another recorder has taken its name meanwhile. */
TACHO_MUST_CHECK struct tacho_error *tacho_writer_finish(struct tacho_writer *writer);

/** NULL in the pipe form. */
struct tacho_draft *tacho_writer_file(struct tacho_writer *writer);

/** How many bytes it has written. */
uint64_t tacho_writer_size(const struct tacho_writer *writer);

#endif
