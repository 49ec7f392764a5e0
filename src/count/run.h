/* One measurement: from opening the counters, through a command's life, to the last reading. */
#ifndef TACHO_COUNT_RUN_H
#define TACHO_COUNT_RUN_H

#include "count/live.h"
#include "kernel/child.h"
#include "kernel/control.h"

enum tacho_run_phase {
	TACHO_RUN_OPENED, /* the counters have their final names and instances */
	TACHO_RUN_ENABLED,
	TACHO_RUN_DISABLED,
	TACHO_RUN_INTERVAL, /* the counts are up to date, and their mark is at the interval's start
			     */
};

struct tacho_run_opts {
	char *const *argv; /* NULL: no command */
	int stdout_fd;	   /* for the command; -1: ours */
	const struct tacho_inheritance *inheritance;
	unsigned open_flags;
	int delay_ms; /* negative: start when the control says so */
	unsigned interval_ms, interval_count, timeout_ms;
	int signal_fd; /* from tacho_signals_open */
	struct tacho_control *control;
	struct tacho_error *(*notify)(void *context, enum tacho_run_phase phase);
	void *context;
};

struct tacho_run_result {
	bool not_run;	  /* the error is that the command could not be started */
	bool interrupted; /* by a signal to us, or by the control */
	int signal;	  /* that killed the command, or 0 */
	int exit_status;  /* as a shell gives it; 0 if a limit of ours ended the command */
};

/**
 * Count until the command ends; without one, until the target ends or a signal comes.
 *
 * A limit of time or intervals, or the control, ends it earlier, and the command gets SIGTERM.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_counts_run(struct tacho_counts *counts,
						      struct tacho_target *target,
						      const struct tacho_run_opts *opts,
						      struct tacho_diagnostics *diagnostics,
						      struct tacho_run_result *out);

#endif
