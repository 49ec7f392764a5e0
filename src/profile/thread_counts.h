/* What each thread had counted when it ended, from the READ records of `record -s`. */
#ifndef TACHO_PROFILE_THREAD_COUNTS_H
#define TACHO_PROFILE_THREAD_COUNTS_H

#include <tacho/records.h>

#include "format/recording.h"

struct tacho_counted_thread {
	uint64_t input;
	int32_t pid, tid;
};

/** All zeros is empty. Threads and events are in the order in which they came. */
struct tacho_thread_counts {
	struct tacho_table threads;	/* of struct tacho_counted_thread */
	TACHO_VEC(const char *) events; /* their names, which are the recordings' */
	struct tacho_table values;
};

void tacho_thread_counts_fini(struct tacho_thread_counts *counts);

TACHO_MUST_CHECK struct tacho_error *tacho_thread_counts_add(
	struct tacho_thread_counts *counts, size_t input, const struct tacho_recording *recording,
	const struct tacho_read *read);

uint64_t tacho_thread_counts_value(const struct tacho_thread_counts *counts, uint32_t thread,
				   uint32_t event);

#endif
