/* Trying out another library's code on untrusted input, where it cannot take this process down. */
#ifndef TACHO_BASE_TRIAL_H
#define TACHO_BASE_TRIAL_H

#include "base/error.h"

/**
 * Call `attempt` in a forked child, which has a quarter of a second of CPU time and no standard
 * error. *out_passed is whether it returned true. It must not wait for any other thread.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_trial(bool (*attempt)(void *context), void *context,
						 bool *out_passed);

#endif
