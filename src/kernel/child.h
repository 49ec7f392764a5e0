/* Starting a command so that its events can be opened before it runs. */
#ifndef TACHO_KERNEL_CHILD_H
#define TACHO_KERNEL_CHILD_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/** What a command inherits and a profiler changes in itself. All zeros only unblocks signals. */
struct tacho_inheritance {
	bool is_set;
	sigset_t blocked, ignored;
	struct rlimit files;
};

/** Call this before handling any signal or opening any event. */
struct tacho_inheritance tacho_inheritance_save(void);

/** All zeros is none. */
struct tacho_child {
	pid_t pid;
	const char *program;
	int gate;	      /* -1 once released */
	bool wants_run_delay; /* set it before the end */
	bool ended;
	/* Once it has ended: */
	int signal;	 /* that killed it, or 0 */
	int exit_status; /* as a shell gives it: its own, or 128 plus the signal */
	struct rusage usage;
	uint64_t run_delay_ns; /* that its first thread waited for a CPU; 0 if that is unknown */
};

/**
 * Fork a process that waits to run `argv`, which must outlive it.
 *
 * `stdout_fd` becomes its standard output, unless it is -1.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_child_init(struct tacho_child *child, char *const *argv,
						      int stdout_fd,
						      const struct tacho_inheritance *inheritance);

/** Let it run. Returns once the program has replaced it, or with the reason that it could not. */
TACHO_MUST_CHECK struct tacho_error *tacho_child_release(struct tacho_child *child);

/** Whether it has ended; never waits. */
bool tacho_child_has_ended(struct tacho_child *child);

void tacho_child_wait(struct tacho_child *child);

/** Send it a signal, unless it has ended. */
void tacho_child_signal(const struct tacho_child *child, int signal);

/** Waits for it. One that was not released never runs; one that still runs gets SIGTERM. */
void tacho_child_fini(struct tacho_child *child);

#endif
