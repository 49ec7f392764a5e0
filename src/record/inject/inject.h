/* Copying a recording, and adding what other readers need: build-ids, and files for JIT code. */
#ifndef TACHO_RECORD_INJECT_INJECT_H
#define TACHO_RECORD_INJECT_INJECT_H

#include "stream/stream.h"

struct tacho_inject_opts {
	const char *output; /* NULL: standard output, in the pipe form */
	bool sampled_ids;   /* the build-ids of the images that have samples */
	bool all_ids;	    /* of all that were mapped */
	bool mmap_ids;	    /* the same, in each mapping as well as in the table */
	bool jit; /* see jitted.h. A jitdump is read once, so its writer must have ended */
};

struct tacho_inject_totals {
	uint64_t samples;
	size_t build_ids, jit_functions;
};

/** Run the stream. A file appears whole or not at all, and its images are copied to the cache. */
TACHO_MUST_CHECK struct tacho_error *tacho_inject(struct tacho_stream *stream,
						  const struct tacho_inject_opts *opts,
						  struct tacho_inject_totals *out);

#endif
