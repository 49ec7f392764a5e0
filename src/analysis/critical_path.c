#include "analysis/critical_path.h"

#include "base/clock.h"

/* A sleep ends with an exit if they are this close, or within this part of its length. */
#define MIN_EXIT_SLACK_NS (2 * TACHO_NS_PER_MS)
#define MAX_EXIT_SLACK_NS (50 * TACHO_NS_PER_MS)
#define EXIT_SLACK_DIVISOR 20
/* Or, if only an exit can have ended it, this long after. */
#define MAX_TEARDOWN_NS (100 * TACHO_NS_PER_MS)
/* Of the exits near a wake-up, only so many are looked at. */
#define MAX_EXITS_TRIED 256
/* And of a thread's waits for a CPU, for the sleep before them. */
#define MAX_WAITS_TRIED 256
/* A recording goes on for a moment after its command. */
#define MAX_TAIL_NS (100 * TACHO_NS_PER_MS)
#define MIN_UNEXPLAINED_WARNING 0.01

/* A thread at one time. */
struct path_position {
	uint32_t thread;
	uint64_t time_ns;
	/* Unless it ended it by exiting: the thread whose sleep it ended then, and since when. */
	const struct tacho_schedule_thread *woke;
	uint64_t awaited_from_ns, woke_ns;
};

struct path_search {
	const struct tacho_schedule *schedule;
	const struct tacho_schedule_thread *threads;
	uint64_t unexplained_ns;
	/* From `first_later` on, the forked threads started after the walk's time. */
	size_t first_later, later_count;
	/* Where to go back to the threads that wait for locks, once the walk gets there; in order.
	 */
	TACHO_VEC(struct path_position) lock_waiters;
	bool failed;
};

static void path_search_fini(struct path_search *walk)
{
	tacho_vec_fini(&walk->lock_waiters);
}

/* The last sleep to begin before this time, or NULL. */
static const struct tacho_schedule_wait *last_sleep(const struct tacho_schedule_thread *thread,
						    uint64_t time_ns)
{
	const size_t before = tacho_schedule_waits_before(thread, time_ns);

	for (size_t i = before; i-- > before - TACHO_MIN(before, MAX_WAITS_TRIED);)
		if (!thread->waits.items[i].only_ready)
			return &thread->waits.items[i];
	return NULL;
}

/* One that is on its way out sleeps no more. */
static bool sleeps_after(const struct tacho_schedule_thread *thread, uint64_t time_ns)
{
	const struct tacho_schedule_wait *sleep = last_sleep(thread, UINT64_MAX);

	return sleep && tacho_wait_woken_ns(sleep) > time_ns;
}

/* How many threads had exited by this time. */
static size_t exits_until(const struct path_search *walk, uint64_t time_ns)
{
	size_t count = 0;

	for (size_t high = walk->schedule->exits.count; count < high;) {
		const size_t middle = count + (high - count) / 2;

		if (walk->threads[walk->schedule->exits.items[middle]].life.end_ns <= time_ns)
			count = middle + 1;
		else
			high = middle;
	}
	return count;
}

/* A large process takes long to free its memory, but not as long as it took to fill it. */
static uint64_t longest_teardown(const struct tacho_schedule_wait *wait)
{
	const uint64_t half_ns = (tacho_wait_woken_ns(wait) - wait->start_ns) / 2;

	if (wait->ending == TACHO_ENDED_BY_CHILD)
		return UINT64_MAX;
	return wait->ending == TACHO_ENDED_BY_CLOSE ? TACHO_MAX(half_ns, MAX_TEARDOWN_NS)
						    : MAX_TEARDOWN_NS;
}

static bool could_end(const struct tacho_schedule_thread *exited,
		      const struct tacho_schedule_thread *sleeper, enum tacho_wait_end ending)
{
	if (exited->pid == sleeper->pid)
		return ending == TACHO_ENDED_BY_ANYTHING || ending == TACHO_ENDED_BY_SIBLING;
	return ending == TACHO_ENDED_BY_CLOSE ||
	       (ending != TACHO_ENDED_BY_SIBLING && exited->parent_pid == sleeper->pid);
}

