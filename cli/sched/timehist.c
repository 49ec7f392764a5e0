/* tacho sched timehist */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "profile/time_ranges.h"
#include "sched/settings.h"
#include "stack/chain.h"
#include "terminal.h"

#define NAME_WIDTH 30
#define NAME_BYTES 64
#define NEXT_WIDTH 30
#define TIMES_WIDTH 33 /* of the three times of a switch */
#define MAX_VISUAL_CPUS 4096

struct timehist {
	struct sched_settings *settings;
	struct tacho_stream *stream;
	struct tacho_text *out;
	int name_width;
	bool has_heading;
};

/* Of the machine that was recorded, or else as many as have been seen. */
static size_t count_cpus(const struct timehist *history)
{
	struct tacho_cursor cur =
		tacho_recording_feature(&history->stream->recording, TACHO_FEATURE_NR_CPUS);

	tacho_cursor_u32(&cur);

	const size_t online = tacho_cursor_u32(&cur);
	return TACHO_MAX(TACHO_MIN(online, MAX_VISUAL_CPUS), history->settings->queues.cpus.count);
}

static void add_ms(struct tacho_text *out, uint64_t ns, int width)
{
	tacho_text_decimal(out, ns / TACHO_NS_PER_MS, width, ' ');
	tacho_text_char(out, '.');
	tacho_text_decimal(out, ns % TACHO_NS_PER_MS / 1000, 3, '0');
	tacho_text_char(out, ' ');
}

static const char *spell(const struct tacho_span_thread *thread, char name[static NAME_BYTES])
{
	if (!thread->tid || !thread->named)
		return thread->name;
	if (thread->pid == thread->tid || thread->pid < 0)
		snprintf(name, NAME_BYTES, "%s[%d]", thread->name, thread->tid);
	else
		snprintf(name, NAME_BYTES, "%s[%d/%d]", thread->name, thread->tid, thread->pid);
	return name;
}

/* As in perf, the column widens for good when a name does not fit. */
static void add_thread(struct timehist *history, const struct tacho_span_thread *thread, int side)
{
	char buffer[NAME_BYTES];
	const char *name = spell(thread, buffer);

	history->name_width = TACHO_MAX(history->name_width, (int)strlen(name));
	cli_add_padded_name(history->out, name, side * history->name_width);
}

static void add_heading(struct timehist *history)
{
	const struct sched_settings *settings = history->settings;
	const int cpus = settings->cpu_visual ? (int)count_cpus(history) + 1 : 0;
	const int visual = cpus ? cpus + 2 : 0;
	struct tacho_text *out = history->out;

	history->has_heading = true;
	tacho_text_printf(out, "%15s %6s %s", "time", "cpu", cpus ? " " : "");
	for (int cpu = 0; cpu < cpus; cpu++)
		tacho_text_hex(out, (unsigned)cpu % 16, 1, ' ');
	tacho_text_printf(out, "%s %-*s  wait time  sch delay   run time%s\n", cpus ? " " : "",
			  NAME_WIDTH, "task name", settings->state ? "  state" : "");
	tacho_text_printf(out, "%*s%-*s     (msec)     (msec)     (msec)%s\n", 24 + visual, "",
			  NAME_WIDTH, "[tid/pid]", settings->state ? "       " : "");
	tacho_text_add(out, cpus ? "--------------- ------  " : "--------------- ------ ");
	tacho_text_repeat(out, '-', cpus);
	tacho_text_add(out, cpus ? "  " : " ");
	tacho_text_repeat(out, '-', NAME_WIDTH);
	tacho_text_printf(out, "  ---------  ---------  ---------%s\n",
			  settings->state ? "  -----" : "");
}

/* `mark` goes in the CPU's column of -V. */
static void begin_line(struct timehist *history, const struct tacho_sched_event *event, char mark)
{
	const int32_t cpu = event->sample->record->cpu;
	struct tacho_text *out = history->out;

	tacho_text_decimal(out, event->time_ns / TACHO_NS_PER_S, 8, ' ');
	tacho_text_char(out, '.');
	tacho_text_decimal(out, event->time_ns % TACHO_NS_PER_S / 1000, 6, '0');
	tacho_text_add(out, " [");
	tacho_text_decimal(out, (uint32_t)cpu, 4, '0');
	tacho_text_add(out, "]  ");
	if (history->settings->cpu_visual) {
		const size_t shift = mark == 'm'; /* perf has these lines further right */
		const size_t start = out->length + shift, cpus = count_cpus(history);

		tacho_text_repeat(out, ' ', (ptrdiff_t)(cpus + 3 + 2 * shift));
		if ((size_t)cpu < cpus && !out->failed)
			out->bytes[start + (size_t)cpu] = mark;
	}
}

