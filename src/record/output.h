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
	uint64_t earlier_bytes;	     /* in finished files */
	TACHO_VEC(char *) finished;  /* the timestamped files that remain, oldest first */
};

void tacho_output_fini(struct tacho_output *output);

/** Start a file. It has no name until tacho_writer_install. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_begin(struct tacho_output *output);

/** Finish the file. Its path, which is NULL for a descriptor, lasts until the next is finished. */
TACHO_MUST_CHECK struct tacho_error *tacho_output_end(struct tacho_output *output,
						      const char **out_path, uint64_t *out_bytes);

#endif
