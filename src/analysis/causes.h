/* A profile of wall-clock time, as a few causes that can be put into words. */
#ifndef TACHO_ANALYSIS_CAUSES_H
#define TACHO_ANALYSIS_CAUSES_H

#include "format/wait.h"
#include "profile/profile.h"

/** Names that are unknown are NULL. Equal names have equal pointers. None is escaped. */
struct tacho_cause {
	uint64_t ns;
	uint32_t threads;
	enum tacho_thread_state state; /* runnable stands for preempted too */
	/** The program's function: of all of it, or with a `command` or a wait for a CPU, of most.
	 */
	const char *function;
	const char *command; /* of the thread, for time that no one function accounts for */

	/* Of a sleep. */
	const char *callee; /* the library function that it called */
	bool is_deep;	    /* that is not just a wrapper of the system call */
	const char *syscall;
	enum tacho_resource_kind resource_kind;
	const char *resource; /* NULL for pipes and children, which all count as one */
	bool locks;	      /* it waited to take the lock, so its waker held that */
	const char *waker;    /* the function that ended most of it */
};

/** A vector, the longest first. */
struct tacho_causes {
	struct tacho_cause *items;
	size_t count, capacity;
};

struct tacho_cause_search {
	struct tacho_strings *names; /* that will hold the causes' names */
	uint64_t elapsed_ns;
	/**
	 * The profile is of all threads, not of a path: give only waits, each with the time of the
	 * thread that has most of it.
	 */
	bool by_thread;
	/** Then leave out joins and waits for children, and the idling of threads that hardly ran.
	 */
	bool without_idling;
};

/** What the profile must be made with. A selection may be added. */
struct tacho_profile_opts tacho_causes_profile_opts(const struct tacho_recording *recording);

TACHO_MUST_CHECK struct tacho_error *tacho_causes_find(const struct tacho_profile *profile,
						       const struct tacho_cause_search *search,
						       struct tacho_causes *out);

/** Whether they are the same but for their times and wakers. */
bool tacho_cause_is_like(const struct tacho_cause *a, const struct tacho_cause *b);

#endif
