/*
 * A recording with its symbol files: a tar file, compressed with zstd or not.
 *
 *	tacho-archive		"version 1", and "ended SECONDS.NANOSECONDS"
 *	perf.data		or perf.data/data and perf.data/data.N
 *	images/ID.SUFFIX	see binary/locate/symbol_files.h
 *
 * Members are unpacked into files without names, so that no name in an archive can lead a write
 * anywhere, and nothing is left behind.
 */
#ifndef TACHO_FORMAT_ARCHIVE_H
#define TACHO_FORMAT_ARCHIVE_H

#include <time.h>

#include "format/input.h"
#include "format/tar.h"

#define TACHO_ARCHIVE_VERSION 1
#define TACHO_ARCHIVE_MANIFEST "tacho-archive"
#define TACHO_ARCHIVE_RECORDING "perf.data"
#define TACHO_ARCHIVE_IMAGES "images/"

struct tacho_archive;

/** Whether a tar file that starts with this block was made by 'tacho archive'. */
bool tacho_archive_is_likely(const unsigned char start[TACHO_TAR_BLOCK]);

/** Unpack an input whose format is TACHO_INPUT_ARCHIVE. */
TACHO_MUST_CHECK struct tacho_error *tacho_archive_open(struct tacho_input *input,
							struct tacho_archive **out);
void tacho_archive_close(struct tacho_archive *archive);
TACHO_DEFINE_SCOPED(tacho_archive, tacho_archive_close)

/** The recording, or the header of one in directory form. The descriptor stays the archive's. */
int tacho_archive_recording(const struct tacho_archive *archive);

/** When the recording ended. */
struct timespec tacho_archive_end(const struct tacho_archive *archive);

/** The name of each other member; NULL past the last. */
const char *tacho_archive_member(const struct tacho_archive *archive, size_t index);

/** A copy of one of those, for the caller to close. Any thread may ask. */
TACHO_MUST_CHECK struct tacho_error *tacho_archive_extract(const struct tacho_archive *archive,
							   const char *member, int *out_fd);

struct tacho_archive_writer;

/** Start an archive on a descriptor that stays the caller's. `name`, for messages, must last. */
TACHO_MUST_CHECK struct tacho_error *tacho_archive_writer_new(int fd, const char *name,
							      struct timespec end,
							      struct tacho_archive_writer **out);
void tacho_archive_writer_free(struct tacho_archive_writer *writer);
TACHO_DEFINE_SCOPED(tacho_archive_writer, tacho_archive_writer_free)

/** Add a member, unless there is one of that name. */
TACHO_MUST_CHECK struct tacho_error *tacho_archive_writer_add(struct tacho_archive_writer *writer,
							      const char *member, const void *bytes,
							      size_t size);

/** Write the end, and say how large the whole is. */
TACHO_MUST_CHECK struct tacho_error *tacho_archive_writer_finish(
	struct tacho_archive_writer *writer, uint64_t *out_bytes);

#endif
