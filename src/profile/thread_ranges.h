/* A selection of time, such as the critical path: a set of time ranges for each thread. */
#ifndef TACHO_PROFILE_THREAD_RANGES_H
#define TACHO_PROFILE_THREAD_RANGES_H

#include "base/table.h"
#include "stream/spans.h"

struct tacho_ranges_of_thread {
	int64_t tid;
	TACHO_VEC(struct tacho_span) spans; /* once sorted, none touches the next */
};

/** Start it with TACHO_THREAD_RANGES, add to it, and sort it. Then any thread may ask. */
struct tacho_thread_ranges {
	struct tacho_table threads;
};

#define TACHO_THREAD_RANGES                                                                        \
	((struct tacho_thread_ranges){ TACHO_TABLE(int64_t, struct tacho_ranges_of_thread) })

/** Leaves it empty. */
void tacho_thread_ranges_fini(struct tacho_thread_ranges *ranges);

/** In any order, and they may overlap. False without memory. */
TACHO_MUST_CHECK bool tacho_thread_ranges_add(struct tacho_thread_ranges *ranges, int32_t tid,
					      struct tacho_span span);

void tacho_thread_ranges_sort(struct tacho_thread_ranges *ranges);

/** Keep only the time that `other` has too. False without memory. */
TACHO_MUST_CHECK bool tacho_thread_ranges_intersect(struct tacho_thread_ranges *ranges,
						    const struct tacho_thread_ranges *other);

/** Of all threads together. */
uint64_t tacho_thread_ranges_length(const struct tacho_thread_ranges *ranges);

bool tacho_thread_ranges_have(const struct tacho_thread_ranges *ranges, int32_t tid,
			      uint64_t time_ns);

/** The first piece of a span that is in a range of this thread; false if there is none. */
bool tacho_thread_ranges_clip(const struct tacho_thread_ranges *ranges, int32_t tid,
			      struct tacho_span span, struct tacho_span *out);

#endif
