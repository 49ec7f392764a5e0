/* Which of a profile's events each event of a recording adds to. */
#ifndef TACHO_PROFILE_EVENTS_H
#define TACHO_PROFILE_EVENTS_H

#include "profile/profile.h"

struct tacho_event_link {
	uint16_t event;
	uint8_t state;
};

/** A vector, by the recording's event index. */
struct tacho_event_links {
	struct tacho_event_link *items;
	size_t count, capacity;
};

/** Whether it is like cpu_atom/cycles/, which `merge_hybrid` makes cycles. */
bool tacho_event_name_has_core_kind(const char *name);

/** Link the events that `links` lacks so far, adding to the profile those that match none. */
TACHO_MUST_CHECK struct tacho_error *tacho_link_events(struct tacho_profile *profile,
						       const struct tacho_recording *recording,
						       struct tacho_event_links *links);

#endif
