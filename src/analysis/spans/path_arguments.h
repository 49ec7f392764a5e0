/* The paths that a system call was given, as they were at the instant of the call. */
#ifndef TACHO_ANALYSIS_SPANS_PATH_ARGUMENTS_H
#define TACHO_ANALYSIS_SPANS_PATH_ARGUMENTS_H

#include "analysis/spans/stage.h"

/**
 * One argument in a sample of syscalls:sys_enter_NAME: its address, and the string there, without
 * its NUL. `data` is NULL if the sample does not hold it. It lasts as long as the sample.
 *
 * Newer kernels store the string, and end a long one with "...". Else it may be in the sample's
 * copy of the stack, or be a constant of one of the process's files.
 */
struct tacho_bytes tacho_path_argument(const struct tacho_span_sample *sample, size_t index,
				       uint64_t *out_address);

#endif
