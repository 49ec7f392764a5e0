/* Time order, by merging runs of records that are in order already: a ring's are, between reads. */
#ifndef TACHO_STREAM_MERGE_H
#define TACHO_STREAM_MERGE_H

#include "format/block.h"
#include "machine/machine.h"

struct tacho_run {
	tacho_moment moment; /* of the record at `pos` */
	const unsigned char *pos, *end, *start;
	const struct tacho_block *block;
};

/** A heap of runs. Set `recording`, and leave the rest zero. */
struct tacho_merge {
	const struct tacho_recording *recording;
	TACHO_VEC(struct tacho_run) runs, ended;
	uint64_t taken_bytes;
};

void tacho_merge_fini(struct tacho_merge *merge);

/** False without memory. */
bool tacho_merge_add(struct tacho_merge *merge, const struct tacho_run *run);

static inline bool tacho_merge_has_any(const struct tacho_merge *merge, uint64_t until_ns)
{
	return merge->runs.count && merge->runs.items->moment >> 64 <= until_ns;
}

struct tacho_merged {
	const void *bytes;
	uint64_t position;
};

/** Take out the earliest records, up to a time and a number. Returns how many. */
size_t tacho_merge_take(struct tacho_merge *merge, uint64_t until_ns, struct tacho_merged *out,
			size_t most);

/** Forget the runs that have ended, while their blocks are still there. */
void tacho_merge_let_go(struct tacho_merge *merge, bool and_evict);

#endif
