/* The functions that samples fell in, and where in each: what annotation starts from. */
#ifndef TACHO_ANNOTATE_HOT_FUNCTIONS_H
#define TACHO_ANNOTATE_HOT_FUNCTIONS_H

#include "report/report.h"

struct tacho_address_hits {
	uint32_t event, module;
	uint64_t start, end, offset; /* of its function, and its own */
	const struct tacho_function *function;
	struct tacho_total hits;
};

/** A symbol, or code without one that has bounds in the unwind tables, for one event. */
struct tacho_hot_function {
	uint32_t event, module;
	const struct tacho_image *image;
	const char *name;    /* IMAGE+0xOFFSET if it has none */
	uint64_t start, end; /* offsets */
	struct tacho_total total;
	const struct tacho_address_hits *addresses; /* by rising offset */
	size_t address_count;
};

/** All zeros is empty. */
struct tacho_hot_functions {
	TACHO_VEC(struct tacho_hot_function) list; /* by event, and then the hottest first */
	TACHO_VEC(struct tacho_address_hits) addresses;
	struct tacho_arena arena;
};

/**
 * Fill an empty list, which must not outlive the profile.
 *
 * The profile needs TACHO_NEED_SYMBOL, and not TACHO_NEED_NO_OFFSETS. With `children`, a sample
 * also counts for each call on its stack; in a recursive function, only for the innermost.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_hot_functions_init(struct tacho_hot_functions *hot,
							      const struct tacho_profile *profile,
							      bool children);

/**
 * The same, for only the function at an offset, and the entries that `zoom` keeps, which must be of
 * one event. The list has that function even if it has no samples. Fails if its bounds are unknown.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_hot_functions_init_at(
	struct tacho_hot_functions *hot, const struct tacho_profile *profile,
	const struct tacho_zoom *zoom, const struct tacho_image *image, uint64_t offset,
	bool children);
void tacho_hot_functions_fini(struct tacho_hot_functions *hot);

/** The one that holds an offset, or NULL if it has no samples of this event. */
const struct tacho_hot_function *tacho_hot_functions_find(const struct tacho_hot_functions *hot,
							  uint32_t event, uint32_t module,
							  uint64_t offset);

/**
 * Keep those that a user means by a name: those that have it, as shown or as the linker has it;
 * or else after a scope; or else those with samples in an inlined copy of it, with a warning.
 *
 * Fails, with near names, if there are none.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_hot_functions_keep(
	struct tacho_hot_functions *hot, const char *name, struct tacho_diagnostics *diagnostics);

#endif
