/*
 * Each sample's thread and step of time, in a few bytes. An entry for each thread, step and stack
 * would take fifty times as much, and a long recording has nearly one of those for each sample.
 */
#ifndef TACHO_PROFILE_TIMELINE_H
#define TACHO_PROFILE_TIMELINE_H

#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"

/** The samples of one event in one thread. */
struct tacho_lane {
	struct tacho_lane_key {
		int32_t pid, tid;
		uint64_t event; /* the recording's index */
	} key;
	uint32_t thread_name; /* a string, once it is in a profile */
};

struct tacho_timeline_sample {
	uint64_t step, period;
	uint32_t entry, lane;
};

/** One worker's, in no order. All zeros is empty. */
struct tacho_timeline {
	struct tacho_table lanes;
	TACHO_VEC(struct tacho_text) blocks;
	struct tacho_timeline_sample last;
	/* Once it is sealed: the ids that its entries have now, or TACHO_NO_ID. */
	uint32_t *entries;
	uint32_t entry_count, input;
};

void tacho_timeline_fini(struct tacho_timeline *timeline);

/** The sample's `lane` is ignored. False without memory. */
bool tacho_timeline_add(struct tacho_timeline *timeline, struct tacho_lane_key lane,
			struct tacho_timeline_sample sample);

typedef TACHO_VEC(struct tacho_timeline) tacho_timelines;

void tacho_timelines_fini(tacho_timelines *timelines);

/** Unless it is empty, move it to the list. It has this many entries. False without memory. */
bool tacho_timeline_seal(struct tacho_timeline *timeline, uint32_t entry_count,
			 tacho_timelines *to);

/** Move them all, giving their entries new ids by the old. False without memory. */
bool tacho_timelines_move(tacho_timelines *from, const uint32_t *new_ids, tacho_timelines *to);

/** Set `timeline`, and leave the rest zero. */
struct tacho_timeline_walk {
	const struct tacho_timeline *timeline;
	struct tacho_timeline_sample sample;
	size_t next_block;
	struct tacho_cursor rest;
};

enum {
	TACHO_TIMELINE_NEW_PERIOD = 1,
	TACHO_TIMELINE_NEW_PLACE = 2, /* lane or step */
	TACHO_TIMELINE_FLAG_BITS = 2,
};

static inline uint64_t tacho_timeline_difference(struct tacho_cursor *cur)
{
	const uint64_t zigzag = tacho_cursor_uleb(cur);

	return zigzag >> 1 ^ -(zigzag & 1);
}

/** False past the last sample. */
static TACHO_HOT_INLINE bool tacho_timeline_step(struct tacho_timeline_walk *walk)
{
	if (TACHO_UNLIKELY(!walk->rest.left)) {
		if (walk->next_block == walk->timeline->blocks.count)
			return false;

		const struct tacho_text *block = &walk->timeline->blocks.items[walk->next_block++];
		walk->rest = (struct tacho_cursor){ .pos = (const void *)block->bytes,
						    .left = block->length };
	}

	const uint64_t first = tacho_cursor_uleb(&walk->rest);
	walk->sample.entry = (uint32_t)(first >> TACHO_TIMELINE_FLAG_BITS);
	if (first & TACHO_TIMELINE_NEW_PLACE) {
		walk->sample.lane = (uint32_t)tacho_cursor_uleb(&walk->rest);
		walk->sample.step += tacho_timeline_difference(&walk->rest);
	}
	if (first & TACHO_TIMELINE_NEW_PERIOD)
		walk->sample.period += tacho_timeline_difference(&walk->rest);
	return true;
}

#endif
