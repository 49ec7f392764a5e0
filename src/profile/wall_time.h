/* When a profile's samples were taken, by the wall clock. */
#ifndef TACHO_PROFILE_WALL_TIME_H
#define TACHO_PROFILE_WALL_TIME_H

#include "profile/profile.h"

/** One of an input's times, in nanoseconds since 1970; 0 if either is unknown. */
uint64_t tacho_input_unix_ns(const struct tacho_profile_input *input, uint64_t time_ns);

/**
 * In the same unit, the stretch that the inputs and --time cover; all zeros if that is unknown. It
 * is empty for a pipe or an unfinished file, which say only when they began.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_wall_span(const struct tacho_profile *profile,
							     struct tacho_span *out);

#endif
