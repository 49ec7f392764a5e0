/* Tracepoint formats, as a recording stores them. */
#ifndef TACHO_KERNEL_TRACING_H
#define TACHO_KERNEL_TRACING_H

#include "format/recording.h"

struct tacho_tracepoint_name {
	const char *system, *name;
};

/** Set the recording's tracing data, from the tracefs at `root`. */
TACHO_MUST_CHECK struct tacho_error *tacho_tracing_describe(
	struct tacho_recording *recording, const char *root,
	const struct tacho_tracepoint_name *names, size_t count);

#endif