static bool is_scheduler(const char *function)
{
	return function &&
	       (strcmp(function, "schedule") == 0 || strcmp(function, "__schedule") == 0 ||
		strcmp(function, "preempt_schedule") == 0);
}

static struct tacho_error *add_stack(struct timehist *history, const struct tacho_sample *sample)
{
	const struct tacho_stack *stack;
	unsigned shown = 0;

	TACHO_TRY(tacho_sample_stack(sample, 0, &stack));
	for (size_t i = 0; i < stack->depth && shown < history->settings->max_stack; i++) {
		const char *function = stack->frames[i]->symbol;

		if (is_scheduler(function) && stack->frames[i]->kernel)
			continue;
		tacho_text_add(history->out, shown++ ? " <- " : " ");
		tacho_text_name(history->out, function ? function : "[unknown]");
	}
	return NULL;
}

static struct tacho_error *add_switch(struct timehist *history,
				      const struct tacho_sched_event *event)
{
	const struct sched_settings *settings = history->settings;
	const uint64_t times[] = { event->wait_ns, event->delay_ns, event->run_ns };
	struct tacho_text *out = history->out;

	begin_line(history, event, event->thread->tid ? 's' : 'i');
	add_thread(history, event->thread, -1);
	tacho_text_char(out, ' ');
	for (size_t i = 0; i < TACHO_COUNT(times); i++)
		add_ms(out, times[i], 6);
	if (settings->state)
		tacho_text_printf(out, " %5c ", event->thread->tid ? event->state : 'I');
	if (settings->next) {
		char next[NAME_BYTES];

		snprintf(next, sizeof(next), "next: %.*s[%d]",
			 (int)TACHO_MIN(event->next_name.size, TACHO_COMM_BUFFER),
			 (const char *)event->next_name.data, event->other->tid);
		tacho_text_char(out, ' ');
		cli_add_padded_name(out, next, -NEXT_WIDTH);
	} else if (settings->wakeups) {
		tacho_text_repeat(out, ' ', NEXT_WIDTH + 2);
	}
	if (!event->thread->tid || !settings->stacks ||
	    !tacho_event_has_stacks(event->sample->record->event))
		return NULL;
	tacho_text_add(out, "  ");
	return add_stack(history, event->sample);
}

static void add_move(struct timehist *history, const struct tacho_sched_event *event)
{
	const bool is_wakeup = event->kind == TACHO_SCHED_WAKEUP;
	struct tacho_text *out = history->out;
	char name[NAME_BYTES];

	begin_line(history, event, is_wakeup ? ' ' : 'm');
	add_thread(history, event->thread, -1);
	tacho_text_repeat(out, ' ', TIMES_WIDTH + 2);
	tacho_text_add(out, is_wakeup ? "awakened: " : "migrated: ");
	tacho_text_name(out, spell(event->other, name));
	if (!is_wakeup)
		tacho_text_printf(out, " cpu %d => %d", event->from_cpu, event->to_cpu);
}

static struct tacho_error *show(void *context, const struct tacho_sched_event *event)
{
	struct timehist *history = context;
	const struct sched_settings *settings = history->settings;

	if (!history->has_heading)
		add_heading(history);
	if (event->kind == TACHO_SCHED_SWITCH)
		TACHO_TRY(add_switch(history, event));
	else if (event->kind == TACHO_SCHED_WAKEUP ? settings->wakeups : settings->migrations)
		add_move(history, event);
	else
		return NULL;
	tacho_text_char(history->out, '\n');
	return cli_flush_if_full(history->out);
}

