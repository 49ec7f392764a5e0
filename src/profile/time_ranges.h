/* perf's --time syntax: "START,STOP ..." in seconds, or shares such as "10%/2,30%-40%".
 * START and STOP may be clock times too. */
#ifndef TACHO_PROFILE_TIME_RANGES_H
#define TACHO_PROFILE_TIME_RANGES_H

#include "profile/clock_time.h"
#include "stream/spans.h"

struct tacho_time_range {
	struct tacho_span span;
	bool includes_end;
	double from_share, to_share; /* of the recording's time; both 0 if given in seconds */
	struct tacho_clock_time from_clock, to_clock;
};

/** A vector. */
struct tacho_time_ranges {
	struct tacho_time_range *items;
	size_t count, capacity;
};

TACHO_MUST_CHECK struct tacho_error *tacho_time_ranges_parse(const char *text,
							     struct tacho_time_ranges *out);

/** Whether the text has clock times, whose colons then separate nothing. */
bool tacho_time_ranges_use_clock(const char *text);

/** Turn shares and clock times into times, given the recording's extent. */
TACHO_MUST_CHECK struct tacho_error *tacho_time_ranges_bind(struct tacho_time_ranges *ranges,
							    const struct tacho_recording *recording,
							    struct tacho_span extent);

bool tacho_time_ranges_have(const struct tacho_time_ranges *ranges, uint64_t time_ns);

/** The first piece of a span that is in a range; false if there is none. */
bool tacho_time_ranges_clip(const struct tacho_time_ranges *ranges, struct tacho_span span,
			    struct tacho_span *out);

#endif
