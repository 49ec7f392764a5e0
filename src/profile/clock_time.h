/* Times as a clock on the wall shows them. */
#ifndef TACHO_PROFILE_CLOCK_TIME_H
#define TACHO_PROFILE_CLOCK_TIME_H

#include <time.h>

#include "base/text.h"

/** All zeros is none. */
struct tacho_clock_time {
	bool is_set, has_date, has_zone; /* without a zone, it is local */
	struct tm fields;
	uint32_t nanoseconds;
	int zone_s; /* east of UTC */
};

/** Whether text starts with a time of day or a date, as opposed to a number. */
bool tacho_clock_time_follows(const char *text);

/** Take [YYYY-MM-DD(T| )]HH:MM[:SS[.FRACTION]][Z|(+|-)HH[:]MM], or a date alone. */
bool tacho_clock_time_take(const char **at, struct tacho_clock_time *out);

/** In nanoseconds since 1970. Without a date, it is so many `days` after the day of `near_ns`. */
uint64_t tacho_clock_time_resolve(const struct tacho_clock_time *time, uint64_t near_ns, int days);

/** Append nanoseconds since 1970 in RFC 3339, to the millisecond, in UTC. */
void tacho_text_clock_time(struct tacho_text *out, uint64_t unix_ns);

#endif
