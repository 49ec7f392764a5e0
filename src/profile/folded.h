/* Reading folded text into a profile. */
#ifndef TACHO_PROFILE_FOLDED_H
#define TACHO_PROFILE_FOLDED_H

#include "profile/profile.h"

/** Whether fd, a file or a pipe, holds text. It takes nothing from either. */
bool tacho_holds_text(int fd);

/** Add the rest of fd as an input. Its frames are only names, and each weight is a count too. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_read_folded(struct tacho_profile *profile,
							       int fd, const char *name);

#endif
