#include "record/wall.h"

#include "base/clock.h"
#include "kernel/proc.h"

#define EXITS_WORTH_A_SWEEP 1024
#define LONGEST_EXIT_NS (10 * TACHO_NS_PER_S)
/* A thread that switches so often within this time is spared the copying of known stacks. */
#define QUICK_SWITCHES 100
#define QUICK_SWITCHES_NS (50 * TACHO_NS_PER_MS)
/* A thread can be woken while it is still on its way off the CPU. */
#define LONGEST_SWITCH_NS 50000
#define MAX_WORDS 7680
#define WORD sizeof(uint64_t)

static struct tacho_wall_thread *thread_at(const struct tacho_wall_clock *wall, uint32_t index)
{
	return tacho_table_at(&wall->threads, index);
}

void tacho_wall_clock_init(struct tacho_wall_clock *wall, const struct tacho_schema *schema,
			   struct tacho_file_totals *totals, struct tacho_runtimes *runtimes)
{
	*wall = (struct tacho_wall_clock){
		.schema = schema,
		.totals = totals,
		.runtimes = runtimes,
		.threads = TACHO_TABLE(int64_t, struct tacho_wall_thread),
	};
	tacho_wakers_init(&wall->wakers, &schema->wakeups);
}

static void thread_fini(struct tacho_wall_thread *thread)
{
	tacho_held_stack_fini(&thread->stack);
	tacho_held_stack_fini(&thread->waker_stack);
	tacho_sleep_cause_fini(&thread->cause);
	tacho_switch_notes_fini(&thread->notes);
}

void tacho_wall_clock_fini(struct tacho_wall_clock *wall)
{
	for (uint32_t i = 0; i < wall->threads.count; i++)
		thread_fini(thread_at(wall, i));
	tacho_table_fini(&wall->threads);
	tacho_known_stacks_fini(&wall->known_stacks);
	tacho_wakers_fini(&wall->wakers);
	tacho_text_fini(&wall->raw);
}

static struct tacho_wall_thread *get_thread(struct tacho_wall_clock *wall, int32_t pid, int32_t tid)
{
	struct tacho_wall_thread *thread = tacho_table_get(&wall->threads, &(int64_t){ tid });

	if (thread)
		thread->pid = pid;
	return thread;
}

static void forget_waker(struct tacho_wall_thread *thread)
{
	thread->waker = (struct tacho_waker){ 0 };
	tacho_held_stack_clear(&thread->waker_stack);
}

static void forget_wait(struct tacho_wall_thread *thread)
{
	thread->state = NULL;
	thread->looked_ns = thread->forked_ns = thread->arrivals = 0;
	thread->is_noted = thread->stack_is_looked = false;
	tacho_held_stack_clear(&thread->stack);
	tacho_sleep_cause_clear(&thread->cause);
	forget_waker(thread);
}

static void take_note(void *context, const struct tacho_switch_note *note, size_t size)
{
	struct tacho_wall_clock *wall = context;
	struct tacho_wall_thread *thread = tacho_table_get(&wall->threads, &(int64_t){ note->tid });

	tacho_wakers_learn_tid(&wall->wakers, note->kernel_tid, note->tid);
	if (thread)
		tacho_switch_notes_add(&thread->notes, note, size);
}

void tacho_wall_clock_read_notes(struct tacho_wall_clock *wall)
{
	if (wall->known_stacks.bpf)
		tacho_waits_bpf_drain(wall->known_stacks.bpf, take_note, wall);
}