/*
 * The thread whose exit ended a sleep; or TACHO_NO_ID. Kernels
 * record an exit either just before or just after it wakes others.
 */
static uint32_t find_exit(const struct path_search *walk,
			  const struct tacho_schedule_thread *sleeper,
			  const struct tacho_schedule_wait *wait)
{
	const uint64_t woken_ns = tacho_wait_woken_ns(wait);
	const uint64_t part_ns = (woken_ns - wait->start_ns) / EXIT_SLACK_DIVISOR;
	const uint64_t slack_ns =
		TACHO_MIN(TACHO_MAX(part_ns, MIN_EXIT_SLACK_NS), MAX_EXIT_SLACK_NS);
	const size_t end = exits_until(walk, woken_ns + slack_ns);
	uint64_t best_distance_ns =
		wait->ending == TACHO_ENDED_BY_ANYTHING ? slack_ns : longest_teardown(wait);
	uint32_t best = TACHO_NO_ID;

	for (size_t i = end; i-- > end - TACHO_MIN(end, MAX_EXITS_TRIED);) {
		const uint32_t id = walk->schedule->exits.items[i];
		const struct tacho_schedule_thread *thread = &walk->threads[id];
		const uint64_t exit_ns = thread->life.end_ns;
		const uint64_t distance_ns =
			exit_ns > woken_ns ? exit_ns - woken_ns : woken_ns - exit_ns;

		if (exit_ns <= wait->start_ns ||
		    (exit_ns < woken_ns && distance_ns > best_distance_ns))
			break;
		if (thread == sleeper || distance_ns > best_distance_ns ||
		    thread->life.start_ns >= woken_ns || sleeps_after(thread, woken_ns) ||
		    !could_end(thread, sleeper, wait->ending))
			continue;
		best = id;
		best_distance_ns = distance_ns;
	}
	return best;
}

/* Where the path goes on from the end of a sleep. False if it stays in that sleep. */
static bool find_waker(struct path_search *walk, const struct tacho_schedule_thread *sleeper,
		       const struct tacho_schedule_wait *wait, struct path_position *out)
{
	const uint64_t woken_ns = tacho_wait_woken_ns(wait);
	uint32_t id = TACHO_NO_ID;

	if (wait->waker_tid)
		id = tacho_schedule_find(walk->schedule, (int32_t)wait->waker_tid, woken_ns);
	else if (wait->ending != TACHO_ENDED_AS_RECORDED && wait->ending != TACHO_ENDED_BY_UNLOCK)
		id = find_exit(walk, sleeper, wait);
	if (id == TACHO_NO_ID || &walk->threads[id] == sleeper)
		return false;

	/* What a thread does after its recorded exit stays with the sleep. */
	const struct tacho_schedule_thread *waker = &walk->threads[id];
	const bool by_exit = waker->exited && waker->life.end_ns <= woken_ns + MIN_EXIT_SLACK_NS &&
			     !sleeps_after(waker, woken_ns);
	const uint64_t time_ns = TACHO_MIN(woken_ns, waker->life.end_ns);
	*out = (struct path_position){ id, time_ns, by_exit ? NULL : sleeper, wait->start_ns,
				       time_ns };
	return out->time_ns > wait->start_ns;
}

/* Both last slept for a lock, the holder more recently: so the lock is what sets their pace. */
static bool take_turns(const struct tacho_schedule_thread *waiter,
		       const struct tacho_schedule_thread *holder,
		       const struct tacho_schedule_wait *wait)
{
	const struct tacho_schedule_wait *own = last_sleep(waiter, wait->start_ns),
					 *other = last_sleep(holder, tacho_wait_woken_ns(wait));

	return own && other && own->ending == TACHO_ENDED_BY_UNLOCK &&
	       other->ending == TACHO_ENDED_BY_UNLOCK &&
	       tacho_wait_woken_ns(other) > tacho_wait_woken_ns(own);
}

/* The walk leaves a lock's holder at this time; 0 if it is in none. */
static uint64_t holder_from_ns(const struct path_search *walk)
{
	return walk->lock_waiters.count ? tacho_vec_last(&walk->lock_waiters)->time_ns : 0;
}

/*
 * A producer's earlier work made what its consumer waits for. A lock's holder is only in the way,
 * so it explains that wait and no more.
 */
