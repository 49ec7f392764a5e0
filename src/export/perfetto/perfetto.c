/* A Perfetto trace: each thread's states, wake-ups and calls as slices, and its samples. */
#include "export/export.h"
#include "export/perfetto/packets.h"
#include "export/sink.h"
#include "export/spelling.h"
#include "format/features.h"

/* A thread is known to run for this many periods around a sample, or after a wait. */
#define RUNNING_PERIODS 3
#define DEFAULT_PERIOD_NS (TACHO_NS_PER_MS / 4)

struct perfetto_thread {
	struct perfetto_thread_key {
		int32_t pid, tid;
		uint64_t input;
	} key;
	const char *name;
	const struct tacho_track *clock; /* its samples of the --wall event, or NULL */
	uint64_t track, state_track;
};

struct call_lane {
	uint64_t track;
	TACHO_VEC(uint64_t) ends; /* of the calls that are open, the outermost first */
};

struct perfetto_writer {
	const struct tacho_profile *profile;
	struct tacho_sink *sink;
	struct tacho_stack_table stack_table;
	struct tacho_spelling spelling;
	struct tacho_packets packets;
	struct tacho_table threads;
	TACHO_VEC(const struct tacho_timed_span *) spans; /* by thread and start */
	TACHO_VEC(struct call_lane) lanes;		  /* of the thread that is being written */
	struct tacho_text scratch;
	uint64_t last_flow;
};

static void drop_lanes(struct perfetto_writer *writer)
{
	tacho_vec_each(lane, &writer->lanes)
		tacho_vec_fini(&lane->ends);
	tacho_vec_fini(&writer->lanes);
}

static void perfetto_writer_fini(struct perfetto_writer *writer)
{
	drop_lanes(writer);
	tacho_packets_fini(&writer->packets);
	tacho_spelling_fini(&writer->spelling);
	tacho_stack_table_fini(&writer->stack_table);
	tacho_table_fini(&writer->threads);
	tacho_vec_fini(&writer->spans);
	tacho_text_fini(&writer->scratch);
}

static const char *name_of(const struct perfetto_writer *writer,
			   const struct tacho_timed_span *span, enum tacho_span_name which)
{
	return tacho_timed_span_name(&writer->profile->spans, span, which);
}

/* Threads. */

static struct perfetto_thread *find_thread(const struct perfetto_writer *writer, int32_t pid,
					   int32_t tid, uint64_t input)
{
	return tacho_table_find(&writer->threads, &(struct perfetto_thread_key){ pid, tid, input });
}

/* One that has calls may have no samples. */
static bool add_thread_of_call(struct perfetto_writer *writer, const struct tacho_timed_span *call)
{
	const struct tacho_machines *machines =
		writer->profile->inputs.items[call->input].stream->machines;
	struct perfetto_thread *thread =
		tacho_table_get(&writer->threads,
				&(struct perfetto_thread_key){ call->pid, call->tid, call->input });
	char buffer[TACHO_COMM_BUFFER];

	if (thread && !thread->name)
		thread->name = tacho_strings_intern(
			&writer->stack_table.names,
			tacho_machines_comm(machines, tacho_machines_last_comm(machines, call->tid),
					    buffer));
	return thread && thread->name;
}

static int by_thread_and_start(const void *left, const void *right)
{
	const struct tacho_timed_span *a = *(const struct tacho_timed_span *const *)left;
	const struct tacho_timed_span *b = *(const struct tacho_timed_span *const *)right;
	int order = TACHO_CMP(a->input, b->input);

	order = order ? order : TACHO_CMP(a->pid, b->pid);
	order = order ? order : TACHO_CMP(a->tid, b->tid);
	order = order ? order : TACHO_CMP(a->span.start_ns, b->span.start_ns);
	order = order ? order : TACHO_CMP(b->span.end_ns, a->span.end_ns);
	return order ? order : TACHO_CMP(a->event, b->event);
}

