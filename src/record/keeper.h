/* Seeing to it that sampled images keep their names: in the file's table, and in the cache. */
#ifndef TACHO_RECORD_KEEPER_H
#define TACHO_RECORD_KEEPER_H

#include "binary/image.h"
#include "format/recording.h"

struct tacho_keeper_opts {
	bool no_table; /* nor any copies, which are found by it */
	bool no_copies;
	bool unsampled; /* keep every image that is mapped */
};

/** It copies on a thread of its own. Its functions are for one other. */
struct tacho_keeper;

/** NULL without memory. Build-ids go to `recording`, and failures to copy to `notes`. */
struct tacho_keeper *tacho_keeper_new(const struct tacho_keeper_opts *opts,
				      struct tacho_recording *recording, struct tacho_notes *notes);
/** Waits for the copies. */
void tacho_keeper_free(struct tacho_keeper *keeper);

/** Keep an image. It is cheap to ask again. */
TACHO_MUST_CHECK struct tacho_error *tacho_keeper_add(struct tacho_keeper *keeper,
						      const struct tacho_image *image);

/** Keep the names of the kernel, and of JIT code as they are now, just before a file is finished.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_keeper_add_last(struct tacho_keeper *keeper);

#endif
