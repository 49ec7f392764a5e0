#include "profile/merge_order.h"

#define FETCH_AHEAD 16

static_assert(offsetof(struct tacho_aggregated, offset) == 0,
	      "the first word gives way to the frame");

static bool add_if_alike(const struct tacho_table *table, uint64_t *entry, const uint64_t *more)
{
	for (size_t i = 1; i < table->key_words; i++)
		if (entry[i] != more[i])
			return false;
	for (size_t i = table->key_words; i < table->entry_words; i++)
		entry[i] += more[i];
	return true;
}

static void fold(const struct tacho_table *table, const uint32_t *ends, size_t frame_count,
		 struct tacho_merge_order *merge_order)
{
	uint32_t *items = merge_order->items;
	size_t at = 0, kept = 0;

	for (size_t frame = 0; frame < frame_count; frame++) {
		for (const size_t first = at; at < ends[frame]; at++) {
			const size_t ahead = TACHO_MIN(at + FETCH_AHEAD, merge_order->count - 1);

			__builtin_prefetch(tacho_table_at(table, items[ahead]));
			__builtin_prefetch((uint64_t *)tacho_table_at(table, items[ahead] + 1) - 1);
			if (at == first ||
			    !add_if_alike(table, tacho_table_at(table, items[kept - 1]),
					  tacho_table_at(table, items[at])))
				items[kept++] = items[at];
		}
	}
	merge_order->count = kept;
}

struct tacho_error *tacho_order_for_merge(struct tacho_aggregator *aggregator,
					  const struct tacho_site_list *named, size_t frame_count,
					  struct tacho_merge_order *out)
{
	const unsigned needs = aggregator->opts.needs;
	TACHO_AUTOFREE uint32_t *starts = tacho_zeros(frame_count + 1, sizeof(*starts));

	if (!starts || !tacho_vec_reserve(out, aggregator->table.count))
		return tacho_error_no_memory();
	for (uint32_t i = 0; i < named->count; i++)
		starts[named->out_frames[i] + 1]++;
	for (size_t i = 1; i < frame_count; i++)
		starts[i] += starts[i - 1];
	for (uint32_t i = 0; i < aggregator->table.count; i++)
		out->items[starts[i < named->count ? named->out_frames[i] : 0]++] = i;
	out->count = aggregator->table.count;

	/* Stacks start with the offset, so they differ; and moments refer to every entry. */
	if (named->count && needs & TACHO_NEED_NO_OFFSETS &&
	    !(needs & (TACHO_NEED_STACK | TACHO_NEED_TIMED_SAMPLES | TACHO_NEED_TIMELINES)))
		fold(&aggregator->table, starts, frame_count, out);
	return NULL;
}
