/* Counting events around a region of your own program. */
#ifndef TACHO_COUNT_H
#define TACHO_COUNT_H

#include <tacho/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Counters for the thread that opened them. Sets share nothing, so each thread may have its own.
 *
 * Any thread may use a set, but one at a time.
 */
struct tacho_counter_set;

struct tacho_counter_set_opts {
	size_t size;		       /* sizeof, as the caller compiled it */
	struct tacho_catalog *catalog; /* needed only during the call; NULL: the default one */
	uint64_t flags;		       /* TACHO_COUNTER_SET_* */
};

enum {
	/** Also count the threads and processes that this thread starts from now on. */
	TACHO_COUNTER_SET_INHERIT = 1 << 0,
	/** Always read by system call: some hypervisors make rdpmc slower than that. */
	TACHO_COUNTER_SET_NO_USER_READS = 1 << 1,
};

/** One event's count, since the set was opened or reset. */
struct tacho_count {
	uint64_t value;	     /* `raw`, scaled up to all of `enabled_ns` */
	uint64_t raw;	     /* what the counter saw */
	uint64_t enabled_ns; /* how long the thread ran while the set was started */
	uint64_t running_ns; /* for how much of that it was counted; if 0, `value` says nothing */
};

/**
 * Open the events of a string such as "cycles,instructions", stopped. `opts` may be NULL.
 *
 * They form one group if they fit, else as few as do, and take turns; braces choose the groups.
 * It fails if any event cannot be counted. If this user may not count in the kernel, the set
 * counts in user space alone, and has a warning.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_counter_set_open(
	const char *events, const struct tacho_counter_set_opts *opts,
	struct tacho_counter_set **out);

/** Accepts NULL. */
TACHO_API void tacho_counter_set_close(struct tacho_counter_set *set);

/** How many counts a read gives: one for each event, or each match of a wildcard. */
TACHO_API size_t tacho_counter_set_size(const struct tacho_counter_set *set);

/** The name of a count, which lasts as long as the set; NULL past the last. */
TACHO_API const char *tacho_counter_set_name(const struct tacho_counter_set *set, size_t index);

/** What the counts leave out, and why; NULL past the last. The set owns it. */
TACHO_API const struct tacho_error *tacho_counter_set_warning(const struct tacho_counter_set *set,
							      size_t index);

/** Counts add up over all the spans from a start to a stop. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_counter_set_start(
	struct tacho_counter_set *set);
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_counter_set_stop(
	struct tacho_counter_set *set);

/** Make the counts and their times 0, without starting or stopping. As quick as a read. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_counter_set_reset(
	struct tacho_counter_set *set);

/**
 * Fill `out`, which has room for `room` counts: at least the set's size. Clocks count nanoseconds.
 *
 * It allocates nothing, unless it fails. The opening thread reads running hardware counters
 * without a system call, where the kernel allows; otherwise each group takes one.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_counter_set_read(struct tacho_counter_set *set,
								      struct tacho_count *out,
								      size_t room);

#ifdef __cplusplus
}
#endif

#endif
