/* Opening counters in the kernel, switching them, and reading them. */
#ifndef TACHO_COUNT_LIVE_H
#define TACHO_COUNT_LIVE_H

#include "count/counts.h"
#include "kernel/target.h"

enum {
	TACHO_OPEN_INHERIT = 1 << 0,	  /* follow new threads and processes */
	TACHO_OPEN_ON_EXEC = 1 << 1,	  /* start at the target's exec */
	TACHO_OPEN_THREAD_NAMES = 1 << 2, /* look up the names of the target's threads */
	TACHO_OPEN_ALL_OR_FAIL = 1
				 << 3, /* else a counter may end up `unsupported`, with a warning */
	TACHO_OPEN_RESIDENCY = 1 << 4, /* see count/residency.h */
};

/** Open every counter, stopped, all over the target, which may gain threads. `flags` are
 * TACHO_OPEN_*. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_open(struct tacho_counts *counts,
						       struct tacho_target *target, unsigned flags,
						       struct tacho_diagnostics *diagnostics);

/** Start or stop every group. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_switch(struct tacho_counts *counts, bool on);

/** Start or stop one counter, and with it the group that it leads. */
TACHO_MUST_CHECK struct tacho_error *tacho_counter_switch(struct tacho_counter *counter, bool on);

/* What a group's read gives, as words. */
enum {
	TACHO_READ_COUNT,
	TACHO_READ_ENABLED,
	TACHO_READ_RUNNING,
	TACHO_READ_VALUES,
};

/** After a read into the buffer has failed: try again, if errno says that it may help. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_read_again(struct tacho_counts *counts, int fd,
							     ssize_t *out_size);

/**
 * Bring the instances of one open group up to date, with one system call.
 *
 * Inline, because each return that spans a system call is mispredicted.
 */
static TACHO_HOT_INLINE struct tacho_error *tacho_counts_read_group(
	struct tacho_counts *counts, struct tacho_counter_instance *leader)
{
	uint64_t *words = counts->read_buffer.items, *value = words + TACHO_READ_VALUES;
	ssize_t size = read(leader->fd, words, counts->read_buffer.capacity * sizeof(*words));

	if (TACHO_UNLIKELY(size < 0))
		TACHO_TRY(tacho_counts_read_again(counts, leader->fd, &size));
	/* A pinned group that has lost its counters reads as the end of a file. */
	for (struct tacho_counter_instance *instance = leader; size && instance;
	     instance = instance->next_in_group)
		instance->now = (struct tacho_reading){ *value++, words[TACHO_READ_ENABLED],
							words[TACHO_READ_RUNNING] };
	return NULL;
}

/** Bring every instance up to date; those of timers, from the times in `counts`. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_read(struct tacho_counts *counts);

#endif
