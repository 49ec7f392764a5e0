/*
 * A process, from its fork or exec until its exit or next exec. It follows when that is, for the
 * sake of the process's life (binary/life.h), which it gets only once an image needs one.
 */
#ifndef TACHO_MACHINE_PROCESS_H
#define TACHO_MACHINE_PROCESS_H

#include "binary/life.h"

struct tacho_process {
	uint32_t threads;
	/** Forked and still running. They share its JIT code, and may write to its files. */
	uint32_t children;
	uint32_t references;
	uint64_t start_ns; /* 0: before the recording */
	struct tacho_process *parent;
	struct tacho_life *life;
	struct { /* for a recorder: see record/labeller.h */
		uint64_t due_ns, placed_ns;
		uint32_t placement_plus_1; /* passed on by fork and exec */
	} labels;
};

/** With one thread. `parent` is NULL unless it was forked. NULL without memory. */
struct tacho_process *tacho_process_new(uint64_t start_ns, struct tacho_process *parent);
void tacho_process_release(struct tacho_process *process);

/** Count so many of its threads as gone. */
void tacho_process_exit(struct tacho_process *process, uint32_t threads, uint64_t time_ns);

#endif
