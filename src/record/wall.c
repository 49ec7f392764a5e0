#include "record/wall.h"

#include "base/clock.h"

#define EXITS_WORTH_A_SWEEP 1024
#define LONGEST_EXIT_NS (10 * TACHO_NS_PER_S)

static struct tacho_wall_thread *thread_at(const struct tacho_wall_clock *wall, uint32_t index)
{
	return tacho_table_at(&wall->threads, index);
}

void tacho_wall_clock_fini(struct tacho_wall_clock *wall)
{
	for (uint32_t i = 0; i < wall->threads.count; i++) {
		tacho_vec_fini(&thread_at(wall, i)->chain);
		tacho_vec_fini(&thread_at(wall, i)->overlay.words);
	}
	tacho_table_fini(&wall->threads);
}

static struct tacho_wall_thread *get_thread(struct tacho_wall_clock *wall, int32_t pid, int32_t tid)
{
	struct tacho_wall_thread *thread = tacho_table_get(&wall->threads, &(int64_t){ tid });

	if (thread)
		thread->pid = pid;
	return thread;
}

static void forget_place(struct tacho_wall_thread *thread)
{
	thread->since_ns = thread->ip = thread->chain.count = thread->overlay.words.count = 0;
}

struct tacho_error *tacho_wall_clock_set_stack(struct tacho_wall_clock *wall,
					       const struct tacho_sample *sample)
{
	const struct tacho_record *record = sample->record;
	const struct tacho_live_overlay *overlay = &wall->runtimes->overlay;
	struct tacho_wall_thread *thread = get_thread(wall, record->pid, record->tid);

	if (!thread)
		return tacho_error_no_memory();
	forget_place(thread);
	thread->misc = record->misc;
	thread->ip = sample->ip;
	thread->overlay.end = overlay->end;
	return tacho_vec_append(&thread->chain, sample->callchain, sample->callchain_depth) &&
			       tacho_vec_append(&thread->overlay.words, overlay->words.items,
						overlay->words.count)
		       ? NULL
		       : tacho_error_no_memory();
}

static void write_span(struct tacho_wall_clock *wall, struct tacho_wall_thread *thread,
		       uint64_t until_ns, struct tacho_text *out)
{
	const struct tacho_recorded_event *event =
		thread->preempted ? wall->schema->preempted : wall->schema->sleeping;
	struct tacho_record record = tacho_schema_stamp(
		event, PERF_RECORD_SAMPLE,
		thread->ip || thread->chain.count ? thread->misc : PERF_RECORD_MISC_USER);
	const struct tacho_sample sample = { .record = &record,
					     .ip = thread->ip,
					     .period = until_ns - thread->since_ns,
					     .callchain = thread->chain.items,
					     .callchain_depth = thread->chain.count };

	if (!thread->since_ns || until_ns <= thread->since_ns)
		return;
	record.time_ns = until_ns;
	record.pid = thread->pid;
	record.tid = (int32_t)thread->tid;
	record.cpu = thread->cpu;
	if (tacho_runtimes_encode(wall->runtimes, &sample, &thread->overlay, out))
		tacho_file_totals_add(wall->totals, until_ns);
	thread->since_ns = until_ns;
}

struct tacho_error *tacho_wall_clock_switch(struct tacho_wall_clock *wall,
					    const struct tacho_switch *change,
					    struct tacho_text *out)
{
	const struct tacho_record *record = change->record;

	if (record->tid <= 0) /* an idle CPU, or a thread that has been reaped */
		return NULL;

	struct tacho_wall_thread *thread = get_thread(wall, record->pid, record->tid);
	if (!thread)
		return tacho_error_no_memory();
	if (!change->out) {
		write_span(wall, thread, record->time_ns, out);
		forget_place(thread);
	} else if (!thread->exited) {
		thread->since_ns = record->time_ns;
		thread->preempted = change->preempted;
		thread->cpu = TACHO_MAX(record->cpu, 0);
	}
	return NULL;
}

void tacho_wall_clock_running(struct tacho_wall_clock *wall, int32_t tid)
{
	struct tacho_wall_thread *thread = tacho_table_find(&wall->threads, &(int64_t){ tid });

	if (thread && thread->since_ns)
		forget_place(thread);
}

/* Those that have just exited stay, as they have yet to leave the CPU for the last time. */
static struct tacho_error *sweep(struct tacho_wall_clock *wall, uint64_t before_ns)
{
	TACHO_LOCAL(tacho_wall_clock) old = *wall;

	wall->threads = TACHO_TABLE(int64_t, struct tacho_wall_thread);
	wall->exited = 0;
	for (uint32_t i = 0; i < old.threads.count; i++) {
		struct tacho_wall_thread *thread = thread_at(&old, i), *moved;

		if (thread->exited && thread->exit_ns < before_ns)
			continue;
		moved = tacho_table_get(&wall->threads, thread);
		if (!moved)
			return tacho_error_no_memory();
		*moved = *thread;
		thread->chain = thread->overlay.words = (struct tacho_addresses){ 0 };
	}
	return NULL;
}

struct tacho_error *tacho_wall_clock_task(struct tacho_wall_clock *wall,
					  const struct tacho_task *task)
{
	struct tacho_wall_thread *thread = get_thread(wall, task->pid, task->tid);

	if (!thread)
		return tacho_error_no_memory();
	forget_place(thread);
	thread->exited = task->record->type == PERF_RECORD_EXIT;
	thread->exit_ns = task->time_ns;
	wall->exited += thread->exited;
	if (wall->exited < EXITS_WORTH_A_SWEEP || wall->exited < wall->threads.count / 4)
		return NULL;
	return sweep(wall, task->time_ns - TACHO_MIN(task->time_ns, LONGEST_EXIT_NS));
}

void tacho_wall_clock_flush(struct tacho_wall_clock *wall, uint64_t now_ns, uint64_t least_ns,
			    struct tacho_text *out)
{
	for (uint32_t i = 0; i < wall->threads.count; i++)
		if (thread_at(wall, i)->since_ns + least_ns <= now_ns)
			write_span(wall, thread_at(wall, i), now_ns, out);
}

void tacho_wall_clock_pause(struct tacho_wall_clock *wall, uint64_t now_ns, struct tacho_text *out)
{
	for (uint32_t i = 0; i < wall->threads.count; i++) {
		write_span(wall, thread_at(wall, i), now_ns, out);
		forget_place(thread_at(wall, i));
	}
}
