/* Where a recording goes: one file, a series of files, a pipe, or memory until a snapshot. */
#ifndef TACHO_RECORD_OUTPUT_H
#define TACHO_RECORD_OUTPUT_H

#include "base/vec.h"
#include "record/flight_buffer.h"

struct tacho_output_opts {
	struct tacho_writer_opts writer;
	bool timestamped;   /* a finished file becomes PATH.YYYYMMDDHHMMSSCC */
	unsigned max_files; /* of those, remove all but the newest so many; 0: none */
	void (*remove)(void *context,
		       const char *path); /* does that in its own time; may be NULL */
	void *context;
	struct tacho_flight_buffer_opts last; /* files are snapshots of this much */
	bool no_file;			      /* only the copy is wanted */
	bool has_copy;
	int copy_fd; /* a pipe that gets all that profiles need too, as one recording */
};

/** Set `opts` and `recording`, and leave the rest zero. */
struct tacho_output {
	struct tacho_output_opts opts;
	struct tacho_recording *recording;
	struct tacho_writer *writer; /* NULL between files */
	struct tacho_writer *ended, *copy;
	struct tacho_flight_buffer window;
	struct tacho_text records;  /* while there is no writer */
	uint64_t earlier_bytes;	    /* in finished files */
	TACHO_VEC(char *) finished; /* the timestamped files that remain, oldest first */
};

void tacho_output_fini(struct tacho_output *output);

static inline bool tacho_output_has_window(const struct tacho_output_opts *opts)
{
	return opts->last.ns || opts->last.bytes;
}

/** Start the copy, and the first file; or check that a snapshot could be written. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_open(struct tacho_output *output);

/** Append whole records here, for the next flush. */
struct tacho_text *tacho_output_records(struct tacho_output *output);

/** Pass them on. They reach up to `end`, and the time is by their clock. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_flush(struct tacho_output *output,
							bool ends_round, tacho_moment end,
							uint64_t now_ns);

/** Of the present file; 0 if there is none. */
uint64_t tacho_output_size(const struct tacho_output *output);

/** Start a file. It has no name until tacho_writer_install. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_begin(struct tacho_output *output);

struct tacho_finished_file {
	const char *path; /* NULL for a descriptor */
	int fd;		  /* for reading it back, whatever has its name by then; -1 for a pipe */
	uint64_t bytes;
};

/** Finish the file. The result lasts until tacho_output_close_ended. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_end(struct tacho_output *output, bool timestamped,
						      struct tacho_finished_file *out);
void tacho_output_close_ended(struct tacho_output *output);

#endif
