/*
 * A thread that starts while its process is being attached to may both inherit an event and be
 * given its own. Both then give the same records, so only those of the first one seen are kept.
 */
#ifndef TACHO_RECORD_DUPLICATES_H
#define TACHO_RECORD_DUPLICATES_H

#include "record/schema.h"

/** All zeros is empty. */
struct tacho_duplicates {
	struct tacho_table sources;
};

void tacho_duplicates_fini(struct tacho_duplicates *duplicates);

/** Whether another descriptor already covers this thread in the route's lane. False without memory.
 */
bool tacho_duplicates_check(struct tacho_duplicates *duplicates, const struct tacho_route *route,
			    int32_t tid);

#endif
