/* This machine, as a recording's header describes it. */
#ifndef TACHO_KERNEL_HOST_H
#define TACHO_KERNEL_HOST_H

#include <time.h>

#include "format/recording.h"

/** Set the features for the machine, tacho's version, and a command line that ends with NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_host_describe(struct tacho_recording *recording,
							 char *const *command_line);

/** Set the features that relate the samples' clock to the time of day. */
TACHO_MUST_CHECK struct tacho_error *tacho_host_describe_clock(struct tacho_recording *recording,
							       clockid_t clock);

#endif
