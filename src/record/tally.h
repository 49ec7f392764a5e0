/* What has been put in a file. */
#ifndef TACHO_RECORD_TALLY_H
#define TACHO_RECORD_TALLY_H

#include "base/macros.h"

struct tacho_file_tally {
	uint64_t samples, lost, throttles;
	uint64_t first_ns, last_ns; /* of the samples */
};

static inline void tacho_tally_sample(struct tacho_file_tally *tally, uint64_t time_ns)
{
	tally->first_ns = tally->samples++ ? TACHO_MIN(tally->first_ns, time_ns) : time_ns;
	tally->last_ns = TACHO_MAX(tally->last_ns, time_ns);
}

#endif
