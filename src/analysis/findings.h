/* What a profile says first: its hottest functions, lines and path. */
#ifndef TACHO_ANALYSIS_FINDINGS_H
#define TACHO_ANALYSIS_FINDINGS_H

#include "profile/profile.h"

#define TACHO_MAX_FINDINGS 10

struct tacho_finding {
	uint64_t period;
	/* Of a function or a line. */
	uint32_t frame;
	uint64_t with_callees; /* of a function */
	/* Of a step of the path. */
	const char *name;
	unsigned repeats; /* how deep a step's recursion is; 1 without any */
};

/** A vector, the largest first; a path starts at its root. */
struct tacho_finding_list {
	struct tacho_finding *items;
	size_t count, capacity;
};

/** All zeros is empty. */
struct tacho_findings {
	const struct tacho_profile_event *event; /* that they are of; NULL if there is no sample */
	bool with_waits; /* the path and the total include time off the CPU */
	uint64_t total;	 /* what shares are of */
	uint64_t by_state[TACHO_THREAD_STATES];
	struct tacho_finding_list functions, lines, path;
	struct tacho_finding_list own_functions; /* see tacho_findings_add_own */
	struct tacho_arena arena;
};

/** Of the first event that has samples. The profile must have stacks, bounds and lines. */
TACHO_MUST_CHECK struct tacho_error *tacho_findings_init(struct tacho_findings *findings,
							 const struct tacho_profile *profile,
							 bool with_waits);

/**
 * Add the hottest functions as --own-code gives them, unless they say the same as the others. The
 * profile gains frames, and its entries may get new ids.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_findings_add_own(struct tacho_findings *findings,
							    struct tacho_profile *profile);
void tacho_findings_fini(struct tacho_findings *findings);

#endif
