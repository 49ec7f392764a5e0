#include "stream/merge.h"

#define FETCH_AHEAD 24 /* records */

void tacho_merge_fini(struct tacho_merge *merge)
{
	tacho_vec_fini(&merge->runs);
	tacho_vec_fini(&merge->ended);
}

bool tacho_merge_add(struct tacho_merge *merge, const struct tacho_run *run)
{
	if (!tacho_vec_reserve(&merge->runs, 1) ||
	    !tacho_vec_reserve(&merge->ended, merge->runs.count + 1))
		return false;

	struct tacho_run *runs = merge->runs.items;
	size_t at = merge->runs.count++;
	for (; at && runs[(at - 1) / 2].moment > run->moment; at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = *run;
	return true;
}

void tacho_merge_let_go(struct tacho_merge *merge, bool and_evict)
{
	tacho_vec_each(run, &merge->ended)
		if (and_evict)
			tacho_block_evict(run->block, run->start, (size_t)(run->end - run->start));
	merge->ended.count = 0;
}

static TACHO_HOT_INLINE void sift_down(struct tacho_run *runs, size_t count)
{
	const struct tacho_run run = *runs;
	size_t at = 0;

	for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
		if (child + 1 < count && runs[child + 1].moment < runs[child].moment)
			child++;
		if (run.moment < runs[child].moment)
			break;
		runs[at] = runs[child];
	}
	runs[at] = run;
}

size_t tacho_merge_take(struct tacho_merge *merge, uint64_t until_ns, struct tacho_merged *out,
			size_t most)
{
	const struct tacho_recording *recording = merge->recording;
	const bool swapped = recording->swapped;
	struct tacho_run *runs = merge->runs.items;
	size_t taken = 0, bytes = 0;

	while (taken < most && tacho_merge_has_any(merge, until_ns)) {
		const unsigned char *pos = runs->pos;
		const uint64_t position = (uint64_t)runs->moment;
		const size_t size = tacho_peek_step(tacho_peek_header(pos, swapped));

		out[taken++] = (struct tacho_merged){ pos, position };
		bytes += size;
		runs->pos = pos += size;
		if (TACHO_LIKELY(pos < runs->end)) {
			__builtin_prefetch(pos + size * FETCH_AHEAD);
			runs->moment = tacho_moment_at(
				tacho_peek_time(recording, pos, tacho_peek_header(pos, swapped)),
				position + size);
		} else {
			merge->ended.items[merge->ended.count++] = *runs;
			*runs = runs[--merge->runs.count];
		}
		sift_down(runs, merge->runs.count);
	}
	merge->taken_bytes += bytes;
	return taken;
}
