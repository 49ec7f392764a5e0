#include "profile/parallelism.h"

#define CHANGES_PER_CHECKPOINT 32
/* A change is the time since the last, and then the old and the new activity in two bits each. */
#define DELAY_SHIFT 4
#define MAX_DELAY_NS (UINT32_MAX >> DELAY_SHIFT)

void tacho_parallelism_fini(struct tacho_parallelism *parallelism)
{
	tacho_vec_fini(&parallelism->ns_by_level);
	tacho_vec_fini(&parallelism->changes);
	tacho_vec_fini(&parallelism->checkpoints);
}

static void pass_time(struct tacho_parallelism_state *state, uint64_t until_ns)
{
	const uint32_t *threads = state->threads;
	const double length_ns = (double)(until_ns - state->time_ns);

	state->time_ns = until_ns;
	if (threads[TACHO_ACTIVITY_RUNNING])
		return;
	if (threads[TACHO_ACTIVITY_READY])
		state->ready_ns += length_ns / threads[TACHO_ACTIVITY_READY];
	else if (threads[TACHO_ACTIVITY_ASLEEP])
		state->asleep_ns += length_ns / threads[TACHO_ACTIVITY_ASLEEP];
}

static void apply(struct tacho_parallelism_state *state, uint32_t change)
{
	pass_time(state, state->time_ns + (change >> DELAY_SHIFT));
	state->threads[change >> 2 & 3]--;
	state->threads[change & 3]++;
	state->next_change++;
}

/* A thread's next change: its start, then three for each wait, and its end. */
struct next_change {
	uint64_t time_ns;
	const struct tacho_schedule_thread *thread;
	size_t index;
	enum tacho_activity from, to;
};

static bool step(struct next_change *next)
{
	static const enum tacho_activity of_wait[] = { TACHO_ACTIVITY_ASLEEP, TACHO_ACTIVITY_READY,
						       TACHO_ACTIVITY_RUNNING };
	const struct tacho_schedule_thread *thread = next->thread;

	next->from = next->to;
	while (next->index < 3 * thread->waits.count) {
		const struct tacho_schedule_wait *wait = &thread->waits.items[next->index / 3];
		const uint64_t times[] = { wait->start_ns, tacho_wait_woken_ns(wait),
					   wait->end_ns };
		const size_t part = next->index++ % 3;

		next->time_ns = times[part];
		next->to = of_wait[part];
		if (part == 2 || times[part] < times[part + 1])
			return true;
	}
	next->time_ns = thread->life.end_ns;
	next->to = TACHO_ACTIVITY_NONE;
	return next->from != TACHO_ACTIVITY_NONE;
}

static void sift_down(struct next_change *heap, size_t count, size_t at)
{
	const struct next_change moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
		if (moved.time_ns <= heap[child].time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static bool add_change(struct tacho_parallelism *parallelism, struct tacho_parallelism_state *state,
		       const struct tacho_schedule *schedule, const struct next_change *next)
{
	const uint64_t time_ns = TACHO_MAX(next->time_ns, state->time_ns);
	const uint32_t level = state->threads[TACHO_ACTIVITY_RUNNING];
	const uint64_t length_ns = tacho_schedule_recorded_ns(
		schedule, (struct tacho_span){ state->time_ns, time_ns });

	while (length_ns && parallelism->ns_by_level.count <= level)
		if (!tacho_vec_push(&parallelism->ns_by_level, 0))
			return false;
	if (length_ns)
		parallelism->ns_by_level.items[level] += length_ns;
	if (state->next_change % CHANGES_PER_CHECKPOINT == 0 ||
	    time_ns - state->time_ns > MAX_DELAY_NS) {
		pass_time(state, time_ns);
		if (!tacho_vec_push(&parallelism->checkpoints, *state))
			return false;
	}

	const uint32_t change =
		(uint32_t)(time_ns - state->time_ns) << DELAY_SHIFT | next->from << 2 | next->to;
	apply(state, change);
	return tacho_vec_push(&parallelism->changes, change);
}

struct tacho_error *tacho_parallelism_init(struct tacho_parallelism *parallelism,
					   const struct tacho_schedule *schedule)
{
	TACHO_AUTOFREE struct next_change *heap =
		calloc(schedule->threads.count + 1, sizeof(*heap));
	struct tacho_parallelism_state state = { .time_ns = schedule->extent.start_ns };
	size_t count = 0;

	if (!heap)
		return tacho_error_no_memory();
	tacho_vec_each(thread, &schedule->threads)
		heap[count++] = (struct next_change){ thread->life.start_ns, thread,
						      .to = TACHO_ACTIVITY_RUNNING };
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	while (count) {
		if (!add_change(parallelism, &state, schedule, heap))
			return tacho_error_no_memory();
		if (!step(heap))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	return NULL;
}

struct tacho_error *tacho_parallelism_read(struct tacho_parallelism *parallelism,
					   struct tacho_stream *stream)
{
	TACHO_LOCAL(tacho_schedule) schedule = { 0 };

	TACHO_TRY(tacho_schedule_read(&schedule, stream));
	return tacho_parallelism_init(parallelism, &schedule);
}

static struct tacho_parallelism_state state_at(const struct tacho_parallelism *parallelism,
					       uint64_t time_ns)
{
	const struct tacho_parallelism_state *checkpoints = parallelism->checkpoints.items;
	size_t after = 0;

	for (size_t high = parallelism->checkpoints.count; after < high;) {
		const size_t middle = after + (high - after) / 2;

		if (checkpoints[middle].time_ns <= time_ns)
			after = middle + 1;
		else
			high = middle;
	}
	if (!after)
		return (struct tacho_parallelism_state){ 0 };

	struct tacho_parallelism_state state = checkpoints[after - 1];
	const uint32_t *changes = parallelism->changes.items;
	const size_t end = after < parallelism->checkpoints.count ? checkpoints[after].next_change
								  : parallelism->changes.count;
	while (state.next_change < end &&
	       changes[state.next_change] >> DELAY_SHIFT <= time_ns - state.time_ns)
		apply(&state, changes[state.next_change]);
	pass_time(&state, time_ns);
	return state;
}

uint32_t tacho_parallelism_at(const struct tacho_parallelism *parallelism, uint64_t time_ns)
{
	/* Threads that have not exited end with the last sample, which is still theirs. */
	const uint64_t before_ns = time_ns - (time_ns != 0);
	const uint32_t level = state_at(parallelism, before_ns).threads[TACHO_ACTIVITY_RUNNING];

	return TACHO_MAX(level, 1);
}

uint64_t tacho_parallelism_idle_ns(const struct tacho_parallelism *parallelism,
				   struct tacho_span wait, bool asleep)
{
	const struct tacho_parallelism_state start = state_at(parallelism, wait.start_ns),
					     end = state_at(parallelism, wait.end_ns);
	const double share_ns =
		asleep ? end.asleep_ns - start.asleep_ns : end.ready_ns - start.ready_ns;

	return share_ns < (double)tacho_span_length(wait) ? (uint64_t)(TACHO_MAX(share_ns, 0) + 0.5)
							  : tacho_span_length(wait);
}
