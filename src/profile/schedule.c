#include "profile/schedule.h"

#include "format/pause.h"
#include "format/syscalls.h"
#include "stream/lock_waits.h"

#define MAX_WAKER_TID ((1 << 28) - 1)

struct latest_thread {
	int64_t tid;
	uint32_t id_plus_1;
};

struct schedule_reader {
	struct tacho_schedule *schedule;
	const struct tacho_recording *recording;
	bool has_spans;
	size_t pauses_passed;
};

void tacho_schedule_fini(struct tacho_schedule *schedule)
{
	tacho_vec_each(thread, &schedule->threads)
		tacho_vec_fini(&thread->waits);
	tacho_vec_fini(&schedule->threads);
	tacho_vec_fini(&schedule->exits);
	tacho_vec_fini(&schedule->pauses);
	tacho_table_fini(&schedule->latest);
}

bool tacho_recording_has_schedule(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if ((*event)->attr.context_switch || tacho_event_has_spans(*event))
			return true;
	return false;
}

uint32_t tacho_schedule_find(const struct tacho_schedule *schedule, int32_t tid, uint64_t time_ns)
{
	const struct latest_thread *latest = tacho_table_find(&schedule->latest, &(int64_t){ tid });
	uint32_t id = latest ? latest->id_plus_1 - 1 : TACHO_NO_ID;

	while (id != TACHO_NO_ID && schedule->threads.items[id].life.start_ns > time_ns)
		id = schedule->threads.items[id].previous;
	return id;
}

