#include "stream/merge.h"

#define FETCH_AHEAD 8 /* records */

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

static TACHO_HOT_INLINE void sift_down(struct tacho_run *runs, size_t count, struct tacho_run run)
{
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
	size_t taken = 0, count = merge->runs.count;

	while (taken < most && count && runs->moment >> 64 <= until_ns) {
		struct tacho_run run = runs[0];
		const size_t size = tacho_peek_step(tacho_peek_header(run.pos, swapped));

		out[taken++] = (struct tacho_merged){ run.pos, (uint64_t)run.moment };
		run.pos += size;
		if (TACHO_LIKELY(run.pos < run.end)) {
			const uint64_t time_ns = tacho_peek_time(recording, run.pos,
								 tacho_peek_header(run.pos, swapped));

			__builtin_prefetch(run.pos + size * FETCH_AHEAD);
			run.moment = tacho_moment_at(time_ns, (uint64_t)run.moment + size);
		} else {
			merge->ended.items[merge->ended.count++] = run;
			run = runs[--count];
		}
		sift_down(runs, count, run);
	}
	merge->runs.count = count;
	return taken;
}
