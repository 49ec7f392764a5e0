/* For the stack filter: what becomes of each of a profile's frames. */
#ifndef TACHO_PROFILE_FRAME_FILTER_H
#define TACHO_PROFILE_FRAME_FILTER_H

#include "profile/profile.h"

/** A frame that is not inlined has the fate of all those at its address. */
struct tacho_frame_fate {
	uint32_t first,
		count; /* in `kept`: the frames that take their place, the innermost first */
	uint32_t self; /* the one of those that gets the cost of a sample there */
	bool is_used, focused, ignored;
};

/** All zeros is empty. */
struct tacho_frame_fates {
	struct tacho_frame_fate *of; /* by frame, for those that the entries use */
	TACHO_VEC(uint32_t) kept;
	bool has_focus;
};

void tacho_frame_fates_fini(struct tacho_frame_fates *fates);

/** This adds frames to the profile, and warns of each pattern that matches none. */
TACHO_MUST_CHECK struct tacho_error *tacho_filter_frames(struct tacho_profile *profile,
							 struct tacho_diagnostics *diagnostics,
							 struct tacho_frame_fates *out);

#endif
