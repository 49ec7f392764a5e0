/* What has been put in a file. */
#ifndef TACHO_RECORD_TOTALS_H
#define TACHO_RECORD_TOTALS_H

#include "base/macros.h"

struct tacho_file_totals {
	uint64_t samples, lost, throttles;
	uint64_t lost_tracking;	    /* those of `lost` that were about threads and mappings */
	uint64_t first_ns, last_ns; /* of the samples */
};

static inline void tacho_file_totals_add(struct tacho_file_totals *totals, uint64_t time_ns)
{
	totals->first_ns = totals->samples++ ? TACHO_MIN(totals->first_ns, time_ns) : time_ns;
	totals->last_ns = TACHO_MAX(totals->last_ns, time_ns);
}

#endif
