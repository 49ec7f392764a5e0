/* What to measure: CPUs, threads that already run, and cgroups. */
#ifndef TACHO_KERNEL_TARGET_H
#define TACHO_KERNEL_TARGET_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/diagnostics.h"
#include "base/ids.h"
#include "base/text.h"

/** As the user typed them; NULL where nothing was given. */
struct tacho_target_opts {
	const char *pids, *tids, *user, *cpus;
	bool all_cpus;
	bool tree; /* with pids: their descendants too; with a command: wait for its descendants */
	bool all_threads; /* with all_cpus: each thread of every user, rather than each CPU */
	struct tacho_text cgroups; /* a name for each event, with a comma after each */
};

void tacho_target_opts_fini(struct tacho_target_opts *opts);

enum tacho_target_kind {
	TACHO_TARGET_COMMAND, /* the caller starts it, and adds it with tacho_target_set_child */
	TACHO_TARGET_PROCESSES,
	TACHO_TARGET_THREADS,
	TACHO_TARGET_USER,
	TACHO_TARGET_CPUS,
};

struct tacho_target_thread {
	pid_t pid, tid;
};

struct tacho_cgroup_dir {
	const char *name; /* "" for none */
	int fd;		  /* -1 for none */
};

/** All zeros is empty. */
struct tacho_target {
	enum tacho_target_kind kind;
	tacho_ids cpus; /* those that were asked for, else all that are online */
	tacho_ids ids;	/* the processes or threads that were asked for */
	bool tree;
	tacho_ids descendants;			       /* of those processes, with `tree` */
	uid_t uid;				       /* -1: every user */
	TACHO_VEC(struct tacho_target_thread) threads; /* { -1, -1 } alone for CPUs */
	TACHO_VEC(struct tacho_cgroup_dir) cgroups;
	struct tacho_arena names;
};

/** As in perf, -p and -t override -u, and all three override -a and -C; a warning says so. */
TACHO_MUST_CHECK struct tacho_error *tacho_target_init(struct tacho_target *target,
						       struct tacho_target_opts *opts,
						       struct tacho_diagnostics *diagnostics);
void tacho_target_fini(struct tacho_target *target);

/** Make a command's process the only thread of a TACHO_TARGET_COMMAND. */
TACHO_MUST_CHECK struct tacho_error *tacho_target_set_child(struct tacho_target *target, pid_t pid);

/** Append the threads that have started since the last scan. None is removed. */
TACHO_MUST_CHECK struct tacho_error *tacho_target_scan(struct tacho_target *target);

/** Remove the threads that have exited, but for the first. */
void tacho_target_drop_exited(struct tacho_target *target);

/**
 * Take the result of opening events on a process. A denial becomes a warning if the user did not
 * name that process: ssh-agent may not be traced, nor a child that runs as another user.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_target_skip_denied(
	const struct tacho_target *target, pid_t pid, struct tacho_error *err,
	struct tacho_diagnostics *diagnostics);

/** Whether all the processes or threads that were asked for have ended. False for other kinds. */
bool tacho_target_has_ended(const struct tacho_target *target);

/** The cgroup of the event with this index. A lone name is for every event. */
struct tacho_cgroup_dir tacho_target_cgroup(const struct tacho_target *target, size_t event);

#endif
