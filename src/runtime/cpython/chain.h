/* Reading a thread's frames from outside, while it runs on. */
#ifndef TACHO_RUNTIME_CPYTHON_CHAIN_H
#define TACHO_RUNTIME_CPYTHON_CHAIN_H

#include "runtime/cpython/objects.h"

/** A vector, the innermost first. */
struct tacho_python_frames {
	struct tacho_python_frame *items;
	size_t count, capacity;
};

struct tacho_python_chains {
	const struct tacho_python *python;
	bool in_namespace; /* the process knows its threads by other ids */
	struct tacho_table threads;
	struct tacho_python_frames frames, second;
	uint64_t call_sites[64]; /* a cache of positions that were found to be at a call */
	bool complete;		 /* the last of `frames` has no caller */
	bool moving;		 /* the first was not at rest */
	bool is_cut;		 /* it had callees, which changed */
};

void tacho_python_chains_init(struct tacho_python_chains *chains,
			      const struct tacho_python *python);
void tacho_python_chains_fini(struct tacho_python_chains *chains);

/**
 * Set `frames` to those that a thread has now, without any innermost ones that change meanwhile.
 * There are none if it is not in Python code, or has exited.
 */
void tacho_python_chains_read(struct tacho_python_chains *chains, int32_t tid);

/** The same, for what may be a frame's address and its callers. There are none if it is not. */
void tacho_python_chains_read_from(struct tacho_python_chains *chains, uint64_t frame);

#endif
