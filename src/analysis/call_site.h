/* Where a stack leaves the program's own code for a library or the kernel. */
#ifndef TACHO_ANALYSIS_CALL_SITE_H
#define TACHO_ANALYSIS_CALL_SITE_H

#include "profile/profile.h"

/** Frames; 0 for none. */
struct tacho_call_site {
	uint32_t caller; /* the program's innermost function */
	uint32_t callee; /* the library function that it calls */
	bool is_deep;	 /* the stack goes on from that library into another */
	bool locks;	 /* by the names from there on, it is taking a lock */
	bool joins;	 /* or waiting for a thread's end */
};

/** `frames` has the leaf first. */
struct tacho_call_site tacho_call_site_of(const struct tacho_profile *profile,
					  const uint32_t *frames, size_t depth);

#endif