static bool is_shown(const struct perfetto_writer *writer, const struct tacho_timed_span *span)
{
	if (span->is_call)
		return !tacho_filter_has_lists(&writer->profile->opts.filter) ||
		       find_thread(writer, span->pid, span->tid, span->input);
	return span->entry != TACHO_NO_ID &&
	       writer->stack_table.entry_nodes.items[span->entry] != TACHO_NO_ID;
}

static struct tacho_error *gather(struct perfetto_writer *writer)
{
	const struct tacho_profile *profile = writer->profile;

	tacho_vec_each(track, &writer->stack_table.tracks) {
		const struct perfetto_thread_key key = { track->pid, track->tid,
							 track->input - profile->inputs.items };
		struct perfetto_thread *thread = tacho_table_get(&writer->threads, &key);

		if (!thread)
			return tacho_error_no_memory();
		thread->name = track->name;
		if (profile->events.items[track->event].wall)
			thread->clock = track;
	}
	tacho_vec_each(span, &profile->spans.list)
		if (is_shown(writer, span) && !tacho_vec_push(&writer->spans, span))
			return tacho_error_no_memory();
	tacho_vec_sort(&writer->spans, by_thread_and_start);
	tacho_vec_each(span, &writer->spans)
		if ((*span)->is_call && !add_thread_of_call(writer, *span))
			return tacho_error_no_memory();
	return NULL;
}

/* Perfetto's UI shows a track by its own name alone. */
static uint64_t add_track(struct perfetto_writer *writer, const struct perfetto_thread *thread,
			  const char *content)
{
	writer->scratch.length = 0;
	tacho_text_printf(&writer->scratch, "%s %d %s", thread->name, thread->key.tid, content);
	return tacho_packets_track(&writer->packets, thread->track,
				   tacho_text_string(&writer->scratch));
}

struct perfetto_task {
	int32_t pid, tid; /* -1 for a process */
	uint64_t track;
};

/* The files of a series have the same threads. */
static struct tacho_error *write_threads(struct perfetto_writer *writer)
{
	TACHO_LOCAL(tacho_table) tasks = TACHO_TABLE(uint64_t, struct perfetto_task);

	for (uint32_t i = 0; i < writer->threads.count; i++) {
		struct perfetto_thread *thread = tacho_table_at(&writer->threads, i);
		const struct perfetto_thread_key key = thread->key;
		const struct perfetto_thread *leader =
			find_thread(writer, key.pid, key.pid, key.input);
		struct perfetto_task *task =
			tacho_table_get(&tasks, &(struct perfetto_task){ key.pid, -1, 0 });

		if (task && !task->track)
			task->track = tacho_packets_process(&writer->packets, key.pid,
							    leader ? leader->name : NULL);
		task = task ? tacho_table_get(&tasks,
					      &(struct perfetto_task){ key.pid, key.tid, 0 })
			    : NULL;
		if (!task)
			return tacho_error_no_memory();
		if (!task->track)
			task->track = tacho_packets_thread(&writer->packets, key.pid, key.tid,
							   thread->name);
		thread->track = task->track;
		if (thread->clock)
			thread->state_track = add_track(writer, thread, "state");
	}
	return NULL;
}

/* Calls. Those of coroutines and goroutines overlap without nesting, and so need several tracks. */

static void end_calls(struct perfetto_writer *writer, struct call_lane *lane, uint64_t until_ns)
{
	while (lane->ends.count && *tacho_vec_last(&lane->ends) <= until_ns)
		tacho_packets_slice_end(&writer->packets, lane->track,
					lane->ends.items[--lane->ends.count]);
}

