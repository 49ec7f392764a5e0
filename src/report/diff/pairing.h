/* Giving one name to what a profile's inputs call differently, so that their rows meet. */
#ifndef TACHO_REPORT_DIFF_PAIRING_H
#define TACHO_REPORT_DIFF_PAIRING_H

#include "profile/profile.h"

struct tacho_pairing {
	uint32_t input;
	const char *name, *baseline_name; /* they last as long as the profile */
};

/** A vector. */
struct tacho_pairings {
	struct tacho_pairing *items;
	size_t count, capacity;
};

/**
 * After the last input, and with TACHO_NEED_IMAGE. A renamed main program, with its threads, and
 * libraries of another version take the names that they have in the first input, and are appended
 * to `out`. All JIT code, which is named after its process, becomes "[JIT]". A runtime's
 * functions are told apart only by their names and those of their files.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_pair_inputs(struct tacho_profile *profile,
							       struct tacho_pairings *out);

#endif