static void add_totals(struct timehist *history, const struct tacho_span_thread *thread)
{
	const struct tacho_sched_thread *own = thread->own;
	struct tacho_text *out = history->out;

	add_thread(history, thread, 1);
	tacho_text_printf(out, "   %5d  %9" PRIu64 " ", thread->parent_pid, own->runs.spread.count);
	add_ms(out, own->runs.total_ns, 8);
	if (history->settings->state) {
		add_ms(out, own->sleeping_ns, 6);
		add_ms(out, own->blocked_ns, 7);
		add_ms(out, own->preempted_ns, 7);
		add_ms(out, own->delayed_ns, 7);
	} else {
		add_ms(out, own->runs.min_ns, 6);
		add_ms(out, tacho_span_totals_mean_ns(&own->runs), 7);
		add_ms(out, tacho_span_totals_max_ns(&own->runs), 7);
		tacho_text_printf(out, "  %5.2f   %5" PRIu64,
				  tacho_spread_percent(&own->runs.spread), own->migrations);
	}
	tacho_text_char(out, '\n');
}

static void add_idle_times(struct timehist *history)
{
	const struct tacho_run_queues *queues = &history->settings->queues;
	const uint64_t elapsed_ns = tacho_span_length(queues->extent);
	struct tacho_text *out = history->out;

	tacho_text_add(out, "\nIdle stats:\n");
	for (size_t number = 0; number < count_cpus(history); number++) {
		const struct tacho_sched_cpu *cpu =
			number < queues->cpus.count ? queues->cpus.items[number] : NULL;

		if (queues->opts.cpus.count && !tacho_ids_has(&queues->opts.cpus, (int)number))
			continue;
		tacho_text_printf(out, "    CPU %2zu ", number);
		if (!cpu) {
			tacho_text_add(out, "did not switch in the time window\n");
			continue;
		}

		const uint64_t idle_ns = cpu->idle_totals.runs.total_ns;
		tacho_text_add(out, "idle for ");
		add_ms(out, idle_ns, 6);
		tacho_text_printf(out, " msec  (%6.2f%%)\n",
				  elapsed_ns ? 100.0 * (double)idle_ns / (double)elapsed_ns : 0);
	}
}

static int by_exit_and_tid(const void *left, const void *right)
{
	const struct tacho_span_thread *const *a = left, *const *b = right;

	if ((*a)->exited != (*b)->exited)
		return TACHO_CMP((*a)->exited, (*b)->exited);
	return (*a)->tid != (*b)->tid ? TACHO_CMP((*a)->tid, (*b)->tid)
				      : TACHO_CMP((*a)->index, (*b)->index);
}

static void add_summary_heading(struct timehist *history)
{
	const bool by_state = history->settings->state;

	tacho_text_printf(history->out, "\n%s summary\n%*s  parent   sched-in     run-time    %s\n",
			  by_state ? "Wait-time" : "Runtime", history->name_width, "comm",
			  by_state ? "  sleep      iowait     preempt       delay"
				   : "min-run     avg-run     max-run  stddev  migrations");
	tacho_text_printf(history->out,
			  "%*s            (count)       (msec)     (msec)      (msec)      (msec)"
			  "       %s\n",
			  history->name_width, "", by_state ? "(msec)" : "%");
	tacho_text_repeat(history->out, '-', 117);
	tacho_text_char(history->out, '\n');
}

static struct tacho_error *add_summary(struct timehist *history)
{
	const struct tacho_run_queues *queues = &history->settings->queues;
	TACHO_LOCAL_VEC(const struct tacho_span_thread *) threads = { 0 };
	struct tacho_span_totals runs = { 0 };
	struct tacho_text *out = history->out;

	tacho_vec_each(thread, &queues->stage.threads) {
		const struct tacho_sched_thread *own = (*thread)->own;

		tacho_span_totals_merge(&runs, &own->runs);
		if (own->runs.spread.count && !tacho_vec_push(&threads, *thread))
			return tacho_error_no_memory();
	}
	tacho_vec_sort(&threads, by_exit_and_tid);
	add_summary_heading(history);
	if (!threads.count || threads.items[0]->exited)
		tacho_text_add(out, "<no still running tasks>\n");
	tacho_vec_each(thread, &threads) {
		if ((*thread)->exited && (thread == threads.items || !thread[-1]->exited))
			tacho_text_add(out, "\nTerminated tasks:\n");
		add_totals(history, *thread);
	}
	if (!threads.count || !(*tacho_vec_last(&threads))->exited)
		tacho_text_add(out, "\nTerminated tasks:\n<no terminated tasks>\n");
	if (queues->opts.pids.count || queues->opts.tids.count)
		return NULL;

