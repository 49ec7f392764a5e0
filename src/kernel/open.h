/* Opening a perf event: settling for what the kernel allows, and explaining what it refuses. */
#ifndef TACHO_KERNEL_OPEN_H
#define TACHO_KERNEL_OPEN_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/diagnostics.h"

/** An event to open, in one place or many. Fallbacks change `attr` and `name` to what is opened. */
struct tacho_live_event {
	struct perf_event_attr attr;
	const char *name;
	bool most_precise;	/* try precise_ip from 3 down */
	bool or_clock;		/* without a PMU, cycles may become cpu-clock */
	bool by_default;	/* the user did not ask for it, so that fallback needs no remedy */
	uint64_t native_config; /* see struct tacho_parsed */
	/* Results: */
	bool opened;	/* somewhere; there are no more fallbacks after that */
	bool user_only; /* the kernel was left out, for lack of permission */
};

/** Where to open it. Any member may be -1, for none or any. */
struct tacho_event_scope {
	pid_t tid;
	int cpu;
	int cgroup_fd;
	int leader_fd;
};

/**
 * Open the event, close-on-exec. *out_fd is -1, with no error, if the thread has ended.
 *
 * A fallback adds a warning, and its new name lives in `names`. Optional attr bits that the kernel
 * lacks are cleared (see attr_features.h), and exclude_guest is as the PMU demands. The error is
 * TACHO_ERR_UNSUPPORTED if this machine cannot count the event, whoever asks.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_live_event_open(struct tacho_live_event *event,
							   struct tacho_event_scope scope,
							   struct tacho_arena *names,
							   struct tacho_diagnostics *diagnostics,
							   int *out_fd);

/** An event that any user may open and that counts nothing. Only those of one clock share a ring.
 */
static inline struct perf_event_attr tacho_idle_attr(clockid_t clock)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(struct perf_event_attr),
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .use_clockid = 1,
					 .clockid = clock };
}

static inline bool tacho_attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/** Whether the CPU's own counters serve this event. */
static inline bool tacho_attr_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

#endif
