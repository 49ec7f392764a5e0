#include "analysis/spans/run_queues.h"

#include <ctype.h>
#include <inttypes.h>

#include "stream/tracepoints.h"

#define MAX_CPUS 65536
#define REMEDY "record with 'tacho sched record'"

/* The spans that a thread may have open. */
enum {
	DELAY,
	WAIT
};

struct run_queue_state {
	uint64_t number;
	char letter;
};

void tacho_run_queues_fini(struct tacho_run_queues *queues)
{
	tacho_vec_each(cpu, &queues->cpus) {
		if (*cpu)
			tacho_vec_fini(&(*cpu)->idle.open);
		free(*cpu);
	}
	tacho_vec_fini(&queues->cpus);
	tacho_table_fini(&queues->states);
	tacho_span_stage_fini(&queues->stage);
	tacho_vec_fini(&queues->opts.cpus);
	tacho_vec_fini(&queues->opts.pids);
	tacho_vec_fini(&queues->opts.tids);
}

static bool passes(const tacho_ids *wanted, int32_t id)
{
	return !wanted->count || tacho_ids_has(wanted, id);
}

static bool wants_thread(const struct tacho_sched_opts *opts,
			 const struct tacho_span_thread *thread)
{
	return passes(&opts->pids, thread->pid) && passes(&opts->tids, thread->tid);
}

static bool wants_time(const struct tacho_sched_opts *opts, uint64_t time_ns)
{
	return time_ns >= opts->window.start_ns &&
	       (!opts->window.end_ns || time_ns <= opts->window.end_ns);
}

static bool wants_sample(const struct tacho_sched_opts *opts,
			 const struct tacho_span_sample *sample)
{
	return passes(&opts->cpus, sample->sample->record->cpu) &&
	       wants_time(opts, sample->time_ns);
}

/* NULL without memory. */
static struct tacho_sched_cpu *find_cpu(struct tacho_run_queues *queues, size_t number)
{
	while (queues->cpus.count <= number)
		if (!tacho_vec_push(&queues->cpus, NULL))
			return NULL;

	struct tacho_sched_cpu **cpu = &queues->cpus.items[number];
	if (!*cpu && (*cpu = calloc(1, sizeof(**cpu))))
		(*cpu)->idle = (struct tacho_span_thread){ .name = "<idle>",
							   .named = true,
							   .own = &(*cpu)->idle_totals };
	return *cpu;
}

/* The thread whose tid and name are in two of the fields, from `first` on. NULL without memory. */
static struct tacho_span_thread *thread_in(struct tacho_run_queues *queues,
					   const struct tacho_span_sample *sample, size_t first)
{
	struct tacho_span_thread *thread =
		tacho_span_stage_thread(&queues->stage, (int32_t)sample->fields[first].number);

	if (thread)
		tacho_span_thread_suggest_name(thread, sample->fields[first + 1].bytes);
	return thread;
}

/* The numbers of the states have changed between kernels, but each one's format spells them. */
static struct tacho_error *find_state(struct tacho_run_queues *queues,
				      const struct tacho_sample *sample, uint64_t number, char *out)
{
	struct run_queue_state *state = tacho_table_get(&queues->states, &number);
	TACHO_LOCAL(tacho_text) text = { 0 };

	if (!state)
		return tacho_error_no_memory();
	if (!state->letter) {
		tacho_tracepoints_print_field(tacho_sample_tracepoints(sample), sample, NULL,
					      "prev_state", &text);
		state->letter = *tacho_text_string(&text);
		if (!isalpha((unsigned char)state->letter) || !isascii(state->letter))
			state->letter = number ? '?' : 'R';
	}
	*out = state->letter;
	return tacho_text_check(&text);
}

static void add_run(struct tacho_run_queues *queues, const struct tacho_sched_event *event)
{
	struct tacho_sched_thread *own = event->thread->own;
	uint64_t *waited_ns = own->left_as == 'R'   ? &own->preempted_ns
			      : own->left_as == 'D' ? &own->blocked_ns
						    : &own->sleeping_ns;

	tacho_span_totals_add(
		&own->runs, (struct tacho_span){ event->time_ns - event->run_ns, event->time_ns });
	*waited_ns += event->wait_ns;
	own->delayed_ns += event->delay_ns;
	if (!queues->extent.start_ns)
		queues->extent.start_ns = event->time_ns;
	queues->extent.end_ns = TACHO_MAX(queues->extent.end_ns, event->time_ns);
}

/* The run began with the CPU's previous switch, at `began_ns` if that is known. */
static struct tacho_error *end_run(struct tacho_run_queues *queues,
				   struct tacho_span_thread *thread, uint64_t began_ns,
				   struct tacho_sched_event *event)
{
	const struct tacho_sched_opts *opts = &queues->opts;
	const struct tacho_sched_thread *own = thread->own;
	struct tacho_span span;

