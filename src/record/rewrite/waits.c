/* The stacks of wakers, and of threads that are blocked. */
#include "base/clock.h"
#include "record/rewrite/state.h"

/* Without BPF: how old a sleep must be to be looked at, and how long one round of looks may take.
 */
#define SLEEP_WORTH_A_LOOK_NS TACHO_NS_PER_MS
#define LOOKING_NS (2 * TACHO_NS_PER_MS)

/* The copy that every wake-up has is too short for a runtime's reader. */
static struct tacho_error *unwind_waker(struct tacho_rewriter *rewriter,
					const struct tacho_route *route,
					const struct tacho_view *view, struct tacho_sample *sample,
					struct tacho_record *record)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	const struct tacho_chain_builder usual = rewriter->chains;

	if (!(live->record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		rewriter->chains.unwind = NULL;
	rewriter->runtimes.walk.leaves_cpu = false;

	struct tacho_error *err = tacho_rewriter_unwind(rewriter, route, view, sample, record);
	rewriter->chains.unwind = usual.unwind;
	return err;
}

struct tacho_error *tacho_rewriter_take_wakeup(struct tacho_rewriter *rewriter,
					       const struct tacho_route *route,
					       struct tacho_text *out)
{
	struct tacho_wakers *wakers = &rewriter->wall.wakers;
	struct tacho_sample sample = rewriter->decoder->sample;
	struct tacho_record record =
		tacho_rewriter_as_stored(sample.record, &rewriter->schema->synthetic);
	struct tacho_waker waker = { .kind = TACHO_WAKER_INTERRUPT, .time_ns = record.time_ns };
	struct tacho_wakeup wakeup;

	wakers->count += !route->cpu_wide && !sample.callchain_depth;

	struct tacho_wall_thread *woken =
		tacho_wakers_read(wakers, &sample, &wakeup)
			? tacho_wall_clock_find(&rewriter->wall, wakeup.woken_tid)
			: NULL;
	if (!woken || woken->exited)
		return NULL;
	/* An idle CPU has no thread, and neither has one that runs another pid namespace's. */
	if (wakeup.in_hard_interrupt || !wakeup.running_tid)
		return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, NULL);

	/* In Linux 6.1, though not in 7.3, a woken thread's events also sample its waker, which may
	 * be anyone. */
	const struct tacho_view view = tacho_rewriter_view_of(rewriter, record.pid, record.tid);
	const bool is_ours = record.tid > 0 && !(view.comm & TACHO_COMM_UNNAMED);
	sample.record = &record;
	rewriter->runtimes.overlay.words.count = 0;
	if (is_ours && route->unwinds)
		TACHO_TRY(unwind_waker(rewriter, route, &view, &sample, &record));
	if (wakeup.in_soft_interrupt && !woken->cause.is_loopback &&
	    !(is_ours && woken->cause.cause == TACHO_WAIT_SYSCALL &&
	      woken->cause.kind != TACHO_RESOURCE_LOCK &&
	      tacho_wakers_is_sending(wakers, &view, &sample)))
		return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, NULL);
	waker = (struct tacho_waker){ .kind = TACHO_WAKER_THREAD,
				      .pid = record.pid,
				      .tid = record.tid,
				      .time_ns = record.time_ns };
	if (is_ours)
		TACHO_TRY(tacho_rewriter_keep_images(rewriter, &view, &sample));
	else if (record.tid > 0)
		tacho_wakers_name_outsider(wakers, &record, out);
	return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, is_ours ? &sample : NULL);
}

/* Give a thread that is blocked now its cause, and if asked its stack. */
static struct tacho_error *look_at(struct tacho_rewriter *rewriter,
				   struct tacho_wall_thread *thread, bool with_stack,
				   bool *out_is_blocked)
{
	const struct tacho_view view =
		tacho_rewriter_view_of(rewriter, thread->pid, (int32_t)thread->tid);
	struct tacho_blocked *blocked = &rewriter->blocked;
	struct tacho_record record = { .misc = PERF_RECORD_MISC_USER };

	rewriter->runtimes.overlay.words.count = 0;
	TACHO_TRY(tacho_blocked_look(blocked, &view, with_stack, out_is_blocked));
	if (!*out_is_blocked)
		return NULL;
	tacho_sleep_cause_set(&thread->cause, &blocked->call, &blocked->file, &blocked->second_file,
			      rewriter->clock, thread->start_ns);
	if (!with_stack)
		return NULL;

	const struct tacho_sample sample = {
		.record = &record,
		.ip = blocked->ip,
		.callchain = blocked->chain.items,
		.callchain_depth = TACHO_MIN(blocked->chain.count, TACHO_MAX_STORED_FRAMES)
	};
	tacho_rewriter_set_stack_end(&record, blocked->end);
	TACHO_TRY(tacho_rewriter_keep_images(rewriter, &view, &sample));
	return tacho_held_stack_set(&thread->stack, &sample, &rewriter->runtimes.overlay)
		       ? NULL
		       : tacho_error_no_memory();
}

void tacho_rewriter_read_notes(struct tacho_rewriter *rewriter)
{
	tacho_wall_clock_read_notes(&rewriter->wall);
}

struct tacho_error *tacho_rewriter_look(struct tacho_rewriter *rewriter)
{
	struct tacho_wall_clock *wall = &rewriter->wall;
	const uint64_t start_ns = tacho_clock_read_ns(rewriter->clock);
	bool is_blocked;

	for (uint32_t i = 0; i < wall->threads.count; i++) {
		struct tacho_wall_thread *thread =
			tacho_table_at(&wall->threads, rewriter->next_look++ % wall->threads.count);

		if (thread->state != rewriter->schema->sleeping || thread->looked_ns ||
		    thread->is_noted || thread->start_ns + SLEEP_WORTH_A_LOOK_NS > start_ns)
			continue;
		thread->stack_is_looked = !rewriter->schema->has_wait_stacks;
		TACHO_TRY(look_at(rewriter, thread, thread->stack_is_looked, &is_blocked));
		thread->looked_ns = tacho_clock_read_ns(rewriter->clock);
		if (thread->looked_ns > start_ns + LOOKING_NS)
			break;
	}
	return NULL;
}

struct tacho_error *tacho_rewriter_resume(struct tacho_rewriter *rewriter, uint64_t now_ns,
					  const tacho_ids *only)
{
	rewriter->wall.resumed_ns = now_ns;
	for (uint32_t i = 0; i < rewriter->wall.threads.count; i++) {
		struct tacho_wall_thread *thread = tacho_table_at(&rewriter->wall.threads, i);
		bool is_blocked;

		if (thread->exited || (only && !tacho_ids_has(only, (int)thread->tid)))
			continue;
		thread->start_ns = thread->since_ns = now_ns;
		TACHO_TRY(look_at(rewriter, thread, true, &is_blocked));
		if (is_blocked) {
			thread->state = rewriter->schema->sleeping;
			thread->is_noted = true;
		}
	}
	return NULL;
}
