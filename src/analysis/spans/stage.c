#include "analysis/spans/stage.h"

#include <fnmatch.h>
#include <stdio.h>

#include "stream/resolver.h"
#include "stream/tracepoints.h"

/* Locks nest a few deep. More are open only if their ends were not recorded. */
#define MAX_OPEN_SPANS 64

struct tacho_bound_source {
	const struct tacho_span_source *source; /* NULL: the event is of no use */
	const struct tep_format_field *fields[TACHO_MAX_SPAN_FIELDS];
};

struct span_stage_slot {
	int64_t tid;
	struct tacho_span_thread *thread;
};

void tacho_span_stage_fini(struct tacho_span_stage *stage)
{
	tacho_vec_each(thread, &stage->threads) {
		if (stage->kind->thread_fini)
			stage->kind->thread_fini((*thread)->own);
		tacho_vec_fini(&(*thread)->open);
		free(*thread);
	}
	tacho_vec_fini(&stage->threads);
	tacho_vec_fini(&stage->bound);
	tacho_table_fini(&stage->by_tid);
}

static struct tacho_span_thread *add_thread(struct tacho_span_stage *stage, int32_t tid)
{
	struct span_stage_slot *slot = tacho_table_get(&stage->by_tid, &(int64_t){ tid });
	struct tacho_span_thread *thread =
		slot && tacho_vec_reserve(&stage->threads, 1)
			? calloc(1, sizeof(*thread) + stage->kind->thread_size)
			: NULL;

	if (!thread)
		return NULL;
	*thread = (struct tacho_span_thread){ (uint32_t)stage->threads.count, .pid = -1, .tid = tid,
					      .parent_pid = -1, .own = thread + 1 };
	snprintf(thread->name, sizeof(thread->name), tid ? ":%d" : "swapper", tid);
	thread->named = !tid;
	stage->threads.items[stage->threads.count++] = thread;
	return stage->latest = slot->thread = thread;
}

struct tacho_span_thread *tacho_span_stage_thread(struct tacho_span_stage *stage, int32_t tid)
{
	if (stage->latest && stage->latest->tid == tid)
		return stage->latest;

	const struct span_stage_slot *slot = tacho_table_find(&stage->by_tid, &(int64_t){ tid });
	return slot && slot->thread ? stage->latest = slot->thread : add_thread(stage, tid);
}

static void set_name(struct tacho_span_thread *thread, const char *name, size_t length)
{
	snprintf(thread->name, sizeof(thread->name), "%.*s", (int)length, name);
	thread->named = true;
}

void tacho_span_thread_suggest_name(struct tacho_span_thread *thread, struct tacho_bytes name)
{
	if (!thread->named && name.size)
		set_name(thread, name.data, name.size);
}

struct tacho_open_span *tacho_span_find(const struct tacho_span_thread *thread, uint64_t key)
{
	tacho_vec_each(open, &thread->open)
		if (open->key == key)
			return open;
	return NULL;
}

struct tacho_error *tacho_span_begin(struct tacho_span_thread *thread, struct tacho_open_span span)
{
	struct tacho_open_span *open = tacho_span_find(thread, span.key);

	if (open) {
		*open = span;
		return NULL;
	}
	thread->open.count -= thread->open.count == MAX_OPEN_SPANS;
	return tacho_vec_push(&thread->open, span) ? NULL : tacho_error_no_memory();
}

bool tacho_span_end(struct tacho_span_thread *thread, uint64_t key, uint64_t end_ns,
		    struct tacho_span *out)
{
	struct tacho_open_span *open = tacho_span_find(thread, key);

	if (!open)
		return false;

	const uint64_t start_ns = open->start_ns;
	*open = thread->open.items[--thread->open.count];
	if (start_ns <= end_ns)
		*out = (struct tacho_span){ start_ns, end_ns };
	return start_ns <= end_ns;
}

