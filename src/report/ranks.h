/* Reducing keys to ranks, so that columns compare each distinct value and rows are only integers.
 */
#ifndef TACHO_REPORT_RANKS_H
#define TACHO_REPORT_RANKS_H

#include "base/radix.h"
#include "report/columns/column.h"

/**
 * With a frame's id, this makes the frame value of a sample's own location. It differs from a
 * caller's only where calls are inlined: the function is the outer one, and the line the innermost.
 */
#define TACHO_OWN_LOCATION (UINT64_C(1) << 32)

struct tacho_ranking {
	uint32_t *ranks;	    /* of each subject: dense, and in the order of display */
	TACHO_VEC(uint64_t) values; /* one of each rank */
};

void tacho_ranking_fini(struct tacho_ranking *ranking);

/** Rank `count` subjects by their column. Each item has a value as its key, and its index. They are
 * used up. */
bool tacho_rank(const struct tacho_cell *cell, struct tacho_keyed *items, size_t count,
		struct tacho_ranking *out);

struct tacho_keys {
	/** By the field's `key`. The subjects are locations for a frame key, else entries. */
	struct tacho_ranking *fields;
	unsigned count;
	/** Frame values: each frame, and then samples' own locations that differ. */
	TACHO_VEC(uint64_t) locations;
	uint32_t *own_locations; /* by frame */
	/** Equal where all the keys are. */
	uint32_t *entry_classes, *location_classes;
};

TACHO_MUST_CHECK struct tacho_error *tacho_keys_init(struct tacho_keys *keys,
						     const struct tacho_layout *layout,
						     const struct tacho_profile *profile);
void tacho_keys_fini(struct tacho_keys *keys);

#endif
