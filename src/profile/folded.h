/* Reading folded text into a profile. */
#ifndef TACHO_PROFILE_FOLDED_H
#define TACHO_PROFILE_FOLDED_H

#include "profile/profile.h"

/**
 * Add folded text as an input. Its frames are only names, and each weight is a count too.
 *
 * Periods are integers, so fractions make an event's periods a power of ten larger: see `decimals`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_read_folded(struct tacho_profile *profile,
							       struct tacho_input *input);

#endif
