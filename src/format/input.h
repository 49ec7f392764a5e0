/*
 * An input file, pipe or directory: recognised by its magic number, and read decompressed.
 *
 * Every reader opens its input here, and nothing else decides what format a file has.
 */
#ifndef TACHO_FORMAT_INPUT_H
#define TACHO_FORMAT_INPUT_H

#include "base/diagnostics.h"
#include "base/file_stamp.h"

#define TACHO_MAX_UNPACKED_BYTES (UINT64_C(256) << 30)

enum tacho_input_format {
	TACHO_INPUT_RECORDING, /* perf.data; also a directory, and an empty file */
	TACHO_INPUT_ARCHIVE,   /* any tar file */
	TACHO_INPUT_FOREIGN,   /* a known format that tacho does not read */
	TACHO_INPUT_TEXT,      /* whatever is left */
};

struct tacho_input {
	char *name;
	enum tacho_input_format format;
	struct stat status; /* of what was opened */
	bool by_path;	    /* and not a descriptor of the caller's */
	int fd;
	bool is_plain_file; /* fd is a regular file, and not compressed */
	uint64_t size;	    /* of a plain file, when it was opened */
	bool is_copy;	    /* fd is a temporary file, which nobody else can change */
	bool truncated;	    /* its compressed data has ended too early */
	bool failed;	    /* a read has failed */

	bool owns_fd;

	/* Private. */
	const struct tacho_foreign_format *foreign;
	struct tacho_file_stamp stamp;
	uint64_t offset;
	struct tacho_input_layer *top;
};

/** "-" is standard input. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_open(const char *path, struct tacho_input **out);

/** The descriptor stays the caller's, and must stay open. A file is read from its start. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_open_fd(int fd, const char *name,
							 struct tacho_input **out);

/** A regular file of bare records, which has no magic number. Takes fd, even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_open_raw(int fd, const char *name,
							  struct tacho_input **out);

void tacho_input_close(struct tacho_input *input);
TACHO_DEFINE_SCOPED(tacho_input, tacho_input_close)

/** Up to `size` bytes; 0 at the end. Damaged compressed data is an error. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_read(struct tacho_input *input, void *buffer,
						      size_t size, size_t *out_size);

/** The next `size` bytes, at most 4096, without consuming them. Fewer only at the end. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_peek(struct tacho_input *input, size_t size,
						      const unsigned char **out, size_t *out_size);

/** The same as tacho_input_read, from anywhere in a plain file, and without moving in it. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_read_at(const struct tacho_input *input,
							 uint64_t offset, void *buffer, size_t size,
							 size_t *out_size);

/** Whether the next read might have to wait for a writer. */
bool tacho_input_would_wait(const struct tacho_input *input);

/** Before any read: make it a plain file, by copying it to a temporary one if it is not. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_spool(struct tacho_input *input);

/** Fails if the file has been truncated or overwritten since it was opened. It may have grown. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_check_unchanged(const struct tacho_input *input,
								 bool still_written);

/** Takes the error, or NULL, of reading a complete file. A change to the file is the better one. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_outcome(const struct tacho_input *input,
							 struct tacho_error *err);

/** Add a warning if `truncated` is set. */
void tacho_input_warn_truncated(const struct tacho_input *input,
				struct tacho_diagnostics *diagnostics);

/** Fails, saying what it is instead, unless it is a recording or an archive. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_require_recording(struct tacho_input *input);

/** A recording names files to read, so one that belongs to another user needs `force`. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_check_owner(const struct tacho_input *input,
							     bool force);

/** Fails if a result that is written to this path would destroy a recording or a program. */
TACHO_MUST_CHECK struct tacho_error *tacho_input_protect(const char *path, bool replaces_archive);

/** Whether every user may read it, so that what is made from it need not be private. */
bool tacho_input_is_public(const struct tacho_input *input);

#endif