size_t tacho_schedule_waits_before(const struct tacho_schedule_thread *thread, uint64_t time_ns)
{
	size_t low = 0, high = thread->waits.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->waits.items[middle].start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t tacho_schedule_running_ns(const struct tacho_schedule_thread *thread)
{
	uint64_t running_ns = tacho_span_length(thread->life);

	tacho_vec_each(wait, &thread->waits)
		running_ns -= wait->end_ns - wait->start_ns;
	return running_ns;
}

bool tacho_schedule_next_recorded(const struct tacho_schedule *schedule, struct tacho_span *rest,
				  struct tacho_span *out)
{
	const struct tacho_span *pauses = schedule->pauses.items;
	size_t next = 0;

	for (size_t high = schedule->pauses.count; next < high;) {
		const size_t middle = next + (high - next) / 2;

		if (pauses[middle].end_ns <= rest->start_ns)
			next = middle + 1;
		else
			high = middle;
	}
	for (; next < schedule->pauses.count && pauses[next].start_ns <= rest->start_ns; next++)
		rest->start_ns = pauses[next].end_ns;
	*out = *rest;
	if (next < schedule->pauses.count)
		out->end_ns = TACHO_MIN(out->end_ns, pauses[next].start_ns);
	rest->start_ns = out->end_ns;
	return out->start_ns < out->end_ns;
}

uint64_t tacho_schedule_recorded_ns(const struct tacho_schedule *schedule, struct tacho_span span)
{
	uint64_t ns = 0;

	for (struct tacho_span part; tacho_schedule_next_recorded(schedule, &span, &part);)
		ns += tacho_span_length(part);
	return ns;
}

static void extend(struct tacho_schedule *schedule, struct tacho_span span)
{
	struct tacho_span *extent = &schedule->extent;

	extent->start_ns =
		extent->end_ns ? TACHO_MIN(extent->start_ns, span.start_ns) : span.start_ns;
	extent->end_ns = TACHO_MAX(extent->end_ns, span.end_ns);
}

/* The time up to which a thread's history is settled. */
static uint64_t known_until(const struct tacho_schedule_thread *thread)
{
	return thread->waits.count ? tacho_vec_last(&thread->waits)->end_ns : thread->life.start_ns;
}

static void switch_in(struct tacho_schedule_thread *thread, uint64_t time_ns)
{
	if (thread->off_cpu)
		tacho_vec_last(&thread->waits)->end_ns = TACHO_MAX(known_until(thread), time_ns);
	thread->off_cpu = false;
}

static bool switch_out(struct tacho_schedule_thread *thread, uint64_t time_ns, bool ready)
{
	const uint64_t start_ns = TACHO_MAX(known_until(thread), time_ns);

	if (thread->off_cpu || thread->life.end_ns)
		return true;
	thread->off_cpu =
		tacho_vec_push(&thread->waits, (struct tacho_schedule_wait){ start_ns, start_ns,
									     .only_ready = ready });
	return thread->off_cpu;
}

static void end_life(struct tacho_schedule_thread *thread, uint64_t time_ns)
{
	switch_in(thread, time_ns);
	if (!thread->life.end_ns)
		thread->life.end_ns = TACHO_MAX(known_until(thread), time_ns);
}

/* With a `start_ns`, it is a new thread even if its tid is known. NULL without memory. */
static struct tacho_schedule_thread *get_thread(struct tacho_schedule *schedule, int32_t pid,
						int32_t tid, uint64_t start_ns)
{
	struct latest_thread *latest = tacho_table_get(&schedule->latest, &(int64_t){ tid });

	if (!latest)
		return NULL;

	const uint32_t previous = latest->id_plus_1 - 1;
	if (previous != TACHO_NO_ID && !start_ns) {
		schedule->threads.items[previous].unseen = false;
		return &schedule->threads.items[previous];
	}
	if (previous != TACHO_NO_ID)
		end_life(&schedule->threads.items[previous], start_ns);
	if (!tacho_vec_push(&schedule->threads,
			    (struct tacho_schedule_thread){ pid, tid, TACHO_NO_ID, previous,
							    .life.start_ns = start_ns }))
		return NULL;
	latest->id_plus_1 = (uint32_t)schedule->threads.count;
	return tacho_vec_last(&schedule->threads);
}

static enum tacho_wait_end ending_of(const struct schedule_reader *reader,
				     const struct tacho_wait *wait)
{
	static const char *const alone[] = { "nanosleep", "clock_nanosleep",
					     "fsync",	  "fdatasync",
					     "sync",	  "syncfs",
					     "msync",	  "sync_file_range" };

	if (wait->waker.kind != TACHO_WAKER_UNKNOWN || wait->cause == TACHO_WAIT_PAGE_FAULT)
		return TACHO_ENDED_AS_RECORDED;
	if (wait->resource.kind == TACHO_RESOURCE_CHILD)
		return TACHO_ENDED_BY_CHILD;
	if (reader->schedule->has_wakers && wait->resource.kind)
		return wait->resource.kind == TACHO_RESOURCE_LOCK   ? TACHO_ENDED_BY_SIBLING
		       : wait->resource.kind == TACHO_RESOURCE_PIPE ? TACHO_ENDED_BY_CLOSE
								    : TACHO_ENDED_AS_RECORDED;
	if (wait->cause != TACHO_WAIT_SYSCALL)
		return TACHO_ENDED_BY_ANYTHING;

	const char *name =
		tacho_syscall_name(tacho_syscalls_find(reader->recording->arch), wait->syscall);
	for (size_t i = 0; name && i < TACHO_COUNT(alone); i++)
		if (strcmp(name, alone[i]) == 0)
			return TACHO_ENDED_AS_RECORDED;
	return TACHO_ENDED_BY_ANYTHING;
}

/* The pieces of a long wait, and the delay after a sleep, join the wait that they go on from. */
static bool add_span(const struct schedule_reader *reader, struct tacho_schedule_thread *thread,
		     const struct tacho_sample *sample, const struct tacho_machine *machine,
		     struct tacho_span span)
{
	const bool asleep = strcmp(sample->record->event->name, TACHO_EVENT_SLEEPING) == 0;
	struct tacho_schedule_wait *last =
		thread->waits.count ? tacho_vec_last(&thread->waits) : NULL;
	struct tacho_wait wait;

	span.start_ns = TACHO_MAX(span.start_ns, known_until(thread));
	if (span.start_ns >= span.end_ns || thread->life.end_ns)
		return true;
	if (!last || last->end_ns != span.start_ns ||
	    (asleep ? last->only_ready || last->ready_ns || last->waker_tid
		    : !last->only_ready && tacho_span_length(span) > UINT32_MAX - last->ready_ns)) {
		if (!(last = tacho_vec_add(&thread->waits)))
			return false;
		*last = (struct tacho_schedule_wait){ span.start_ns, .only_ready = !asleep };
	}
	last->end_ns = span.end_ns;
	if (!asleep) {
		last->ready_ns += (uint32_t)tacho_span_length(span);
		return true;
	}
	tacho_wait_of(sample, &wait);
	last->ending = reader->schedule->finds_locks && wait.waker.kind != TACHO_WAKER_TIMER &&
				       tacho_wait_takes_lock(sample, machine, &wait)
			       ? TACHO_ENDED_BY_UNLOCK
			       : ending_of(reader, &wait);
	if (wait.waker.kind == TACHO_WAKER_THREAD && wait.waker.tid > 0 &&
	    wait.waker.tid <= MAX_WAKER_TID)
		last->waker_tid = (uint32_t)wait.waker.tid;
	return true;
}

/* Idle CPUs, and threads that have been reaped, have no tid. */
static bool is_of_thread(const struct tacho_record *record)
{
	return record->tid > 0 && record->time_ns;
}

/* With only the records of switches, a thread is asleep after a pause until it is seen to run. */
static bool pass_pauses(struct schedule_reader *reader, uint64_t time_ns)
{
	struct tacho_schedule *schedule = reader->schedule;
	uint64_t resumed_ns = 0;

	while (!reader->has_spans && reader->pauses_passed < schedule->pauses.count &&
	       schedule->pauses.items[reader->pauses_passed].end_ns <= time_ns)
		resumed_ns = schedule->pauses.items[reader->pauses_passed++].end_ns;
	for (size_t i = 0; resumed_ns && i < schedule->threads.count; i++)
		if (!switch_out(&schedule->threads.items[i], resumed_ns, false))
			return false;
	return true;
}

static struct tacho_error *take_sample(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct schedule_reader *reader = state;
	const struct tacho_record *record = sample->record;
	struct tacho_span span;

	(void)event;
	if (!is_of_thread(record))
		return NULL;
	if (!pass_pauses(reader, record->time_ns))
		return tacho_error_no_memory();

	struct tacho_schedule_thread *thread =
		get_thread(reader->schedule, record->pid, record->tid, 0);
	if (!thread)
		return tacho_error_no_memory();
	if (tacho_sample_span(sample, &span)) {
		extend(reader->schedule, span);
		return add_span(reader, thread, sample, machine, span) ? NULL
								       : tacho_error_no_memory();
	}
	extend(reader->schedule, (struct tacho_span){ record->time_ns, record->time_ns });
	switch_in(thread, record->time_ns); /* in case that record was lost */
	return NULL;
}

static struct tacho_error *take_switch(void *state, const struct tacho_switch *change,
				       const struct tacho_machine *machine)
{
	struct schedule_reader *reader = state;
	const struct tacho_record *record = change->record;
	const size_t known = reader->schedule->threads.count;

	(void)machine;
	if (reader->has_spans || !is_of_thread(record))
		return NULL;
	if (!pass_pauses(reader, record->time_ns))
		return tacho_error_no_memory();

	struct tacho_schedule_thread *thread =
		get_thread(reader->schedule, record->pid, record->tid, 0);
	extend(reader->schedule, (struct tacho_span){ record->time_ns, record->time_ns });
	if (!thread || (change->out && !switch_out(thread, record->time_ns, change->preempted)))
		return tacho_error_no_memory();
	if (change->out)
		return NULL;
	/* One that is first seen as it comes in has been waiting all along. */
	if (reader->schedule->threads.count > known &&
	    !switch_out(thread, reader->schedule->extent.start_ns, false))
		return tacho_error_no_memory();
	switch_in(thread, record->time_ns);
	return NULL;
}

static struct tacho_error *take_fork(void *state, const struct tacho_task *task,
				     const struct tacho_machine *machine)
{
	const struct schedule_reader *reader = state;
	struct tacho_schedule *schedule = reader->schedule;

	(void)machine;
	if (!task->time_ns || task->tid <= 0 || task->parent_tid == task->tid)
		return NULL;

	const struct tacho_schedule_thread *parent =
		get_thread(schedule, task->parent_pid, task->parent_tid, 0);
	if (!parent)
		return tacho_error_no_memory();

	const uint32_t parent_id = (uint32_t)(parent - schedule->threads.items);
	struct tacho_schedule_thread *thread =
		get_thread(schedule, task->pid, task->tid, task->time_ns);
	if (!thread || (!reader->has_spans && !switch_out(thread, task->time_ns, true)))
		return tacho_error_no_memory();
	thread->parent = parent_id;
	thread->unseen = true;
	thread->parent_pid = task->pid == task->parent_pid
				     ? schedule->threads.items[parent_id].parent_pid
				     : task->parent_pid;
	extend(schedule, (struct tacho_span){ task->time_ns, task->time_ns });
	return NULL;
}

static struct tacho_error *take_exit(void *state, const struct tacho_task *task,
				     const struct tacho_machine *machine)
{
	struct tacho_schedule *schedule = ((struct schedule_reader *)state)->schedule;

	(void)machine;
	if (!task->time_ns || task->tid <= 0)
		return NULL;

	struct tacho_schedule_thread *thread = get_thread(schedule, task->pid, task->tid, 0);
	if (thread && thread->life.end_ns)
		return NULL;
	if (!thread ||
	    !tacho_vec_push(&schedule->exits, (uint32_t)(thread - schedule->threads.items)))
		return tacho_error_no_memory();
	end_life(thread, task->time_ns);
	thread->exited = true;
	extend(schedule, (struct tacho_span){ task->time_ns, task->time_ns });
	return NULL;
}

/* Another thread that calls exec goes on under the tid of the first, which has exited. */
static bool take_over(struct tacho_schedule *schedule, int32_t pid, uint64_t time_ns)
{
	struct tacho_schedule_thread *first = get_thread(schedule, pid, pid, time_ns);

	for (uint32_t id = (uint32_t)schedule->threads.count - 1; first && id--;) {
		struct tacho_schedule_thread *caller = &schedule->threads.items[id];

		if (caller->pid == pid && !caller->life.end_ns) {
			end_life(caller, time_ns);
			first->parent = id;
			first->parent_pid = caller->parent_pid;
			break;
		}
	}
	return first;
}

/* A command's run starts at its exec, before its first sample. */
static struct tacho_error *take_comm(void *state, const struct tacho_comm *comm,
				     const struct tacho_machine *machine)
{
	struct tacho_schedule *schedule = ((struct schedule_reader *)state)->schedule;
	const uint64_t time_ns = comm->record->time_ns;

	(void)machine;
	if (!comm->exec || !time_ns || comm->tid <= 0)
		return NULL;
	extend(schedule, (struct tacho_span){ time_ns, time_ns });

	const struct tacho_schedule_thread *thread = get_thread(schedule, comm->pid, comm->tid, 0);
	return thread && (!thread->exited || take_over(schedule, comm->pid, time_ns))
		       ? NULL
		       : tacho_error_no_memory();
}

/* A recording whose first change resumes sampling began without it. */
static struct tacho_error *take_update(void *state, const struct tacho_event_update *update,
				       const struct tacho_machine *machine)
{
	struct tacho_schedule *schedule = ((struct schedule_reader *)state)->schedule;
	struct tacho_pause_change change;

	(void)machine;
	if (!tacho_pause_change_of(update, &change))
		return NULL;
	if (schedule->pauses.count) {
		struct tacho_span *last = tacho_vec_last(&schedule->pauses);

		if (change.resumes && last->end_ns == UINT64_MAX)
			last->end_ns = TACHO_MAX(change.time_ns, last->start_ns);
		if (change.resumes || change.time_ns < last->end_ns)
			return NULL;
	}

	const struct tacho_span pause = { change.resumes ? 0 : change.time_ns,
					  change.resumes ? change.time_ns : UINT64_MAX };
	return tacho_vec_push(&schedule->pauses, pause) ? NULL : tacho_error_no_memory();
}

static int by_exit(const void *a, const void *b, void *context)
{
	const struct tacho_schedule_thread *threads = context;
	const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const int order = TACHO_CMP(threads[left].life.end_ns, threads[right].life.end_ns);

	return order ? order : TACHO_CMP(left, right);
}

struct tacho_error *tacho_schedule_read(struct tacho_schedule *schedule,
					struct tacho_stream *stream)
{
	struct schedule_reader reader = { schedule, &stream->recording,
					  .has_spans =
						  tacho_recording_has_spans(&stream->recording) };
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .sample = take_sample,
					 .context_switch = take_switch,
					 .fork = take_fork,
					 .exit = take_exit,
					 .comm = take_comm,
					 .event_update = take_update };

	tacho_vec_each(event, &stream->recording.events)
		schedule->has_wakers |= strcmp((*event)->name, TACHO_EVENT_RUNNABLE) == 0;
	schedule->latest = TACHO_TABLE(int64_t, struct latest_thread);
	TACHO_TRY(tacho_stream_run(stream, &tool, &reader));
	tacho_vec_each(thread, &schedule->threads) {
		end_life(thread, thread->unseen ? thread->life.start_ns : schedule->extent.end_ns);
		thread->life.start_ns = TACHO_MAX(thread->life.start_ns, schedule->extent.start_ns);
	}
	tacho_vec_sort_with(&schedule->exits, by_exit, schedule->threads.items);
	return NULL;
}
