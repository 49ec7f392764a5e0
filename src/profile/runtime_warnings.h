/* Warning of a language's frames that a profile lacks. */
#ifndef TACHO_PROFILE_RUNTIME_WARNINGS_H
#define TACHO_PROFILE_RUNTIME_WARNINGS_H

#include "profile/profile.h"

void tacho_profile_diagnose_runtimes(struct tacho_profile *profile);

#endif
