#include "profile/timeline.h"

#define BLOCK_BYTES ((size_t)128 << 10)
#define MAX_SAMPLE_BYTES 40

void tacho_timeline_fini(struct tacho_timeline *timeline)
{
	tacho_table_fini(&timeline->lanes);
	tacho_vec_each(block, &timeline->blocks)
		tacho_text_fini(block);
	tacho_vec_fini(&timeline->blocks);
	free(timeline->entries);
	*timeline = (struct tacho_timeline){ 0 };
}

static void add_difference(struct tacho_text *out, uint64_t to, uint64_t from)
{
	tacho_text_varint(out, (to - from) << 1 ^ -((to - from) >> 63));
}

static uint32_t lane_of(struct tacho_timeline *timeline, const struct tacho_lane_key *key)
{
	if (!timeline->lanes.count)
		timeline->lanes = TACHO_TABLE(struct tacho_lane_key, struct tacho_lane);
	else if (memcmp(tacho_table_at(&timeline->lanes, timeline->last.lane), key, sizeof(*key)) ==
		 0)
		return timeline->last.lane;

	const void *lane = tacho_table_get(&timeline->lanes, key);
	return lane ? tacho_table_id(&timeline->lanes, lane) : TACHO_NO_ID;
}

bool tacho_timeline_add(struct tacho_timeline *timeline, struct tacho_lane_key lane,
			struct tacho_timeline_sample sample)
{
	const struct tacho_timeline_sample last = timeline->last;

	sample.lane = lane_of(timeline, &lane);
	if (sample.lane == TACHO_NO_ID)
		return false;
	if ((!timeline->blocks.count ||
	     tacho_vec_last(&timeline->blocks)->length > BLOCK_BYTES - MAX_SAMPLE_BYTES) &&
	    (!tacho_vec_add(&timeline->blocks) ||
	     !tacho_text_grow(tacho_vec_last(&timeline->blocks), BLOCK_BYTES)))
		return false;

	struct tacho_text *out = tacho_vec_last(&timeline->blocks);
	const bool new_place = sample.lane != last.lane || sample.step != last.step;
	tacho_text_varint(out,
			  (uint64_t)sample.entry << TACHO_TIMELINE_FLAG_BITS |
				  (new_place ? TACHO_TIMELINE_NEW_PLACE : 0) |
				  (sample.period != last.period ? TACHO_TIMELINE_NEW_PERIOD : 0));
	if (new_place) {
		tacho_text_varint(out, sample.lane);
		add_difference(out, sample.step, last.step);
	}
	if (sample.period != last.period)
		add_difference(out, sample.period, last.period);
	timeline->last = sample;
	return true;
}

void tacho_timelines_fini(tacho_timelines *timelines)
{
	tacho_vec_each(timeline, timelines)
		tacho_timeline_fini(timeline);
	tacho_vec_fini(timelines);
}

bool tacho_timeline_seal(struct tacho_timeline *timeline, uint32_t entry_count, tacho_timelines *to)
{
	if (!timeline->blocks.count)
		return true;
	if (!tacho_vec_reserve(to, 1) ||
	    !(timeline->entries = calloc(entry_count, sizeof(*timeline->entries))))
		return false;
	for (; timeline->entry_count < entry_count; timeline->entry_count++)
		timeline->entries[timeline->entry_count] = timeline->entry_count;
	to->items[to->count++] = *timeline;
	*timeline = (struct tacho_timeline){ 0 };
	return true;
}

bool tacho_timelines_move(tacho_timelines *from, const uint32_t *new_ids, tacho_timelines *to)
{
	if (!tacho_vec_append(to, from->items, from->count))
		return false;
	tacho_vec_each(timeline, from)
		for (uint32_t i = 0; i < timeline->entry_count; i++)
			timeline->entries[i] = new_ids[timeline->entries[i]];
	from->count = 0;
	return true;
}