static struct tacho_error *write_call(struct perfetto_writer *writer,
				      const struct perfetto_thread *thread,
				      const struct tacho_timed_span *call)
{
	struct call_lane *lane = NULL;

	for (size_t i = 0; !lane && i < writer->lanes.count; i++) {
		lane = &writer->lanes.items[i];
		end_calls(writer, lane, call->span.start_ns);
		if (lane->ends.count && *tacho_vec_last(&lane->ends) < call->span.end_ns)
			lane = NULL;
	}
	if (!lane && (lane = tacho_vec_add(&writer->lanes)))
		lane->track = add_track(writer, thread, "calls");
	if (!lane || !tacho_vec_push(&lane->ends, call->span.end_ns))
		return tacho_error_no_memory();
	tacho_packets_slice(
		&writer->packets,
		&(struct tacho_slice){ .track = lane->track,
				       .time_ns = call->span.start_ns,
				       .category = "call",
				       .name = name_of(writer, call, TACHO_SPAN_CALLEE) });
	return NULL;
}

/* States. */

struct state_walk {
	struct perfetto_writer *writer;
	const struct perfetto_thread *thread;
	const struct tacho_stack_table_sample *next, *end; /* of its clock */
	uint64_t reach_ns;				   /* 0: the filters hide when it ran */
	struct tacho_span running;			   /* not yet written */
	const struct tacho_timed_span *woken;		   /* the last slice, if it was a wait */
	const struct tacho_thread_ranges *selected;	   /* NULL: all time */
};

/* An arrow leads from the waker to the slice that follows the sleep. */
static void write_state(struct state_walk *walk, struct tacho_slice slice, struct tacho_span span)
{
	struct perfetto_writer *writer = walk->writer;
	const struct tacho_timed_span *sleep = TACHO_STEAL(walk->woken);
	const struct perfetto_thread *waker =
		sleep && sleep->woken_by_thread && sleep->span.end_ns == span.start_ns
			? find_thread(writer, sleep->waker_pid, sleep->waker_tid, sleep->input)
			: NULL;

	if (waker && waker->state_track) {
		slice.ends_flow = ++writer->last_flow;
		tacho_packets_slice(&writer->packets,
				    &(struct tacho_slice){ .track = waker->state_track,
							   .time_ns = sleep->wakeup_ns,
							   .category = "wake-up",
							   .name = "wake-up",
							   .is_instant = true,
							   .starts_flow = slice.ends_flow });
	}
	slice.track = walk->thread->state_track;
	slice.time_ns = span.start_ns;
	tacho_packets_slice(&writer->packets, &slice);
	tacho_packets_slice_end(&writer->packets, slice.track, span.end_ns);
}

static void end_running(struct state_walk *walk)
{
	const char *name = tacho_state_name(TACHO_ON_CPU);
	const struct tacho_slice slice = { .category = name, .name = name };
	struct tacho_span rest = walk->running, piece;

	if (!walk->selected && tacho_span_length(rest))
		write_state(walk, slice, rest);
	for (; walk->selected &&
	       tacho_thread_ranges_clip(walk->selected, walk->thread->key.tid, rest, &piece);
	     rest.start_ns = piece.end_ns)
		write_state(walk, slice, piece);
}

/* Between two such times that are far apart, sampling was off or was filtered out. */
static void seen_running(struct state_walk *walk, uint64_t time_ns)
{
	if (time_ns <= walk->running.end_ns)
		return;
	if (time_ns - walk->running.end_ns > walk->reach_ns || !walk->running.end_ns) {
		end_running(walk);
		walk->running.start_ns = time_ns;
	}
	walk->running.end_ns = time_ns;
}

static void take_samples_until(struct state_walk *walk, uint64_t time_ns)
{
	for (; walk->next < walk->end && walk->next->time_ns < time_ns; walk->next++)
		if (walk->next->state == TACHO_ON_CPU)
			seen_running(walk, walk->next->time_ns);
}

