/* The warnings of a profile's inputs, of which there may be thousands. */
#ifndef TACHO_PROFILE_INPUT_WARNINGS_H
#define TACHO_PROFILE_INPUT_WARNINGS_H

#include "profile/profile.h"

/** Add them to the profile's own: each distinct one once, and only the first few of a kind. */
void tacho_profile_take_input_warnings(struct tacho_profile *profile);

#endif
