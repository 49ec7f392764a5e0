/* The latest exits. A thread's events end before its exit wakes others, so that is inferred. */
#ifndef TACHO_RECORD_WAITS_EXITS_H
#define TACHO_RECORD_WAITS_EXITS_H

#include "format/wait.h"

#define TACHO_RECENT_EXITS 256

/** All zeros is empty. */
struct tacho_recent_exits {
	struct tacho_recent_exit {
		uint64_t time_ns;
		int32_t pid, tid, parent_pid;
	} items[TACHO_RECENT_EXITS];
	size_t count; /* ever added */
};

void tacho_recent_exits_add(struct tacho_recent_exits *exits, const struct tacho_task *exit);

/** A sleep that no running thread of the target is known to have ended. */
struct tacho_unexplained_sleep {
	int32_t pid;
	uint64_t start_ns, end_ns;
	struct tacho_resource resource;
	bool others_ruled_out; /* had such a thread ended it, that would have been seen */
};

/** The exit that ended it, or NULL. */
const struct tacho_recent_exit *tacho_recent_exits_find(
	const struct tacho_recent_exits *exits, const struct tacho_unexplained_sleep *sleep);

#endif