static void limit_to_wait(struct path_search *walk, struct path_position waiter,
			  const struct tacho_schedule_wait *wait, struct path_position *holder)
{
	holder->woke = NULL;
	waiter.time_ns = wait->start_ns;
	if (waiter.awaited_from_ns >= waiter.time_ns)
		waiter.woke = NULL;
	if (waiter.time_ns > holder_from_ns(walk) &&
	    !take_turns(&walk->threads[waiter.thread], &walk->threads[holder->thread], wait))
		walk->failed |= !tacho_vec_push(&walk->lock_waiters, waiter);
}

/* Whether another thread lived during a sleep. Each that is asked about must be earlier. */
static bool had_company(struct path_search *walk, const struct tacho_schedule_wait *wait)
{
	for (; walk->first_later; walk->first_later--) {
		const struct tacho_schedule_thread *thread = &walk->threads[walk->first_later - 1];

		if (thread->parent != TACHO_NO_ID && thread->life.start_ns < wait->end_ns)
			break;
		walk->later_count += thread->parent != TACHO_NO_ID;
	}
	return walk->schedule->threads.count >
	       walk->later_count + exits_until(walk, wait->start_ns) + 1;
}

/*
 * A background thread that wakes now and then, and briefly holds up another, does not set the pace:
 * without this, its idle time would take over all the path before it.
 */
static bool is_incidental(struct path_position from, const struct tacho_schedule_wait *sleep)
{
	const uint64_t woken_ns = tacho_wait_woken_ns(sleep), slept_ns = woken_ns - sleep->start_ns;

	return from.woke && slept_ns / 2 > from.woke_ns - from.awaited_from_ns &&
	       slept_ns > from.woke_ns - woken_ns;
}

/* Go back in one thread, to where the path came into it. There is no thread before the first. */
static struct path_position walk_back(struct path_search *walk, struct path_position from)
{
	const struct tacho_schedule_thread *thread = &walk->threads[from.thread];
	struct path_position next;

	for (size_t i = tacho_schedule_waits_before(thread, from.time_ns); i--;) {
		const struct tacho_schedule_wait *wait = &thread->waits.items[i];
		const uint64_t woken_ns = tacho_wait_woken_ns(wait);

		if (wait->end_ns <= holder_from_ns(walk))
			break;
		/* A thread cannot have woken another before it was woken itself. */
		if (wait->only_ready || woken_ns > from.time_ns)
			continue;
		if (find_waker(walk, thread, wait, &next) && next.time_ns < from.time_ns) {
			if (wait->ending == TACHO_ENDED_BY_UNLOCK)
				limit_to_wait(walk, from, wait, &next);
			return next;
		}
		if (is_incidental(from, wait))
			return (struct path_position){ .thread = (uint32_t)(from.woke -
									    walk->threads),
						       .time_ns = from.awaited_from_ns };
		if (!wait->waker_tid && wait->ending != TACHO_ENDED_AS_RECORDED &&
		    had_company(walk, wait))
			walk->unexplained_ns += woken_ns - wait->start_ns;
	}
	if (walk->lock_waiters.count && thread->parent == TACHO_NO_ID)
		return *tacho_vec_last(&walk->lock_waiters);
	if (thread->parent == TACHO_NO_ID)
		return (struct path_position){ .thread = TACHO_NO_ID,
					       .time_ns = thread->life.start_ns };
	return (struct path_position){ .thread = thread->parent,
				       .time_ns = TACHO_MIN(thread->life.start_ns, from.time_ns) };
}

/* The last thread of a command, if the recording ends with that command; else TACHO_NO_ID. */
static uint32_t last_of_command(const struct path_search *walk)
{
	const struct tacho_schedule *schedule = walk->schedule;

	for (size_t i = schedule->exits.count; i--;) {
		const struct tacho_schedule_thread *thread =
			&walk->threads[schedule->exits.items[i]];

		if (schedule->extent.end_ns - thread->life.end_ns > MAX_TAIL_NS)
			break;
		if (thread->parent_pid)
			continue;

		/* Threads that an exit kills end later, but have only been waiting. */
		const uint32_t first =
			tacho_schedule_find(schedule, thread->pid, thread->life.end_ns);
		if (first == TACHO_NO_ID || !walk->threads[first].exited)
			continue;
		return thread->life.end_ns - TACHO_MIN(thread->life.end_ns,
						       walk->threads[first].life.end_ns) <=
				       MAX_EXIT_SLACK_NS
			       ? first
			       : schedule->exits.items[i];
	}
	return TACHO_NO_ID;
}

