/* Where a recording goes: one file, a series of files, or a pipe. */
#ifndef TACHO_RECORD_OUTPUT_H
#define TACHO_RECORD_OUTPUT_H

#include "base/vec.h"
#include "format/writer.h"

struct tacho_output_opts {
	struct tacho_writer_opts writer;
	bool timestamped;   /* a finished file becomes PATH.YYYYMMDDHHMMSSCC */
	unsigned max_files; /* of those, remove all but the newest so many; 0: none */
};

/** Set `opts` and `recording`, and leave the rest zero. */
struct tacho_output {
	struct tacho_output_opts opts;
	struct tacho_recording *recording;
	struct tacho_writer *writer; /* NULL between files */
	struct tacho_writer *ended;
	uint64_t earlier_bytes;	    /* in finished files */
	TACHO_VEC(char *) finished; /* the timestamped files that remain, oldest first */
};

void tacho_output_fini(struct tacho_output *output);

/** Start a file. It has no name until tacho_writer_install. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_begin(struct tacho_output *output);

struct tacho_finished_file {
	const char *path; /* NULL for a descriptor */
	int fd;		  /* for reading it back, whatever has its name by then; -1 for a pipe */
	uint64_t bytes;
};

/** Finish the file. The result lasts until tacho_output_close_ended. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_end(struct tacho_output *output,
						      struct tacho_finished_file *out);
void tacho_output_close_ended(struct tacho_output *output);

#endif