static bool is_event(const struct tacho_tracepoints *points,
		     const struct tacho_recorded_event *event, const char *pattern)
{
	const char *name = points ? tacho_tracepoints_name(points, event) : NULL;

	return name && fnmatch(strchr(pattern, ':') + 1, name, 0) == 0;
}

/* The first, since a tracepoint that was recorded twice would begin each span twice. */
static const struct tacho_recorded_event *find_event(const struct tacho_stream *stream,
						     const char *tracepoint)
{
	tacho_vec_each(event, &stream->recording.events)
		if (is_event(stream->tracepoints, *event, tracepoint))
			return *event;
	return NULL;
}

static struct tacho_error *bind_source(struct tacho_span_stage *stage,
				       const struct tacho_recorded_event *event,
				       const struct tacho_span_source *source)
{
	const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
	struct tacho_bound_source *bound = &stage->bound.items[event->index];

	if ((event->attr.sample_type & needed) != needed || event->attr.freq ||
	    event->attr.sample_period > 1)
		return tacho_error_new(
			TACHO_ERR_INVALID, stage->kind->remedy,
			"%s does not have every %s, with its thread, time and fields",
			stage->stream->name, event->name);
	bound->source = source;
	for (size_t i = 0; i < TACHO_MAX_SPAN_FIELDS && source->fields[i]; i++) {
		bound->fields[i] = tacho_tracepoints_field(stage->stream->tracepoints, event,
							   source->fields[i]);
		if (!bound->fields[i])
			return tacho_error_new(TACHO_ERR_FORMAT, "'tacho script' shows its fields",
					       "%s has no field '%s'", event->name,
					       source->fields[i]);
	}
	return NULL;
}

static struct tacho_error *bind_events(struct tacho_span_stage *stage,
				       const struct tacho_span_source *source)
{
	struct tacho_stream *stream = stage->stream;
	const struct tacho_recorded_event *first = find_event(stream, source->tracepoint);

	if (!first && source->required)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, stage->kind->remedy,
				       "%s has no %s events", stream->name, source->tracepoint);
	if (!first || (source->unless && find_event(stream, source->unless)))
		return NULL;
	if (!strchr(source->tracepoint, '*'))
		return bind_source(stage, first, source);
	tacho_vec_each(event, &stream->recording.events)
		if (is_event(stream->tracepoints, *event, source->tracepoint))
			TACHO_TRY(bind_source(stage, *event, source));
	return NULL;
}

static struct tacho_error *start(struct tacho_span_stage *stage)
{
	bool has_tracepoints = false;

	stage->started = true;
	tacho_vec_each(event, &stage->stream->recording.events) {
		has_tracepoints |= (*event)->attr.type == PERF_TYPE_TRACEPOINT;
		if (!tacho_vec_add(&stage->bound))
			return tacho_error_no_memory();
	}
	if (has_tracepoints)
		tacho_stream_tracepoints(stage->stream);
	for (const struct tacho_span_source *source = stage->kind->sources; source->take; source++)
		TACHO_TRY(bind_events(stage, source));
	return stage->kind->start ? stage->kind->start(stage->state) : NULL;
}

static struct tacho_error *start_by(struct tacho_span_stage *stage,
				    const struct tacho_record *record)
{
	return !stage->started && record->time_ns ? start(stage) : NULL;
}

static struct tacho_error *take_sample(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct tacho_span_stage *stage = state;
	const struct tacho_record *record = sample->record;

	TACHO_TRY(start_by(stage, record));

	const struct tacho_bound_source *bound =
		event->index < stage->bound.count ? &stage->bound.items[event->index] : NULL;
	if (!bound || !bound->source)
		return NULL;

	struct tacho_span_sample taken = { sample, machine, record->time_ns,
					   .thread = tacho_span_stage_thread(stage, record->tid) };
	if (!taken.thread)
		return tacho_error_no_memory();
	if (record->pid >= 0)
		taken.thread->pid = record->pid;
	for (size_t i = 0; i < TACHO_MAX_SPAN_FIELDS && bound->fields[i]; i++) {
		taken.fields[i] = tacho_tracepoints_read(stage->stream->tracepoints, sample,
							 bound->fields[i]);
		if (!taken.fields[i].kind) {
			sample->resolver->damaged++;
			return NULL;
		}
	}
	return bound->source->take(stage->state, &taken);
}

