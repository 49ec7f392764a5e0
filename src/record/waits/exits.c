#include "record/waits/exits.h"

#include "base/clock.h"

/* From the record of an exit until the process is gone: for a large one, and for most. */
#define LONGEST_TEARDOWN_NS (100 * TACHO_NS_PER_MS)
#define USUAL_TEARDOWN_NS (5 * TACHO_NS_PER_MS)

void tacho_recent_exits_add(struct tacho_recent_exits *exits, const struct tacho_task *exit)
{
	exits->items[exits->count++ % TACHO_RECENT_EXITS] =
		(struct tacho_recent_exit){ exit->time_ns, exit->pid, exit->tid, exit->parent_pid };
}

static bool explains(const struct tacho_recent_exit *exit,
		     const struct tacho_unexplained_sleep *sleep)
{
	const bool is_child = exit->parent_pid == sleep->pid;
	const bool just_before =
		sleep->others_ruled_out && exit->time_ns + USUAL_TEARDOWN_NS >= sleep->end_ns;

	switch (sleep->resource.kind) {
	case TACHO_RESOURCE_CHILD:
		return is_child &&
		       (!sleep->resource.number || sleep->resource.number == (uint64_t)exit->pid);
	case TACHO_RESOURCE_LOCK: /* pthread_join */
		return exit->pid == sleep->pid && just_before;
	case TACHO_RESOURCE_PIPE: /* the other end is closed */
		return exit->pid != sleep->pid && exit->pid == exit->tid && just_before;
	case TACHO_RESOURCE_NONE: /* SIGCHLD */
		return is_child && exit->pid == exit->tid && just_before;
	default:
		return false;
	}
}

const struct tacho_recent_exit *tacho_recent_exits_find(const struct tacho_recent_exits *exits,
							const struct tacho_unexplained_sleep *sleep)
{
	for (size_t age = 1; age <= TACHO_MIN(exits->count, TACHO_RECENT_EXITS); age++) {
		const struct tacho_recent_exit *exit =
			&exits->items[(exits->count - age) % TACHO_RECENT_EXITS];

		if (exit->time_ns + LONGEST_TEARDOWN_NS < sleep->start_ns)
			break;
		if (exit->time_ns <= sleep->end_ns && explains(exit, sleep))
			return exit;
	}
	return NULL;
}