/* `wait` is the last of the pieces that start at `start_ns`. */
static void write_wait(struct state_walk *walk, const struct tacho_timed_span *wait,
		       uint64_t start_ns)
{
	struct perfetto_writer *writer = walk->writer;
	const unsigned state = tacho_profile_entry(writer->profile, wait->entry)->key.state;
	const char *cause = state == TACHO_SLEEPING ? name_of(writer, wait, TACHO_SPAN_CALLEE) : "";

	take_samples_until(walk, start_ns);
	seen_running(walk, start_ns);
	end_running(walk);
	start_ns = TACHO_MAX(start_ns, walk->running.end_ns);
	if (start_ns >= wait->span.end_ns) {
		walk->running.start_ns = walk->running.end_ns;
		return;
	}
	writer->scratch.length = 0;
	tacho_spelling_add(&writer->spelling, writer->stack_table.entry_nodes.items[wait->entry],
			   &writer->scratch);
	write_state(
		walk,
		(struct tacho_slice){
			.category = tacho_state_name(state),
			.name = *cause ? cause : tacho_state_name(state),
			.arguments = { { "resource", name_of(writer, wait, TACHO_SPAN_RESOURCE) },
				       { "waker", name_of(writer, wait, TACHO_SPAN_WAKER) },
				       { "stack", tacho_text_string(&writer->scratch) } } },
		(struct tacho_span){ start_ns, wait->span.end_ns });
	walk->woken = wait;
	walk->running = (struct tacho_span){ wait->span.end_ns, wait->span.end_ns };
}

static struct state_walk start_walk(struct perfetto_writer *writer,
				    const struct perfetto_thread *thread)
{
	const struct tacho_profile_opts *opts = &writer->profile->opts;
	struct state_walk walk = { .writer = writer, .thread = thread };

	if (!thread->clock || opts->wall != TACHO_WALL_BOTH || opts->filter.symbols ||
	    opts->filter.dsos || opts->filter.cpus || opts->hide_unnamed)
		return walk;

	walk.next = writer->stack_table.samples.items + thread->clock->first;
	walk.end = walk.next + thread->clock->count;
	walk.selected = tacho_filter_selected(writer->profile->filter, thread->key.input);
	/* Selected time that is not a wait is known to be running time. */
	if (walk.selected && !opts->filter.time && !opts->filter.comms) {
		walk.reach_ns = UINT64_MAX;
		walk.running = (struct tacho_span){ 1, 1 };
		return walk;
	}
	walk.reach_ns = RUNNING_PERIODS * DEFAULT_PERIOD_NS;
	tacho_track_each(sample, &writer->stack_table, thread->clock)
		if (sample->state == TACHO_ON_CPU && sample->count)
			walk.reach_ns = RUNNING_PERIODS * (sample->period / sample->count);
	return walk;
}

static bool continues(const struct tacho_timed_span *piece, const struct tacho_timed_span *next)
{
	return piece->event == next->event && piece->began_ns == next->began_ns &&
	       piece->span.end_ns == next->span.start_ns;
}

