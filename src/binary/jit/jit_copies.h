/*
 * For the recorder: copying a process's perf map and jitdump to the cache.
 *
 * The next process with the pid, or the next program of this process, may overwrite them at once,
 * and the recorder may be killed. So partial copies are made while the process runs.
 */
#ifndef TACHO_BINARY_JIT_JIT_COPIES_H
#define TACHO_BINARY_JIT_JIT_COPIES_H

#include "binary/jit/jit.h"
#include "binary/life.h"

/** Start with `life` set, and the rest zero. */
struct tacho_jit_copies {
	struct tacho_life *life;
	bool is_sampled;
	uint64_t first_ns, due_ns; /* by the recording's clock, as are all times here */
	uint64_t pending_ns;	   /* when the copies were made that await confirmation; 0: none */
	struct tacho_file_prefix pending_lines;
	struct {
		uint64_t size, written_ns;
	} seen[TACHO_JIT_FILE_COUNT];
};

/** Give the life its stamp, and hold what leads to its files. Call it for each of its mappings. */
void tacho_jit_hold(struct tacho_images *images, struct tacho_life *life);

/** Make or confirm partial copies, if it is time. All records up to `settled_ns` are applied. */
TACHO_MUST_CHECK struct tacho_error *tacho_jit_copies_update(struct tacho_images *images,
							     struct tacho_jit_copies *copies,
							     uint64_t settled_ns);

/** Make the final copies. A life that goes on gets a new stamp, for the next file. */
TACHO_MUST_CHECK struct tacho_error *tacho_jit_copies_finish(struct tacho_images *images,
							     struct tacho_jit_copies *copies);

/** Whether the life has ended, and long enough ago that any successor's writes can be told. */
bool tacho_jit_copies_are_over(const struct tacho_jit_copies *copies, uint64_t settled_ns);

#endif
