/* Seeing to it that sampled images keep their names: in the file's table, and in the cache. */
#ifndef TACHO_RECORD_CACHE_WRITER_H
#define TACHO_RECORD_CACHE_WRITER_H

#include "binary/image.h"
#include "format/recording.h"

struct tacho_cache_writer_opts {
	bool no_table; /* nor any copies, which are found by it */
	bool no_copies;
	bool unsampled; /* keep every image that is mapped */
};

/** It copies on a thread of its own. Its functions are for one other. */
struct tacho_cache_writer;

/** NULL without memory. Build-ids go to `recording`, and failures to copy to `diagnostics`. */
struct tacho_cache_writer *tacho_cache_writer_new(const struct tacho_cache_writer_opts *opts,
						  struct tacho_recording *recording,
						  struct tacho_diagnostics *diagnostics);
/** Waits for the copies. */
void tacho_cache_writer_free(struct tacho_cache_writer *cache_writer);

/** Keep an image. It is cheap to ask again. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_add(struct tacho_cache_writer *cache_writer,
							    const struct tacho_image *image);

/** Keep the names of the kernel, and of JIT code as they are now, just before a file is finished.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_add_last(
	struct tacho_cache_writer *cache_writer);

#endif
