/*
 * What was there before recording began, from /proc, as the records that the kernel would have
 * written. They have no time, and the trailer of `event`. What cannot be read is left out.
 */
#ifndef TACHO_KERNEL_SYNTHESIZE_H
#define TACHO_KERNEL_SYNTHESIZE_H

#include <sys/types.h>

#include "format/encode.h"

/** Append an MMAP for the kernel, and one for each module. */
void tacho_synthesize_kernel(struct tacho_text *out, const struct tacho_recorded_event *event);

/** If `event` tracks cgroups, append a CGROUP for each. */
void tacho_synthesize_cgroups(struct tacho_text *out, const struct tacho_recorded_event *event);

/** Append a FORK and a COMM for each thread, and an MMAP2 for each mapping that `event` tracks. */
TACHO_MUST_CHECK struct tacho_error *tacho_synthesize_process(
	struct tacho_text *out, const struct tacho_recorded_event *event, pid_t pid);

#endif
