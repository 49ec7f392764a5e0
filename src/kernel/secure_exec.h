/*
 * The kernel removes a process's events when it executes a program that changes its credentials
 * (setuid, setgid, file capabilities) or that it may not read. It reports this as an exit.
 */
#ifndef TACHO_KERNEL_SECURE_EXEC_H
#define TACHO_KERNEL_SECURE_EXEC_H

#include <linux/perf_event.h>

#include "base/diagnostics.h"
#include "kernel/child.h"

struct tacho_pending_exec {
	uint32_t pid;
	char name[16];
};

/** The processes that have begun an exec and mapped no code yet. All zeros is empty. */
typedef TACHO_VEC(struct tacho_pending_exec) tacho_pending_execs;

/** Follow the records of per-thread events, in time order, and warn of each such program. */
void tacho_secure_exec_track(tacho_pending_execs *pending, const struct perf_event_header *record,
			     struct tacho_diagnostics *diagnostics);

/**
 * The same without records, which would slow every fork of a counted command. `counted_ns` is the
 * CPU time for which inherited counters followed `command`, from its exec until it exited.
 */
void tacho_secure_exec_check(const struct tacho_child *command, uint64_t counted_ns,
			     struct tacho_diagnostics *diagnostics);

#endif
