/* tacho trace */
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "commands.h"
#include "kernel/signals.h"
#include "session/trace.h"
#include "trace/settings.h"

#define AT(member) offsetof(struct trace_settings, member)

static struct tacho_error *add_calls(void *selection, const char *list)
{
	return tacho_call_selection_add(selection, list);
}

static struct tacho_error *set_summary_mode(void *overall, const char *mode)
{
	*(bool *)overall = strcmp(mode, "total") == 0;
	if (*(bool *)overall || strcmp(mode, "thread") == 0)
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "use thread or total; -G traces one cgroup",
			       "'%s' is not a mode of the summary", mode);
}

static const struct cli_option call_options[] = {
	{ 'e', "event", CLI_CALL, AT(calls.opts.selection), "CALLS",
	  "only these calls, such as 'open*,read', or after a !, all but these; 'file' means those "
	  "that take a path",
	  .call = add_calls },
	{ 0, "expr", CLI_CALL, AT(calls.opts.selection), "CALLS", "the same as -e",
	  .call = add_calls },
	{ 0, "filter-pids", CLI_CALL, AT(calls.opts.hidden_pids), "PID,...",
	  "leave out these processes, such as your terminal's", .call = cli_add_ids },
	{ 0, "duration", CLI_DOUBLE, AT(min_duration_ms), "MS",
	  .help = "show only the calls that last at least this many milliseconds" },
	{ 0, "failure", CLI_FLAG, AT(only_failures), .help = "show only the calls that fail" },
	{ 0, "max-events", CLI_U64, AT(max_lines), "N", .help = "stop after N lines of calls" },
	{ 0 },
};

static const struct cli_option output_options[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  .help = "where to print (default: standard error); - is standard output" },
	{ 's', "summary", CLI_FLAG, AT(summary_only),
	  .help = "show only each thread's counts and times" },
	{ 'S', "with-summary", CLI_FLAG, AT(with_summary), .help = "show those after the calls" },
	{ 0, "errno-summary", CLI_FLAG, AT(errno_summary),
	  .help = "count each kind of failure too; implies -s without -S" },
	{ 0, "summary-mode", CLI_CALL, AT(overall), "thread|total",
	  "a table for each thread (default), or one for all", .call = set_summary_mode },
	{ 'T', "time", CLI_FLAG, AT(absolute_time),
	  .help = "show the clock's time, not that since the first call" },
	{ 0, "comm", CLI_FLAG, AT(names), .help = "show threads' names (default; --no-comm)" },
	{ 0, "no-paths", CLI_FLAG, AT(no_paths),
	  .help = "show addresses and descriptors without paths, which takes fewer events" },
	{ 0, "max-stack", CLI_UNSIGNED, AT(max_stack), "N", .help = "show N frames of each stack" },
	{ 0 },
};

static const struct cli_option recording_options[] = {
	{ 0, "call-graph", CLI_CALL, AT(record.recorder.sampling.stacks), "HOW",
	  "show each call's stack, by fp or dwarf", .call = cli_parse_stacks },
	{ 0, "no-inherit", CLI_FLAG, AT(record.recorder.sampling.no_inherit),
	  .help = "do not follow new threads and processes" },
	{ 'D', "delay", CLI_CALL, AT(record.recorder.delay_ns), "MS",
	  "start tracing after MS milliseconds", .call = cli_parse_delay },
	{ 'm', "mmap-pages", CLI_CALL, AT(record.recorder.ring_size), "PAGES|SIZE",
	  "buffer size per CPU, such as 256 or 64M (default: 16M)", .call = cli_parse_ring_size },
	{ 0 },
};

static const struct cli_command record_command = {
	.name = "trace record",
	.summary = "record system calls into perf.data, for 'trace -i'",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details = "Records system calls into perf.data. It takes the options of 'tacho record'.\n",
	.examples = "  tacho trace record -z -- make\n"
		    "  tacho trace -i perf.data --duration 10\n",
};

static void trace_settings_fini(struct trace_settings *settings)
{
	cli_input_fini(&settings->input);
	cli_record_settings_fini(&settings->record);
	tacho_system_calls_fini(&settings->calls);
	tacho_text_fini(&settings->text);
	tacho_text_fini(&settings->events);
	tacho_text_fini(&settings->raw_events);
	tacho_text_fini(&settings->filter);
	tacho_autoclose(&settings->fd);
}

static bool asks_to_record(const struct trace_settings *settings)
{
	const struct tacho_recorder_opts *recorder = &settings->record.recorder;

	return !cli_record_follows_command(&settings->record) || settings->record.target.tree ||
	       settings->record.target.cgroups.length || recorder->sampling.stacks.method ||
	       recorder->sampling.no_inherit || recorder->delay_ns || recorder->ring_size;
}

static struct tacho_error *settle(struct trace_settings *settings, int operands)
{
	struct tacho_system_call_opts *opts = &settings->calls.opts;
	const char *tids = settings->record.target.tids;

