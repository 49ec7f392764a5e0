/* How each function's own cost differs between two commands, from many recordings of each. */
#ifndef TACHO_REPORT_DIFF_FUNCTION_CHANGES_H
#define TACHO_REPORT_DIFF_FUNCTION_CHANGES_H

#include "count/statistics.h"
#include "profile/profile.h"

struct tacho_function_change {
	const char *name;  /* NULL for all of an image's code that has no symbol */
	const char *place; /* its image, or a runtime's source file */
	struct tacho_change change;
};

/** All zeros is empty. */
struct tacho_function_changes {
	/** Those that have 1% of either command's cost; the largest change first. */
	TACHO_VEC(struct tacho_function_change) functions;
	struct tacho_change total;
	struct tacho_strings strings;
};

/**
 * The profile's inputs are two pairs of runs or more, in the order of tacho_side_of_run, and it has
 * symbols. Functions meet by name, whatever their images are called. Finish it even if this fails.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_function_changes_init(
	struct tacho_function_changes *changes, const struct tacho_profile *profile,
	uint32_t event);
void tacho_function_changes_fini(struct tacho_function_changes *changes);

/** Whether changes beyond noise make up half of the total's, or that is only noise. */
bool tacho_function_changes_explain_total(const struct tacho_function_changes *changes);

#endif
