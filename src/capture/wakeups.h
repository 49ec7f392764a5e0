/* The tracepoint sched:sched_waking, which fires where one thread or an interrupt wakes another. */
#ifndef TACHO_CAPTURE_WAKEUPS_H
#define TACHO_CAPTURE_WAKEUPS_H

#include <tacho/stream.h>

#include "base/error.h"

/** A filter that leaves out hardware interrupts, whose stacks are not the waker's. */
#define TACHO_WAKEUP_NOT_HARD_INTERRUPT "!(common_flags & 72)"

struct tacho_wakeup_format {
	uint64_t id; /* 0: wake-ups cannot be recorded */
	uint32_t woken_offset;
};

struct tacho_catalog;

/** An error says why this user cannot record them. */
TACHO_MUST_CHECK struct tacho_error *tacho_wakeup_format_find(struct tacho_catalog *catalog,
							      struct tacho_wakeup_format *out);

/** Its thread ids are those of the first pid namespace. */
struct tacho_wakeup {
	int32_t woken_tid, running_tid;
	bool in_hard_interrupt, in_soft_interrupt;
};

bool tacho_wakeup_of(const struct tacho_wakeup_format *format, const struct tacho_sample *sample,
		     struct tacho_wakeup *out);

#endif