static struct tacho_error *take_comm(void *state, const struct tacho_comm *comm,
				     const struct tacho_machine *machine)
{
	struct tacho_span_stage *stage = state;
	struct tacho_span_thread *thread = tacho_span_stage_thread(stage, comm->tid);

	(void)machine;
	if (!thread)
		return tacho_error_no_memory();
	TACHO_TRY(start_by(stage, comm->record));
	thread->pid = comm->pid;
	thread->exited &= !comm->exec; /* another thread has taken its leader's place */
	set_name(thread, comm->name, strlen(comm->name));
	return comm->exec && stage->kind->exec ? stage->kind->exec(stage->state, thread) : NULL;
}

static struct tacho_error *take_fork(void *state, const struct tacho_task *task,
				     const struct tacho_machine *machine)
{
	struct tacho_span_stage *stage = state;
	const bool is_new = task->record->time_ns; /* else it was there before the recording */
	const struct tacho_span_thread *parent = tacho_span_stage_thread(stage, task->parent_tid);
	struct tacho_span_thread *thread =
		is_new ? add_thread(stage, task->tid) : tacho_span_stage_thread(stage, task->tid);

	(void)machine;
	if (!parent || !thread)
		return tacho_error_no_memory();
	TACHO_TRY(start_by(stage, task->record));
	thread->pid = task->pid;
	thread->parent_pid = task->parent_tid;
	if (is_new && parent->named)
		set_name(thread, parent->name, strlen(parent->name));
	return is_new && stage->kind->fork ? stage->kind->fork(stage->state, task) : NULL;
}

static struct tacho_error *take_exit(void *state, const struct tacho_task *task,
				     const struct tacho_machine *machine)
{
	struct tacho_span_stage *stage = state;
	struct tacho_span_thread *thread = tacho_span_stage_thread(stage, task->tid);

	(void)machine;
	if (!thread)
		return tacho_error_no_memory();
	thread->exited = true;
	return stage->kind->exit ? stage->kind->exit(stage->state, thread) : NULL;
}

static struct tacho_error *take_mmap(void *state, const struct tacho_mmap *mmap,
				     const struct tacho_machine *machine)
{
	const struct tacho_span_stage *stage = state;

	(void)machine;
	return stage->kind->mmap ? stage->kind->mmap(stage->state, mmap) : NULL;
}

/* An end that now comes may belong to a start that was lost. */
static struct tacho_error *take_lost(void *state, const struct tacho_lost *lost,
				     const struct tacho_machine *machine)
{
	const struct tacho_span_stage *stage = state;

	(void)lost;
	(void)machine;
	tacho_vec_each(thread, &stage->threads)
		(*thread)->open.count = 0;
	if (stage->kind->lost)
		stage->kind->lost(stage->state);
	return NULL;
}

struct tacho_error *tacho_span_stage_run(struct tacho_span_stage *stage,
					 struct tacho_stream *stream)
{
	static const struct tacho_tool tool = {
		.size = sizeof(tool),
		.ordered_events = true,
		.sample = take_sample,
		.comm = take_comm,
		.fork = take_fork,
		.exit = take_exit,
		.mmap = take_mmap,
		.mmap2 = take_mmap,
		.lost = take_lost,
	};

	stage->stream = stream;
	stage->by_tid = TACHO_TABLE(int64_t, struct span_stage_slot);
	TACHO_TRY(tacho_stream_run(stream, &tool, stage));
	return stage->started ? NULL : start(stage);
}