	if (settings->input.files.paths.count && (operands || asks_to_record(settings)))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"give the command, target and such options to 'tacho trace record'",
			"-i reads a recording, so there is nothing to record");
	settings->summary_only |= settings->errno_summary;
	settings->summary_only &= !settings->with_summary;
	if (settings->summary_only &&
	    (settings->only_failures || settings->min_duration_ms > 0 || settings->max_lines ||
	     settings->record.recorder.sampling.stacks.method))
		return tacho_error_new(
			TACHO_ERR_INVALID, "use -S for both, or -e to choose calls",
			"--duration, --failure, --max-events and --call-graph are about "
			"lines, which -s leaves out");
	if (settings->summary_only || settings->with_summary)
		opts->totals = settings->overall ? TACHO_TOTALS_OVERALL : TACHO_TOTALS_BY_THREAD;
	else if (settings->overall)
		return tacho_error_new(TACHO_ERR_INVALID, "add -s or -S",
				       "--summary-mode needs a summary");
	opts->show = settings->summary_only ? NULL : trace_show_call;
	opts->context = settings;
	settings->with_thread = tids ? strpbrk(tids, ",-") != NULL
				     : !settings->record.recorder.sampling.no_inherit ||
						!cli_record_follows_command(&settings->record);
	return NULL;
}

static struct tacho_error *trace_file(struct trace_settings *settings,
				      struct tacho_diagnostics *diagnostics)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	TACHO_TRY(cli_preset_open_output(settings->output, &settings->fd));
	if (!settings->summary_only)
		stream->after_batch = NULL; /* the lines show the progress */

	struct tacho_error *err = tacho_system_calls_run(&settings->calls, stream);
	cli_input_done(&settings->input);
	tacho_diagnostics_copy(diagnostics, &stream->diagnostics, NULL);
	return err;
}

static struct tacho_error *trace_live(struct trace_settings *settings, char **command, char **argv,
				      struct tacho_diagnostics *diagnostics,
				      struct tacho_recorder_outcome *out)
{
	struct tacho_recorder_opts *recorder = &settings->record.recorder;
	const struct tacho_trace_opts opts = {
		recorder,	  cli_input_stream_opts(&settings->input),
		&settings->calls, diagnostics,
		trace_flush,	  settings
	};
	sigset_t blocked;

	recorder->sampling.only_user_frames = true;
	TACHO_TRY(trace_events_choose(settings));
	TACHO_TRY(cli_record_prepare(&settings->record, command, argv));
	if (!tacho_vec_push(&settings->calls.opts.hidden_pids, getpid()))
		return tacho_error_no_memory();
	tacho_ids_sort(&settings->calls.opts.hidden_pids);
	TACHO_TRY(cli_preset_open_output(settings->output, &settings->fd));
	/* A reader such as head may go, and the command must then be ended as usual. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	TACHO_TRY(tacho_signals_open(&recorder->signal_fd));
	return tacho_trace_run(&opts, out);
}

static int trace(struct trace_settings *settings, char **command, char **argv)
{
	TACHO_LOCAL(tacho_diagnostics) diagnostics = { 0 };
	struct tacho_recorder_outcome outcome = { 0 };
	struct tacho_error *err =
		settings->input.files.paths.count
			? trace_file(settings, &diagnostics)
			: trace_live(settings, command, argv, &diagnostics, &outcome);

	if (err && tacho_error_code(err) == TACHO_ERR_STOPPED)
		tacho_error_free(TACHO_STEAL(err));
	if (!err && settings->calls.opts.totals)
		err = trace_add_summary(settings);
	if (settings->fd >= 0)
		err = tacho_error_prefer(err, trace_flush(settings));
	if (err && tacho_error_errno(err) == EPIPE)
		cli_die_of(SIGPIPE);
	if (!settings->record.recorder.sampling.stacks.method)
		tacho_diagnostics_drop(&diagnostics, TACHO_WARN_KERNEL_HIDDEN);
	cli_show_diagnostics(&diagnostics);
	if (!err && outcome.signal && *command)
		cli_die_of(outcome.signal);
	return err ? cli_fail(err) : outcome.exit_status;
}

static int run(int argc, char **argv)
{
	TACHO_LOCAL(trace_settings)
	settings = {
		.record = CLI_RECORD_SETTINGS, .names = true, .max_stack = UINT_MAX, .fd = -1
	};
	struct cli_operands words;

	cli_parse(&cli_command_trace, argc, argv, &settings, &words);
	/* After "--", the word is a program's name. */
	if (words.count && cli_subcommand(&cli_command_trace, words.words[0]) &&
	    strcmp(words.words[-1], "--") != 0)
		return cli_preset_record(&(struct cli_record_preset){ &record_command, NULL,
								      trace_events_to_record },
					 argc, words);

	struct tacho_error *err = settle(&settings, words.count);
	return err ? cli_misuse("trace", err) : trace(&settings, words.words, argv);
}

const struct cli_command cli_command_trace = {
	.name = "trace",
	.summary = "list system calls, or count and time them",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]\n"
		 "       tacho trace [OPTIONS] -i FILE",
	.details =
		"Follows the command's threads and children, without ever stopping them. With no command\n"
		"and no target it traces the whole system. Exits with the command's status.\n",
	.examples =
		"  tacho trace -s -- make                    which calls, how often and how long?\n"
		"  tacho trace -e file --failure -- ./app    which files are missing?\n"
		"  tacho trace -p 1234 --duration 10 --call-graph dwarf\n",
	.groups = (const struct cli_group[]){ { "What to trace", cli_target_options,
						AT(record.target) },
					      { NULL, recording_options, 0 },
					      { NULL, cli_preset_input_options, AT(input) },
					      { "Which calls", call_options, 0 },
					      { "Output", output_options, 0 },
					      { 0 } },
	.runs_command = true,
	.run = run,
	.subcommands = (const struct cli_command *const[]){ &record_command, NULL },
};
