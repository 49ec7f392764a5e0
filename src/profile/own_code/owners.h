/* Which of a profile's frames are the user's own code. */
#ifndef TACHO_PROFILE_OWN_CODE_OWNERS_H
#define TACHO_PROFILE_OWN_CODE_OWNERS_H

#include "profile/profile.h"

/**
 * Give a verdict for each frame, in an array that the caller frees. It goes by the profile's
 * own_pattern, if it has one. The profile should have inlined frames and lines.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_find_own(const struct tacho_profile *profile,
							    bool **out);

#endif