/* Of the threads that lasted longest, the one that ran most. */
static uint32_t busiest_at_end(const struct path_search *walk)
{
	uint64_t best_running_ns = 0;
	uint32_t best = 0;

	for (uint32_t id = 0; id < walk->schedule->threads.count; id++) {
		const uint64_t running_ns = tacho_schedule_running_ns(&walk->threads[id]);
		const int order =
			TACHO_CMP(walk->threads[id].life.end_ns, walk->threads[best].life.end_ns);

		if (order > 0 || (order == 0 && running_ns >= best_running_ns)) {
			best = id;
			best_running_ns = running_ns;
		}
	}
	return best;
}

static bool add_step(const struct tacho_schedule *schedule, int32_t tid, struct tacho_span rest,
		     struct tacho_thread_ranges *out)
{
	for (struct tacho_span part; tacho_schedule_next_recorded(schedule, &rest, &part);)
		if (!tacho_thread_ranges_add(out, tid, part))
			return false;
	return true;
}

struct tacho_error *tacho_critical_path_find(const struct tacho_schedule *schedule,
					     struct tacho_thread_ranges *out,
					     uint64_t *out_unexplained_ns)
{
	TACHO_LOCAL(path_search)
	walk = { schedule, schedule->threads.items, .first_later = schedule->threads.count };

	*out_unexplained_ns = 0;
	if (!schedule->threads.count)
		return NULL;

	struct path_position at = { .thread = last_of_command(&walk) };
	if (at.thread == TACHO_NO_ID)
		at.thread = busiest_at_end(&walk);
	at.time_ns = walk.threads[at.thread].life.end_ns;
	/* Each step goes to an earlier time, or to an earlier thread. */
	while (at.thread != TACHO_NO_ID) {
		struct path_position next = walk_back(&walk, at);

		if (walk.lock_waiters.count && next.time_ns <= holder_from_ns(&walk))
			next = walk.lock_waiters.items[--walk.lock_waiters.count];
		if (walk.failed || !add_step(schedule, walk.threads[at.thread].tid,
					     (struct tacho_span){ next.time_ns, at.time_ns }, out))
			return tacho_error_no_memory();
		at = next;
	}
	*out_unexplained_ns = schedule->has_wakers ? 0 : walk.unexplained_ns;
	return NULL;
}

static struct tacho_error *select_path(const struct tacho_selector *selector,
				       struct tacho_stream *pass,
				       struct tacho_diagnostics *diagnostics,
				       struct tacho_thread_ranges *out)
{
	TACHO_LOCAL(tacho_schedule) schedule = { .finds_locks = true };
	uint64_t unexplained_ns;

	if (!tacho_recording_has_spans(&pass->recording))
		return tacho_error_new(TACHO_ERR_INVALID, "record with --wall",
				       "%s needs the time off the CPU, which %s lacks",
				       selector->option, pass->name);
	TACHO_TRY(tacho_schedule_read(&schedule, pass));
	TACHO_TRY(tacho_critical_path_find(&schedule, out, &unexplained_ns));

	const double share =
		(double)unexplained_ns / (double)TACHO_MAX(tacho_thread_ranges_length(out), 1);
	if (share >= MIN_UNEXPLAINED_WARNING)
		tacho_warn_share(
			diagnostics, TACHO_WARN_NO_WAKERS, pass->name, share,
			"record as root, or use 'report --latency' to see what the other threads did",
			"%.1f%% of the critical path is waits whose wakers were not recorded, so it "
			"may miss the threads that they waited for",
			100 * share);
	return NULL;
}

struct tacho_selector tacho_critical_path_selector(void)
{
	return (struct tacho_selector){ .option = "--critical-path",
					.select = select_path,
					.adds_up = true };
}
