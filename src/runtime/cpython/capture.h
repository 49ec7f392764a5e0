/* What the recorder can do for the CPython reader at the time of a sample. */
#ifndef TACHO_RUNTIME_CPYTHON_CAPTURE_H
#define TACHO_RUNTIME_CPYTHON_CAPTURE_H

#include "runtime/cpython/layout.h"

struct tacho_python_capture {
	/** NULL without BPF; else the first argument of the functions. */
	void *context;
	/** Get ready for `watch`, which otherwise takes 10 ms the first time. */
	void (*prepare)(void *context);
	/** Take a snapshot at each sample of a process from now on, if that is possible. */
	void (*watch)(void *context, int32_t pid, const struct tacho_python_layout *layout,
		      uint64_t runtime);
	void (*forget)(void *context, int32_t pid);
	/** A sample's snapshot, or NULL. Ask in time order. It lasts until the next call. */
	const struct tacho_python_snapshot *(*find)(void *context, int32_t tid, uint64_t time_ns);
};

#endif