	event->delay_ns = tacho_span_end(thread, DELAY, began_ns, &span) ? tacho_span_length(span)
									 : own->last_delay_ns;
	if (tacho_span_end(thread, WAIT, began_ns, &span))
		event->wait_ns = tacho_span_length(span);
	if (!passes(&opts->cpus, event->sample->record->cpu) || !wants_thread(opts, thread) ||
	    event->time_ns < opts->window.start_ns)
		return NULL;
	if (opts->window.end_ns && event->time_ns > opts->window.end_ns) {
		if (!began_ns || began_ns > opts->window.end_ns)
			return NULL;
		event->time_ns = opts->window.end_ns;
	}
	if (began_ns && began_ns <= event->time_ns)
		event->run_ns = event->time_ns - TACHO_MAX(began_ns, opts->window.start_ns);
	add_run(queues, event);
	return opts->show ? opts->show(opts->context, event) : NULL;
}

static struct tacho_error *leave_cpu(struct tacho_span_thread *thread, char state, uint64_t time_ns)
{
	struct tacho_sched_thread *own = thread->own;

	own->place = TACHO_SCHED_OFF_CPU;
	own->left_as = state;
	own->last_delay_ns = 0;
	if (state == 'R' && thread->tid)
		TACHO_TRY(tacho_span_begin(thread, (struct tacho_open_span){ DELAY, time_ns, 0 }));
	return tacho_span_begin(thread, (struct tacho_open_span){ WAIT, time_ns, 0 });
}

/* As in perf, a thread that is first seen here counts, without a delay. */
static void enter_cpu(struct tacho_run_queues *queues, struct tacho_span_thread *thread,
		      const struct tacho_span_sample *sample)
{
	struct tacho_sched_thread *own = thread->own;
	struct tacho_span delay = { sample->time_ns, sample->time_ns };

	if ((tacho_span_end(thread, DELAY, sample->time_ns, &delay) ||
	     own->place == TACHO_SCHED_UNSEEN) &&
	    wants_sample(&queues->opts, sample))
		tacho_span_totals_add(&own->delays, delay);
	own->last_delay_ns = tacho_span_length(delay);
	own->place = TACHO_SCHED_RUNNING;
}

static struct tacho_error *take_switch(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_run_queues *queues = state;
	struct tacho_span_thread *previous = thread_in(queues, sample, 0);
	struct tacho_span_thread *next = thread_in(queues, sample, 2);
	const uint32_t number = (uint32_t)sample->sample->record->cpu;

	if (number >= MAX_CPUS)
		return tacho_error_new(TACHO_ERR_FORMAT, REMEDY,
				       "%s does not say on which CPU each switch happened",
				       queues->stage.stream->name);

	struct tacho_sched_cpu *cpu = find_cpu(queues, number);
	if (!previous || !next || !cpu)
		return tacho_error_no_memory();
	if (!previous->tid)
		previous = &cpu->idle;
	queues->switches++;
	queues->gaps += cpu->switched_ns && cpu->running_tid != previous->tid;

	struct tacho_sched_event event = {
		TACHO_SCHED_SWITCH, sample->sample, sample->time_ns,
		previous,	    next,	    .next_name = sample->fields[3].bytes
	};
	TACHO_TRY(find_state(queues, sample->sample, sample->fields[4].number, &event.state));
	TACHO_TRY(end_run(queues, previous, cpu->switched_ns, &event));
	TACHO_TRY(leave_cpu(previous, event.state, sample->time_ns));
	if (next->tid)
		enter_cpu(queues, next, sample);
	cpu->switched_ns = sample->time_ns;
	cpu->running_tid = next->tid;
	return NULL;
}

static struct tacho_error *show_other(const struct tacho_run_queues *queues,
				      const struct tacho_span_sample *sample,
				      struct tacho_sched_event event)
{
	const struct tacho_sched_opts *opts = &queues->opts;

	event.sample = sample->sample;
	event.time_ns = sample->time_ns;
	event.thread = sample->thread;
	return opts->show && wants_sample(opts, sample) &&
			       (wants_thread(opts, event.thread) || wants_thread(opts, event.other))
		       ? opts->show(opts->context, &event)
		       : NULL;
}

static struct tacho_error *take_wakeup(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_span_thread *woken = thread_in(state, sample, 0);

	if (!woken)
		return tacho_error_no_memory();

	const struct tacho_sched_thread *own = woken->own;
	if (own->place != TACHO_SCHED_RUNNING && !tacho_span_find(woken, DELAY))
		TACHO_TRY(tacho_span_begin(woken,
					   (struct tacho_open_span){ DELAY, sample->time_ns, 0 }));
	return show_other(state, sample,
			  (struct tacho_sched_event){ TACHO_SCHED_WAKEUP, .other = woken });
}

