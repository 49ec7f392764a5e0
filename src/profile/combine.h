/* Adding the workers' tables together, in pairs, so that what follows does not grow with them. */
#ifndef TACHO_PROFILE_COMBINE_H
#define TACHO_PROFILE_COMBINE_H

#include "profile/aggregator.h"

/**
 * Flush them, and seal their timelines. Unless they hold slots, marks, timed samples or spans,
 * leave all in the first.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_aggregators_combine(
	struct tacho_aggregator *const *aggregators, unsigned count, struct tacho_pool *pool);

#endif