	uint64_t switches = runs.spread.count;
	tacho_vec_each(cpu, &queues->cpus)
		switches += *cpu ? (*cpu)->idle_totals.runs.spread.count : 0;
	add_idle_times(history);
	tacho_text_printf(out,
			  "\n    Total number of unique tasks: %zu\n"
			  "Total number of context switches: %" PRIu64 "\n"
			  "           Total run time (msec): ",
			  threads.count, switches);
	add_ms(out, runs.total_ns, 2);
	tacho_text_add(out, "\n    Total scheduling time (msec): ");
	add_ms(out, tacho_span_length(queues->extent), 2);
	tacho_text_printf(out, " (x %zu)\n", count_cpus(history));
	return NULL;
}

struct tacho_error *sched_timehist(struct sched_settings *settings, struct tacho_stream *stream,
				   struct tacho_text *out)
{
	struct timehist history = { settings, stream, out, NAME_WIDTH, settings->summary_only };

	if (!settings->summary_only) {
		settings->queues.opts.show = show;
		settings->queues.opts.context = &history;
		stream->after_batch = NULL; /* the lines show the progress */
	}
	TACHO_TRY(tacho_run_queues_run(&settings->queues, stream));
	if (!history.has_heading)
		add_heading(&history);
	return settings->summary_only || settings->with_summary ? add_summary(&history) : NULL;
}

static struct tacho_error *set_window(void *member, const char *text)
{
	TACHO_AUTOFREE struct tacho_time_ranges ranges = { 0 };

	TACHO_TRY(tacho_time_ranges_parse(text, &ranges));
	if (ranges.count != 1 || ranges.items[0].to_share > 0)
		return tacho_error_new(TACHO_ERR_INVALID, "write START,STOP in seconds",
				       "'%s' is not one range of times", text);
	*(struct tacho_span *)member = ranges.items[0].span;
	return NULL;
}

static const struct cli_option options[] = {
	{ 's', "summary", CLI_FLAG, SCHED_AT(summary_only),
	  .help = "show only each thread's totals" },
	{ 'S', "with-summary", CLI_FLAG, SCHED_AT(with_summary),
	  .help = "show those after the lines" },
	{ 'w', "wakeups", CLI_FLAG, SCHED_AT(wakeups), .help = "also show wake-ups" },
	{ 'M', "migrations", CLI_FLAG, SCHED_AT(migrations),
	  .help = "also show moves to another CPU" },
	{ 'n', "next", CLI_FLAG, SCHED_AT(next), .help = "add the thread that runs next" },
	{ 0, "state", CLI_FLAG, SCHED_AT(state),
	  .help = "add the state in which a thread leaves the CPU; total the waits by it" },
	{ 'V', "cpu-visual", CLI_FLAG, SCHED_AT(cpu_visual), .help = "add a column for each CPU" },
	{ 'g', "call-graph", CLI_FLAG, SCHED_AT(stacks),
	  .help = "add stacks, if they were recorded (default; --no-call-graph)" },
	{ 0, "max-stack", CLI_UNSIGNED, SCHED_AT(max_stack), "N",
	  .help = "show N frames of each (default: 5)" },
	{ 'p', "pid", CLI_CALL, SCHED_AT(queues.opts.pids), "PID,...", "only these processes",
	  .call = cli_add_ids },
	{ 't', "tid", CLI_CALL, SCHED_AT(queues.opts.tids), "TID,...", "only these threads",
	  .call = cli_add_ids },
	{ 'C', "cpu", CLI_CALL, SCHED_AT(queues.opts.cpus), "LIST",
	  "only these CPUs, such as 0,2-3", .call = cli_add_ids },
	{ 0, "time", CLI_CALL, SCHED_AT(queues.opts.window), "START,STOP",
	  "only this range of times, in seconds", .call = set_window },
	{ 0 },
};

const struct cli_command sched_timehist_command = {
	.name = "sched timehist",
	.summary = "list each run of each thread, with the wait before it",
	.usage = "[OPTIONS]",
	.details =
		"Prints a line each time that a thread leaves a CPU: how long it was off the CPU before this\n"
		"run, for how much of that it was runnable, and how long it ran.\n",
	.examples = "  tacho sched timehist -w -n -p 1234\n"
		    "  tacho sched timehist -s --state\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 },
					      { NULL, cli_preset_input_options, SCHED_AT(input) },
					      { "Symbols", cli_symbol_options, SCHED_AT(input) },
					      { 0 } },
};
