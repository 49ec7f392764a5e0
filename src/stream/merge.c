#include "stream/merge.h"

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

void tacho_merge_advance(struct tacho_merge *merge)
{
	const bool swapped = merge->recording->swapped;
	struct tacho_run *runs = merge->runs.items, run = runs[0];
	const size_t size = tacho_peek_step(tacho_peek_header(run.pos, swapped));

	run.pos += size;
	if (run.pos < run.end) {
		uint64_t time_ns = tacho_peek_time(merge->recording, run.pos,
						   tacho_peek_header(run.pos, swapped));

		run.moment = tacho_moment_at(time_ns, (uint64_t)run.moment + size);
	} else {
		merge->ended.items[merge->ended.count++] = run;
		run = runs[--merge->runs.count];
	}

	size_t at = 0;
	for (size_t child = 1; child < merge->runs.count; at = child, child = 2 * child + 1) {
		if (child + 1 < merge->runs.count && runs[child + 1].moment < runs[child].moment)
			child++;
		if (run.moment < runs[child].moment)
			break;
		runs[at] = runs[child];
	}
	runs[at] = run;
}
