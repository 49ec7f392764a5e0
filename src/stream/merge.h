/* Time order, by merging runs of records that are in order already: a ring's are, between reads. */
#ifndef TACHO_STREAM_MERGE_H
#define TACHO_STREAM_MERGE_H

#include "format/block.h"
#include "machine/machine.h"

struct tacho_run {
	tacho_moment moment; /* of the record at `pos` */
	const unsigned char *start, *pos, *end;
	const struct tacho_block *block;
};

/** A heap of runs. Set `recording`, and leave the rest zero. */
struct tacho_merge {
	const struct tacho_recording *recording;
	TACHO_VEC(struct tacho_run) runs, ended;
};

void tacho_merge_fini(struct tacho_merge *merge);

/** False without memory. */
bool tacho_merge_add(struct tacho_merge *merge, const struct tacho_run *run);

/** The run with the earliest record, if that is no later than the time; else NULL. */
static inline const struct tacho_run *tacho_merge_first(const struct tacho_merge *merge,
							uint64_t until_ns)
{
	return merge->runs.count && merge->runs.items[0].moment >> 64 <= until_ns
		       ? merge->runs.items
		       : NULL;
}

/** Step past the earliest record. */
void tacho_merge_advance(struct tacho_merge *merge);

/** Forget the runs that have ended, while their blocks are still there. */
void tacho_merge_let_go(struct tacho_merge *merge, bool and_evict);

#endif
