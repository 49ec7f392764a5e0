/* Putting a counter's entries in order for the merge. Each counter can do this on its own. */
#ifndef TACHO_PROFILE_LINEUP_H
#define TACHO_PROFILE_LINEUP_H

#include "profile/naming.h"

/** Indexes of entries. With tallies in this order, all later passes read memory in order. */
struct tacho_lineup {
	uint32_t *items;
	size_t count, capacity;
};

/**
 * List the entries by their frames, which `named` has, if they were asked for.
 *
 * One that would make the same tally as the one before it may be added to that, and left out.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_line_up(struct tacho_counter *counter,
						   const struct tacho_site_list *named,
						   size_t frame_count, struct tacho_lineup *out);

#endif
