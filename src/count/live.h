/* Opening counters in the kernel, switching them, and reading them. */
#ifndef TACHO_COUNT_LIVE_H
#define TACHO_COUNT_LIVE_H

#include "count/counts.h"
#include "kernel/target.h"

enum {
	TACHO_OPEN_INHERIT = 1 << 0,	  /* follow new threads and processes */
	TACHO_OPEN_ON_EXEC = 1 << 1,	  /* start at the target's exec */
	TACHO_OPEN_THREAD_NAMES = 1 << 2, /* look up the names of the target's threads */
	TACHO_OPEN_ALL_OR_FAIL = 1 << 3,  /* else a counter may end up `unsupported`, with a note */
};

/** Open every counter, stopped, all over the target. `flags` are TACHO_OPEN_*. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_open(struct tacho_counts *counts,
						       const struct tacho_target *target,
						       unsigned flags, struct tacho_notes *notes);

/** Start or stop every group. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_switch(struct tacho_counts *counts, bool on);

/** Start or stop one counter, and with it the group that it leads. */
TACHO_MUST_CHECK struct tacho_error *tacho_counter_switch(struct tacho_counter *counter, bool on);

/** Bring the cells of one open group up to date, with one system call. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_read_group(struct tacho_counts *counts,
							     struct tacho_cell *leader);

/** Bring every cell up to date; those of timers, from the times in `counts`. */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_read(struct tacho_counts *counts);

#endif
