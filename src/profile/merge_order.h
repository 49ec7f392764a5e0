/* Putting a aggregator's entries in order for the merge. Each aggregator can do this on its own. */
#ifndef TACHO_PROFILE_MERGE_ORDER_H
#define TACHO_PROFILE_MERGE_ORDER_H

#include "profile/symbolize.h"

/** Indexes of entries. With entries in this order, all later passes read memory in order. */
struct tacho_merge_order {
	uint32_t *items;
	size_t count, capacity;
};

/**
 * List the entries by their frames, which `named` has, if they were asked for.
 *
 * One that would make the same entry as the one before it may be added to that, and left out.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_order_for_merge(struct tacho_aggregator *aggregator,
							   const struct tacho_site_list *named,
							   size_t frame_count,
							   struct tacho_merge_order *out);

#endif
