/*
 * Knowing when a target and all that it started have exited, even processes whose parents exited
 * first. An inherited event hangs up when its last copy is gone, so no process is reparented to us.
 */
#ifndef TACHO_KERNEL_EXIT_WATCH_H
#define TACHO_KERNEL_EXIT_WATCH_H

#include "kernel/ring.h"
#include "kernel/target.h"

/** All zeros watches nothing. */
struct tacho_exit_watch {
	struct tacho_ring ring; /* stays empty: an event without one always polls as hung up */
	TACHO_VEC(int) fds;	/* one for each thread */
};

/**
 * Watch a command, or the target of --tree; nothing for any other. `inherit` is whether new threads
 * and processes are measured. Fails only if --tree could not wait for a command's children.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_exit_watch_init(struct tacho_exit_watch *watch,
							   const struct tacho_target *target,
							   bool inherit);
void tacho_exit_watch_fini(struct tacho_exit_watch *watch);

/** Whether any watched process still runs. */
bool tacho_exit_watch_running(struct tacho_exit_watch *watch);

/** To poll after tacho_exit_watch_running, for when its answer may have changed; -1 if never. */
int tacho_exit_watch_fd(const struct tacho_exit_watch *watch);

/** After a command has exited by itself and measuring has stopped, warn of what it left running. */
void tacho_exit_watch_warn(struct tacho_exit_watch *watch, const struct tacho_target *target,
			   const char *program, struct tacho_diagnostics *diagnostics);

#endif