void tacho_wall_clock_add_kernel_frames(struct tacho_wall_clock *wall, struct tacho_sample *sample)
{
	struct tacho_wall_thread *thread = tacho_wall_clock_find(wall, sample->record->tid);
	const uint64_t time_ns = sample->record->time_ns;

	if (!thread || sample->record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		return;
	tacho_switch_notes_take(&thread->notes, thread->switched_in_ns);

	/* Which of the two is stamped first depends on the kernel. */
	const struct tacho_switch_note *note = tacho_switch_notes_peek(&thread->notes);
	const bool is_its = note && note->time_ns < time_ns + TACHO_NS_PER_MS &&
			    time_ns < note->time_ns + TACHO_NS_PER_MS;
	const size_t count = is_its ? note->frame_count : 0;

	if (count) {
		wall->kernel_chain[0] = (uint64_t)PERF_CONTEXT_KERNEL;
		memcpy(wall->kernel_chain + 1,
		       (const char *)note + tacho_switch_note_frames_at(note), count * WORD);
	}
	sample->callchain = wall->kernel_chain;
	sample->callchain_depth = count ? 1 + count : 0;
}

static bool switches_quickly(struct tacho_wall_thread *thread, uint64_t now_ns)
{
	if (now_ns > thread->counted_ns + QUICK_SWITCHES_NS) {
		thread->counted_ns = now_ns;
		thread->quick_switches = 0;
	}
	return thread->quick_switches >= QUICK_SWITCHES;
}

struct tacho_error *tacho_wall_clock_set_stack(struct tacho_wall_clock *wall,
					       const struct tacho_sample *sample,
					       const struct tacho_sample *copied)
{
	const struct tacho_record *record = sample->record;
	const struct tacho_live_overlay *overlay = &wall->runtimes->overlay;
	struct tacho_wall_thread *thread = get_thread(wall, record->pid, record->tid);

	if (thread && thread->state)
		forget_wait(thread);
	if (!thread || !tacho_held_stack_set(&thread->stack, sample, overlay))
		return tacho_error_no_memory();
	/* A runtime's frames can change while the native ones stay. */
	if (switches_quickly(thread, record->time_ns) && wall->known_stacks.cpu &&
	    !overlay->words.count)
		return tacho_known_stacks_add(&wall->known_stacks, copied, sample);
	return NULL;
}

/* Writing. */

enum piece {
	PIECE_CONTINUES,
	PIECE_LAST,
	PIECE_WOKEN, /* the last of a sleep whose end was seen */
};

static struct tacho_cursor words_of(const struct tacho_addresses *words)
{
	return (struct tacho_cursor){ .pos = (const void *)words->items,
				      .left = words->count * WORD };
}

static size_t word_count(const struct tacho_held_stack *stack)
{
	return stack->chain.count + stack->overlay.words.count;
}

static struct tacho_wait wait_of(const struct tacho_wall_clock *wall,
				 struct tacho_wall_thread *thread, enum piece piece)
{
	struct tacho_sleep_cause *cause = &thread->cause;
	const struct tacho_held_stack *at = &thread->waker_stack;
	struct tacho_wait wait = {
		.start_ns = thread->start_ns,
		.continues = piece == PIECE_CONTINUES,
		.cause = cause->cause,
		.syscall = cause->syscall,
		.resource = { cause->kind, cause->number, tacho_text_string(&cause->name) },
	};

	if (piece != PIECE_WOKEN && thread->state != wall->schema->runnable)
		return wait;
	wait.waker = thread->waker;
	if (word_count(at) && word_count(at) + word_count(&thread->stack) <= MAX_WORDS) {
		wait.waker.callchain = words_of(&at->chain);
		wait.waker.overlay.words = words_of(&at->overlay.words);
		wait.waker.overlay.end = at->overlay.words.count
						 ? at->overlay.end
						 : (at->misc & TACHO_MISC_STACK_END_MASK) >>
							   TACHO_MISC_STACK_END_SHIFT;
	}
	return wait;
}

static void write_span(struct tacho_wall_clock *wall, struct tacho_wall_thread *thread,
		       uint64_t until_ns, enum piece piece, struct tacho_text *out)
{
	if (!thread->state || until_ns <= thread->since_ns)
		return;

	const struct tacho_held_stack *stack = &thread->stack;
	const struct tacho_addresses *of_waker = &thread->waker_stack.overlay.words;
	const struct tacho_wait wait = wait_of(wall, thread, piece);
	struct tacho_record record = tacho_schema_stamp(
		thread->state, PERF_RECORD_SAMPLE,
		stack->ip || stack->chain.count ? stack->misc : PERF_RECORD_MISC_USER);

	wall->raw.length = 0;
	tacho_encode_wait(&wall->raw, &wait);
	out->failed |= wall->raw.failed;

	const struct tacho_sample sample = { .record = &record,
					     .ip = stack->ip,
					     .period = until_ns - thread->since_ns,
					     .callchain = stack->chain.items,
					     .callchain_depth = stack->chain.count,
					     .raw = { wall->raw.bytes, wall->raw.length } };
	record.time_ns = until_ns;
	record.pid = thread->pid;
	record.tid = (int32_t)thread->tid;
	record.cpu = thread->cpu;
	tacho_runtime_functions_define(&wall->runtimes->functions, of_waker->items, of_waker->count,
				       record.id, out);
	if (tacho_runtimes_encode(wall->runtimes, &sample, &stack->overlay, out))
		tacho_file_totals_add(wall->totals, until_ns);
	thread->since_ns = until_ns;
	if (piece != PIECE_CONTINUES)
		thread->start_ns = until_ns;
}

/* The end of a sleep. */

static void check_look(struct tacho_wall_thread *thread, uint64_t end_ns)
{
	if (thread->looked_ns <= end_ns)
		return;
	if (thread->stack_is_looked)
		tacho_held_stack_clear(&thread->stack);
	tacho_sleep_cause_clear(&thread->cause);
}

/* Every sleep gets a last piece, however short, as that has its waker. */
static void end_sleep(struct tacho_wall_clock *wall, struct tacho_wall_thread *thread,
		      uint64_t woken_ns, bool time_is_known, struct tacho_text *out)
{
	struct tacho_sleep_cause *cause = &thread->cause;
	struct tacho_waker *waker = &thread->waker;
	const bool timed_out = cause->deadline_ns && woken_ns >= cause->deadline_ns;

	if (waker->kind != TACHO_WAKER_THREAD && timed_out) {
		waker->kind = TACHO_WAKER_TIMER;
	} else if (!waker->kind && cause->cause == TACHO_WAIT_SYSCALL) {
		const struct tacho_recent_exit *exit = tacho_recent_exits_find(
			&wall->exits,
			&(struct tacho_unexplained_sleep){ thread->pid,
							   thread->start_ns,
							   woken_ns,
							   { cause->kind, cause->number, "" },
							   wall->schema->wakeups.id });

		if (exit)
			*waker = (struct tacho_waker){ .kind = TACHO_WAKER_THREAD,
						       .pid = exit->pid,
						       .tid = exit->tid };
	}
	if (cause->kind == TACHO_RESOURCE_CHILD && !cause->number &&
	    waker->kind == TACHO_WAKER_THREAD && waker->pid != thread->pid)
		cause->number = (uint64_t)waker->pid;
	woken_ns = TACHO_MAX(woken_ns, TACHO_MAX(thread->since_ns, wall->rounds_ns[0]) + 1);
	waker->time_ns = time_is_known ? woken_ns : 0;
	write_span(wall, thread, woken_ns, PIECE_WOKEN, out);
	thread->state = wall->schema->runnable; /* NULL only if the wake-up was the switch in */
}

static bool next_run_delay(const struct tacho_wall_thread *thread, uint64_t *out_ns)
{
	const struct tacho_switch_note *next = tacho_switch_notes_peek(&thread->notes);
	uint32_t arrivals = next ? next->arrivals : 0;

	if (next)
		*out_ns = next->run_delay_ns;
	else if (!tacho_proc_run_delay(thread->pid, (int32_t)thread->tid, out_ns, &arrivals))
		return false;
	return arrivals == thread->arrivals + 1;
}

/*
 * A wake-up from outside the target is not seen, but the scheduler adds up each thread's waits for
 * a CPU. This may move the threads.
 */
static bool find_wait_for_cpu(struct tacho_wall_clock *wall, int32_t tid, uint64_t *out_ns)
{
	const struct tacho_wall_thread *thread = tacho_wall_clock_find(wall, tid);

	if (!thread || thread->state != wall->schema->sleeping || !thread->arrivals ||
	    thread->waker.time_ns >= thread->start_ns)
		return false;
	if (!next_run_delay(thread, out_ns)) {
		tacho_wall_clock_read_notes(wall);
		thread = tacho_wall_clock_find(wall, tid);
		if (!tacho_switch_notes_peek(&thread->notes) || !next_run_delay(thread, out_ns))
			return false;
	}
	*out_ns -= thread->run_delay_ns;
	return true;
}

static struct tacho_error *switch_in(struct tacho_wall_clock *wall,
				     const struct tacho_record *record, struct tacho_text *out)
{
	const uint64_t now_ns = record->time_ns;
	uint64_t delay_ns = 0;
	const bool has_delay = find_wait_for_cpu(wall, record->tid, &delay_ns);
	struct tacho_wall_thread *thread = get_thread(wall, record->pid, record->tid);

	if (!thread)
		return tacho_error_no_memory();
	if (thread->state == wall->schema->sleeping) {
		uint64_t woken_ns = now_ns - (has_delay ? TACHO_MIN(delay_ns, now_ns) : 0);

		/* One from before the switch out may have ended an earlier sleep before it began.
		 */
		if (thread->waker.time_ns >= thread->start_ns ||
		    (thread->waker.kind && woken_ns < thread->start_ns + LONGEST_SWITCH_NS))
			woken_ns = thread->waker.time_ns;
		else
			forget_waker(thread);
		check_look(thread, now_ns);
		end_sleep(wall, thread, woken_ns, has_delay || thread->waker.kind, out);
	}
	/* Not from the fork on, as the thread might be one that is not followed. */
	if (!thread->state && thread->forked_ns > wall->resumed_ns) {
		thread->state =
			wall->schema->runnable ? wall->schema->runnable : wall->schema->preempted;
		thread->start_ns = thread->since_ns = thread->forked_ns;
		thread->cpu = TACHO_MAX(record->cpu, 0);
	}
	write_span(wall, thread, now_ns, PIECE_LAST, out);
	forget_wait(thread);
	thread->switched_in_ns = now_ns;
	return NULL;
}

static struct tacho_error *switch_out(struct tacho_wall_clock *wall,
				      const struct tacho_switch *change)
{
	const struct tacho_record *record = change->record;
	struct tacho_wall_thread *thread = get_thread(wall, record->pid, record->tid);

	if (!thread)
		return tacho_error_no_memory();

	const struct tacho_switch_note *note =
		tacho_switch_notes_take(&thread->notes, record->time_ns);
	if (thread->exited)
		return NULL;
	if (thread->state) { /* records were lost */
		forget_wait(thread);
	} else if (thread->switched_in_ns > wall->resumed_ns) {
		const uint64_t run_ns = record->time_ns - thread->switched_in_ns;

		thread->unsampled_ns += (int64_t)run_ns;
		tacho_missed_ticks_add_run(&thread->missed, run_ns);
	}
	if (change->preempted || thread->waker.time_ns + LONGEST_SWITCH_NS < record->time_ns)
		forget_waker(thread);
	thread->state = change->preempted ? wall->schema->preempted : wall->schema->sleeping;
	thread->start_ns = thread->since_ns = record->time_ns;
	thread->cpu = TACHO_MAX(record->cpu, 0);
	thread->forked_ns = 0;
	thread->quick_switches++;
	if (!note || note->time_ns < thread->switched_in_ns)
		return NULL;
	thread->is_noted = true;
	thread->run_delay_ns = note->run_delay_ns;
	thread->arrivals = note->arrivals;
	if (!change->preempted)
		tacho_sleep_cause_set(&thread->cause, &note->call, &note->file,
				      tacho_switch_note_second_file(note), wall->runtimes->clock,
				      note->time_ns);
	return note->known_stack ? tacho_known_stacks_get(&wall->known_stacks, note->known_stack,
							  &thread->stack)
				 : NULL;
}

struct tacho_error *tacho_wall_clock_switch(struct tacho_wall_clock *wall,
					    const struct tacho_switch *change,
					    struct tacho_text *out)
{
	if (change->record->tid <= 0) /* an idle CPU, or a thread that has been reaped */
		return NULL;
	return change->out ? switch_out(wall, change) : switch_in(wall, change->record, out);
}

struct tacho_error *tacho_wall_clock_wake(struct tacho_wall_clock *wall,
					  struct tacho_wall_thread *thread,
					  const struct tacho_waker *waker,
					  const struct tacho_sample *at)
{
	const struct tacho_waker *known = &thread->waker;
	const bool repeats =
		known->kind &&
		(thread->state ? known->time_ns >= thread->start_ns
			       : known->tid == waker->tid &&
					 known->time_ns + LONGEST_SWITCH_NS >= waker->time_ns);

	if (thread->state && thread->state != wall->schema->sleeping)
		return NULL;
	if (!repeats || (known->kind != TACHO_WAKER_THREAD && waker->kind == TACHO_WAKER_THREAD)) {
		forget_waker(thread);
		thread->waker = *waker;
	}
	if (!at || at->callchain_depth <= thread->waker_stack.chain.count)
		return NULL;
	return tacho_held_stack_set(&thread->waker_stack, at, &wall->runtimes->overlay)
		       ? NULL
		       : tacho_error_no_memory();
}

bool tacho_wall_clock_running(struct tacho_wall_clock *wall, struct tacho_sample *sample)
{
	const struct tacho_record *record = sample->record;
	struct tacho_wall_thread *thread = tacho_wall_clock_find(wall, record->tid);

	if (thread && (thread->state || thread->forked_ns))
		forget_wait(thread);
	if (!thread || thread->switched_in_ns <= wall->resumed_ns ||
	    record->time_ns < thread->switched_in_ns)
		return true;

	const struct tacho_clock_tick tick = {
		.period_ns = sample->period,
		.run_ns = record->time_ns - thread->switched_in_ns,
		.in_kernel =
			(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	if (tacho_switch_overlap_has(&wall->overlap, tick, &thread->unsampled_ns))
		return false;

	/* Without the kernel, most of a brief run is not meant to be sampled. */
	const struct perf_event_attr *attr = &record->event->attr;
	if (attr->sample_type & PERF_SAMPLE_PERIOD && !attr->exclude_kernel && !attr->exclude_user)
		sample->period += tacho_missed_ticks_take(&thread->missed, sample->period,
							  &thread->unsampled_ns);
	return true;
}

/* Those that have just exited stay, as they have yet to leave the CPU for the last time. */
static struct tacho_error *sweep(struct tacho_wall_clock *wall, uint64_t before_ns)
{
	TACHO_LOCAL(tacho_table) old = wall->threads;
	bool fits = true;

	wall->threads = TACHO_TABLE(int64_t, struct tacho_wall_thread);
	wall->exited = 0;
	for (uint32_t i = 0; i < old.count; i++) {
		struct tacho_wall_thread *thread = tacho_table_at(&old, i), *moved = NULL;

		if (!thread->exited || thread->exit_ns >= before_ns) {
			moved = tacho_table_get(&wall->threads, thread);
			fits = fits && moved;
		}
		if (moved)
			*moved = *thread;
		else
			thread_fini(thread);
	}
	return fits ? NULL : tacho_error_no_memory();
}

static void end_thread(struct tacho_wall_clock *wall, struct tacho_wall_thread *thread,
		       uint64_t time_ns)
{
	forget_wait(thread);
	thread->exited = true;
	thread->exit_ns = time_ns;
	wall->exited++;
}

struct tacho_error *tacho_wall_clock_exec(struct tacho_wall_clock *wall, int32_t pid,
					  uint64_t time_ns)
{
	/* While sampling is off, nothing else tells of a command's first thread. */
	struct tacho_wall_thread *leader = get_thread(wall, pid, pid);

	if (!leader)
		return tacho_error_no_memory();
	if (!leader->exited)
		return NULL;
	/* The caller's old tid gets no EXIT. */
	for (uint32_t i = 0; i < wall->threads.count; i++) {
		struct tacho_wall_thread *thread = thread_at(wall, i);

		if (thread->pid == pid && !thread->exited)
			end_thread(wall, thread, time_ns);
	}
	leader->exited = false;
	return NULL;
}

struct tacho_error *tacho_wall_clock_task(struct tacho_wall_clock *wall,
					  const struct tacho_task *task)
{
	struct tacho_wall_thread *thread = get_thread(wall, task->pid, task->tid);

	if (!thread)
		return tacho_error_no_memory();
	if (task->record->type == PERF_RECORD_EXIT) {
		end_thread(wall, thread, task->time_ns);
		tacho_recent_exits_add(&wall->exits, task);
	} else {
		forget_wait(thread);
		thread->exited = false;
		thread->forked_ns = task->time_ns;
	}
	if (wall->exited < EXITS_WORTH_A_SWEEP || wall->exited < wall->threads.count / 4)
		return NULL;
	return sweep(wall, task->time_ns - TACHO_MIN(task->time_ns, LONGEST_EXIT_NS));
}

static void end_sleep_if_woken(struct tacho_wall_clock *wall, struct tacho_wall_thread *thread,
			       uint64_t by_ns, struct tacho_text *out)
{
	const uint64_t woken_ns = thread->waker.time_ns;

	if (thread->state != wall->schema->sleeping || woken_ns < thread->start_ns ||
	    woken_ns > by_ns)
		return;
	check_look(thread, woken_ns);
	end_sleep(wall, thread, woken_ns, true, out);
}

void tacho_wall_clock_flush(struct tacho_wall_clock *wall, uint64_t now_ns, uint64_t least_ns,
			    struct tacho_text *out)
{
	for (uint32_t i = 0; i < wall->threads.count; i++) {
		struct tacho_wall_thread *thread = thread_at(wall, i);

		/* The other samples of the latest wake-ups may be still to come. */
		end_sleep_if_woken(wall, thread, now_ns - LONGEST_SWITCH_NS, out);
		if (thread->since_ns + least_ns <= now_ns && thread->looked_ns <= now_ns)
			write_span(wall, thread, now_ns, least_ns ? PIECE_CONTINUES : PIECE_LAST,
				   out);
	}
}

void tacho_wall_clock_end_round(struct tacho_wall_clock *wall, uint64_t newest_ns)
{
	wall->rounds_ns[0] = wall->rounds_ns[1];
	wall->rounds_ns[1] = newest_ns;
}

void tacho_wall_clock_pause(struct tacho_wall_clock *wall, uint64_t now_ns, struct tacho_text *out)
{
	for (uint32_t i = 0; i < wall->threads.count; i++) {
		struct tacho_wall_thread *thread = thread_at(wall, i);

		end_sleep_if_woken(wall, thread, now_ns, out);
		check_look(thread, now_ns);
		/* A wait is counted by its last piece, which it needs even if one has just been
		 * written. */
		write_span(wall, thread,
			   thread->since_ns > thread->start_ns
				   ? TACHO_MAX(now_ns, thread->since_ns + 1)
				   : now_ns,
			   PIECE_LAST, out);
		forget_wait(thread);
	}
}