static struct tacho_error *take_migration(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_run_queues *queues = state;
	const struct tacho_span_thread *moved = thread_in(queues, sample, 0);

	if (!moved)
		return tacho_error_no_memory();

	struct tacho_sched_thread *own = moved->own;
	own->migrations += wants_time(&queues->opts, sample->time_ns);
	return show_other(
		queues, sample,
		(struct tacho_sched_event){ TACHO_SCHED_MIGRATION, .other = moved,
					    .from_cpu = (int32_t)sample->fields[2].number,
					    .to_cpu = (int32_t)sample->fields[3].number });
}

static struct tacho_error *take_runtime(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_run_queues *queues = state;
	const struct tacho_span_thread *thread = thread_in(queues, sample, 0);

	if (!thread)
		return tacho_error_no_memory();

	struct tacho_sched_thread *own = thread->own;
	if (wants_sample(&queues->opts, sample))
		own->runtime_ns += sample->fields[2].number;
	return NULL;
}

static void forget_runs(void *state)
{
	struct tacho_run_queues *queues = state;

	tacho_vec_each(cpu, &queues->cpus)
		if (*cpu)
			(*cpu)->switched_ns = (*cpu)->idle.open.count = 0;
}

struct tacho_error *tacho_run_queues_run(struct tacho_run_queues *queues,
					 struct tacho_stream *stream)
{
	static const struct tacho_span_source sources[] = {
		{ "sched:sched_switch",
		  { "prev_pid", "prev_comm", "next_pid", "next_comm", "prev_state" },
		  take_switch,
		  .required = true },
		{ "sched:sched_waking", { "pid", "comm" }, .take = take_wakeup },
		{ "sched:sched_wakeup",
		  { "pid", "comm" },
		  take_wakeup,
		  .unless = "sched:sched_waking" },
		{ "sched:sched_wakeup_new", { "pid", "comm" }, .take = take_wakeup },
		{ "sched:sched_migrate_task",
		  { "pid", "comm", "orig_cpu", "dest_cpu" },
		  .take = take_migration },
		{ "sched:sched_stat_runtime", { "pid", "comm", "runtime" }, .take = take_runtime },
		{ 0 },
	};
	static const struct tacho_span_kind kind = { sources, REMEDY,
						     sizeof(struct tacho_sched_thread),
						     .lost = forget_runs };

	queues->stage = (struct tacho_span_stage){ &kind, .state = queues };
	queues->states = TACHO_TABLE(uint64_t, struct run_queue_state);
	TACHO_TRY(tacho_span_stage_run(&queues->stage, stream));
	if (queues->gaps)
		tacho_warn_share(&stream->diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, stream->name,
				 (double)queues->gaps / (double)queues->switches,
				 "record all CPUs, as 'tacho sched record' does",
				 "the switch before %" PRIu64 " of %" PRIu64
				 " is missing, so their run times are too long, and their delays "
				 "too short or absent",
				 queues->gaps, queues->switches);
	return NULL;
}

static int by_name_and_index(const void *left, const void *right)
{
	const struct tacho_latency_row *a = left, *b = right;
	const int order = strcmp(a->thread->name, b->thread->name);

	return order ? order : TACHO_CMP(a->thread->index, b->thread->index);
}

static void merge_names(struct tacho_latency_rows *rows)
{
	size_t kept = 0;

	tacho_vec_sort(rows, by_name_and_index);
	tacho_vec_each(row, rows) {
		struct tacho_latency_row *last = kept ? &rows->items[kept - 1] : NULL;

		if (!last || strcmp(last->thread->name, row->thread->name) != 0) {
			rows->items[kept++] = *row;
			continue;
		}
		last->threads++;
		last->runtime_ns += row->runtime_ns;
		tacho_span_totals_merge(&last->delays, &row->delays);
	}
	rows->count = kept;
}

struct tacho_error *tacho_run_queues_latencies(const struct tacho_run_queues *queues, bool by_name,
					       struct tacho_latency_rows *out)
{
	size_t kept = 0;

	tacho_vec_each(thread, &queues->stage.threads) {
		const struct tacho_sched_thread *own = (*thread)->own;
		const bool was_seen = own->place || own->runtime_ns || (*thread)->open.count;

		if ((*thread)->tid && was_seen &&
		    !tacho_vec_push(out, (struct tacho_latency_row){ *thread, 1, own->delays,
								     own->runtime_ns }))
			return tacho_error_no_memory();
	}
	if (by_name)
		merge_names(out);
	tacho_vec_each(row, out)
		if (row->delays.spread.count)
			out->items[kept++] = *row;
	out->count = kept;
	return NULL;
}
