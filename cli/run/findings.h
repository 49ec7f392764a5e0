/* What a profile says first: its hottest functions, lines and path, and its longest waits. */
#ifndef TACHO_CLI_RUN_FINDINGS_H
#define TACHO_CLI_RUN_FINDINGS_H

#include "profile/profile.h"

#define RUN_MAX_FINDINGS 10

/** The strings are fit for a terminal, and never NULL. */
struct run_finding {
	double share; /* percent */
	const char *name, *detail;
	double with_callees; /* of a function */
	uint64_t period;
};

/** The largest first; a path starts at its root. */
struct run_list {
	struct run_finding *items;
	size_t count, capacity;
};

/** All zeros is empty. */
struct run_findings {
	const struct tacho_profile_event *event; /* that they are of; NULL if there is no sample */
	uint64_t by_state[TACHO_PREEMPTED + 1];
	bool has_stacks;
	struct run_list functions, lines, waits, path;
	struct tacho_arena arena;
};

/** The profile has TACHO_PAGE_NEEDS. They are of its first event that has samples. */
TACHO_MUST_CHECK struct tacho_error *run_findings_init(struct run_findings *findings,
						       const struct tacho_profile *profile);
void run_findings_fini(struct run_findings *findings);

#endif
