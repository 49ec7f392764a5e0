/* A recording in any form, as a series of chunks of whole, uncompressed records. */
#ifndef TACHO_FORMAT_SOURCE_H
#define TACHO_FORMAT_SOURCE_H

#include "format/archive.h"
#include "format/paging.h"
#include "format/recording.h"

#define TACHO_MAX_PAYLOAD_BYTES (UINT64_C(1) << 31)
#define TACHO_COUNTED_TYPES 128

/** Records of the kernel's, or one record of the recorder's with its payload. */
struct tacho_chunk {
	const unsigned char *bytes;
	size_t size; /* 0: the end of the recording */
	struct tacho_block *block;
	uint64_t position;	/* of its first record */
	uint64_t newest_ns;	/* the latest time in it, or 0 */
	uint32_t recorder_type; /* 0 for the kernel's records */
	bool is_in_order;	/* its records all have times, and those never fall */
};

/** What has been read so far. */
struct tacho_source_totals {
	uint64_t records[TACHO_COUNTED_TYPES]; /* by type; those of unknown types are at 0 */
	uint64_t bytes_read, bytes_in_all;     /* of the input; the whole is 0 for a pipe */
};

/** Released chunks leave memory when reading ahead starts, or when there are this many bytes. */
#define TACHO_MAX_SPENT_BYTES ((size_t)12 << 20)

struct tacho_source;

/**
 * Read the header into `recording`, which must be empty; the source keeps it up to date.
 *
 * The input stays the caller's, and must outlive the source. If it is an archive, *out_archive is
 * set, even on failure, for the caller to close.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_source_open(struct tacho_input *input,
						       struct tacho_recording *recording,
						       struct tacho_diagnostics *diagnostics,
						       struct tacho_archive **out_archive,
						       struct tacho_source **out);

/**
 * A second source over the same bytes, from their start, that gives no warnings. *out is NULL if
 * they cannot be read twice, as in a pipe. `recording` must be empty. Close it before the first.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_source_reopen(const struct tacho_source *source,
							 struct tacho_recording *recording,
							 struct tacho_source **out);

/** After all its chunks have been released. */
void tacho_source_close(struct tacho_source *source);
TACHO_DEFINE_SCOPED(tacho_source, tacho_source_close)

/** Whether a file of this name holds records of a recording in directory form. */
bool tacho_source_is_part(const char *file);

/** When the recording was last written; 0 if that is unknown. */
struct timespec tacho_source_end(const struct tacho_source *source);

/**
 * Fails if a file has been truncated or overwritten. Chunks may be mapped, so ask after using them;
 * and step through them with tacho_peek_step, as their records may have changed.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_source_check_unchanged(
	const struct tacho_source *source);

/** The next chunk. Damage ends the input that it is in, with a warning. */
TACHO_MUST_CHECK struct tacho_error *tacho_source_next(struct tacho_source *source,
						       struct tacho_chunk *out);

/**
 * Read about this many bytes of the chunks to come, unless some are waiting already. It changes no
 * event or feature of the recording, so other threads may decode meanwhile.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_source_read_ahead(struct tacho_source *source,
							     size_t bytes);

/** The work that can go on beside a read ahead of this many bytes. */
struct tacho_paging tacho_source_take_paging(struct tacho_source *source, size_t read_ahead);

/** The offsets in the last chunk of its records other than samples. */
const uint32_t *tacho_source_side_band(const struct tacho_source *source, size_t *out_count);

void tacho_source_release(struct tacho_source *source, const struct tacho_chunk *chunk);

/** Whether tacho_source_next might have to wait for a writer. */
bool tacho_source_would_wait(const struct tacho_source *source);

/** Whether its rounds say anything about order: those of a directory's files do not. */
bool tacho_source_has_one_input(const struct tacho_source *source);

const struct tacho_source_totals *tacho_source_totals(const struct tacho_source *source);

#endif