/* The position of a thread's first span, if it has any. */
static size_t first_span(const struct perfetto_writer *writer, struct perfetto_thread_key key)
{
	const struct tacho_timed_span first = { .input = (uint16_t)key.input,
						.pid = key.pid,
						.tid = key.tid,
						.span.end_ns = UINT64_MAX },
				      *wanted = &first;
	size_t low = 0, high = writer->spans.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (by_thread_and_start(&writer->spans.items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct tacho_error *write_slices(struct perfetto_writer *writer,
					const struct perfetto_thread *thread)
{
	struct state_walk walk = start_walk(writer, thread);
	const struct tacho_timed_span *wait = NULL;
	uint64_t start_ns = 0;

	for (size_t i = first_span(writer, thread->key); i < writer->spans.count; i++) {
		const struct tacho_timed_span *span = writer->spans.items[i];

		if (find_thread(writer, span->pid, span->tid, span->input) != thread)
			break;
		TACHO_TRY(tacho_sink_drain(writer->sink));
		if (span->is_call) {
			TACHO_TRY(write_call(writer, thread, span));
		} else if (thread->state_track) {
			if (wait && !continues(wait, span))
				write_wait(&walk, TACHO_STEAL(wait), start_ns);
			start_ns = wait ? start_ns : span->span.start_ns;
			wait = span;
		}
	}
	if (wait)
		write_wait(&walk, wait, start_ns);
	take_samples_until(&walk, UINT64_MAX);
	if (walk.reach_ns == UINT64_MAX)
		seen_running(&walk, UINT64_MAX);
	end_running(&walk);
	tacho_vec_each(lane, &writer->lanes)
		end_calls(writer, lane, UINT64_MAX);
	drop_lanes(writer);
	return NULL;
}

/* Perfetto's samples have no weights, so those of waits would mislead. */
static struct tacho_error *write_samples(struct perfetto_writer *writer)
{
	const struct tacho_stack_table *table = &writer->stack_table;

	tacho_vec_each(track, &table->tracks) {
		if (track == table->tracks.items || track->event != track[-1].event) {
			const struct tacho_profile_event *event =
				table->events.items[track->event].of;

			tacho_packets_begin(&writer->packets,
					    event->wall ? event->recorded->name : event->name);
		}
		tacho_track_each(sample, table, track) {
			for (uint64_t i = 0; sample->state == TACHO_ON_CPU && i < sample->count;
			     i++)
				tacho_packets_sample(&writer->packets, track, sample);
			TACHO_TRY(tacho_sink_drain(writer->sink));
		}
	}
	return NULL;
}

static struct tacho_error *check_times(const struct tacho_profile *profile)
{
	tacho_vec_each(input, &profile->inputs)
		if (!input->stream || !(input->stream->recording.events.items[0]->attr.sample_type &
					PERF_SAMPLE_TIME))
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED, "choose another format, such as pprof",
				"a Perfetto trace needs the times of samples, which %s lacks",
				input->name);
	return NULL;
}

static struct tacho_error *write_perfetto(const struct tacho_profile *profile,
					  const struct tacho_export_opts *opts,
					  struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .granularity = TACHO_GRANULARITY_FUNCTION,
						       .event = opts->event,
						       .by_thread = true,
						       .by_state = true,
						       .by_time = true,
						       .with_entry_nodes = true };
	TACHO_LOCAL(perfetto_writer)
	writer = { .profile = profile,
		   .sink = sink,
		   .packets = { .stack_table = &writer.stack_table, .out = &sink->text },
		   .threads = TACHO_TABLE(struct perfetto_thread_key, struct perfetto_thread) };
	struct tacho_clock_reference reference;

	TACHO_TRY(check_times(profile));
	TACHO_TRY(tacho_stack_table_init(&writer.stack_table, profile, &wanted));
	TACHO_TRY(tacho_spelling_init(&writer.spelling, &writer.stack_table, tacho_text_add, ';'));
	TACHO_TRY(gather(&writer));
	tacho_packets_begin(&writer.packets, NULL);
	if (tacho_feature_clock(&profile->inputs.items[0].stream->recording, &reference))
		tacho_packets_clock(&writer.packets, reference.time_ns, reference.unix_ns);
	TACHO_TRY(write_threads(&writer));
	for (uint32_t i = 0; i < writer.threads.count; i++)
		TACHO_TRY(write_slices(&writer, tacho_table_at(&writer.threads, i)));
	TACHO_TRY(tacho_text_check(&writer.scratch));
	return write_samples(&writer);
}

const struct tacho_export_format tacho_export_perfetto = {
	.name = "perfetto",
	.summary = "a trace for Perfetto: states, wake-ups, calls and samples",
	.extensions = { ".pftrace", ".perfetto-trace" },
	.needs =
		TACHO_FLAME_NEEDS | TACHO_NEED_THREAD | TACHO_NEED_TIMED_SAMPLES | TACHO_NEED_SPANS,
	.binary = true,
	.write = write_perfetto,
};
