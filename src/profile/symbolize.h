/* Turning sites into a profile's frames: once for each distinct one, on the stream's workers. */
#ifndef TACHO_PROFILE_SYMBOLIZE_H
#define TACHO_PROFILE_SYMBOLIZE_H

#include "profile/aggregator.h"

/** Some sites, and where to put the id of each one's frame. */
struct tacho_site_list {
	struct tacho_site (*at)(const void *source, uint32_t index);
	const void *source;
	uint32_t count;
	uint32_t *out_frames;
};

/** The ids that the frames get depend on which sites there are, not on their order. */
TACHO_MUST_CHECK struct tacho_error *tacho_symbolize_sites(struct tacho_profile *profile,
							   struct tacho_stream *stream,
							   const struct tacho_site_list *lists,
							   size_t list_count);

#endif
