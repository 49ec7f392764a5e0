/* perf's --time syntax: "START,STOP ..." in seconds, or shares such as "10%/2,30%-40%". */
#ifndef TACHO_PROFILE_TIME_RANGES_H
#define TACHO_PROFILE_TIME_RANGES_H

#include "format/recording.h"

struct tacho_time_range {
	uint64_t first_ns, last_ns;  /* both included */
	double from_share, to_share; /* of the recording's time; both 0 if given in seconds */
};

/** A vector. */
struct tacho_time_ranges {
	struct tacho_time_range *items;
	size_t count, capacity;
};

TACHO_MUST_CHECK struct tacho_error *tacho_time_ranges_parse(const char *text,
							     struct tacho_time_ranges *out);

/** Turn shares into this recording's times. */
TACHO_MUST_CHECK struct tacho_error *tacho_time_ranges_bind(
	struct tacho_time_ranges *ranges, const struct tacho_recording *recording);

bool tacho_time_ranges_have(const struct tacho_time_ranges *ranges, uint64_t time_ns);

#endif
