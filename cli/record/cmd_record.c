/* tacho record */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "commands.h"
#include "kernel/signals.h"
#include "record/always_on.h"
#include "record/pushing.h"
#include "session/file_hook.h"

struct record_settings {
	struct cli_always_on base;
	bool quiet, dry_run, switch_on_signal;
	unsigned verbose;
	struct tacho_file_hook *hook;
	struct tacho_diagnostics diagnostics;
};

#define OWN(member) offsetof(struct record_settings, member)
#define AT(member) OWN(base.record.recorder.member)

/* As in perf, letter case matters here: 1M is a size, and 1m a time. */
static struct tacho_error *set_switching(void *member, const char *text)
{
	struct record_settings *settings = member;
	struct tacho_recorder_opts *recorder = &settings->base.record.recorder;
	const char *unit = text ? text + strspn(text, "0123456789. ") : "";

	recorder->output.timestamped = true;
	if (!text || strcmp(text, "signal") == 0) {
		settings->switch_on_signal = true;
		return NULL;
	}
	if (*unit && strchr("BKMGkg", *unit))
		return cli_parse_bytes(&recorder->switch_bytes, text);
	if (*unit && strchr("smhd", *unit))
		return cli_parse_duration(&recorder->switch_ns, text);
	return tacho_error_new(TACHO_ERR_INVALID,
			       "write signal, a size such as 100M, or a time such as 10m",
			       "'%s' does not say when to start a new file", text);
}

static const struct cli_option output_options[] = {
	{ 0, "switch-output", CLI_CALL, 0, "WHEN",
	  "start a new file on SIGUSR2 (default), or after a size (100M) or a time (10m)",
	  set_switching, CLI_VALUE_ATTACHED },
	{ 0, "switch-max-files", CLI_UNSIGNED, AT(output.max_files), "N",
	  .help = "keep only the newest N of those files" },
	{ 0, "timestamp-filename", CLI_FLAG, AT(output.timestamped),
	  .help = "add the date and time to the finished file's name" },
	{ 0, "jobs", CLI_UNSIGNED, AT(jobs), "N",
	  .help = "threads to unwind stacks on (default: one for every 8 CPUs)" },
	{ 'q', "quiet", CLI_FLAG, OWN(quiet), .help = "print nothing but errors" },
	{ 'v', "verbose", CLI_COUNTER, OWN(verbose),
	  .help = "show the events and buffers as opened" },
	{ 0, "dry-run", CLI_FLAG, OWN(dry_run), .help = "only check the options and event names" },
	{ 0 },
};

static struct tacho_error *choose_output(struct tacho_recorder_opts *recorder)
{
	struct tacho_output_opts *output = &recorder->output;

	if (output->max_files && !output->timestamped && !tacho_output_has_window(output))
		return tacho_error_new(TACHO_ERR_INVALID, "add --switch-output or --last",
				       "--switch-max-files needs a series of files");
	if (!output->writer.path)
		output->writer.path = "perf.data";
	if (strcmp(output->writer.path, "-") != 0)
		return NULL;
	if (isatty(STDOUT_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "pipe it: tacho record -o - ... | tacho report",
				       "a recording cannot be written to a terminal");
	output->writer.path = NULL;
	output->writer.fd = STDOUT_FILENO;
	recorder->command_stdout = STDERR_FILENO;
	return NULL;
}

static struct tacho_error *catch_signals(struct record_settings *settings)
{
	struct tacho_recorder_opts *recorder = &settings->base.record.recorder;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	if (settings->switch_on_signal || tacho_output_has_window(&recorder->output)) {
		recorder->switch_fd = signalfd(-1, &set, SFD_CLOEXEC);
		if (recorder->switch_fd < 0)
			return tacho_error_os(errno, "cannot wait for SIGUSR2");
	}
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return tacho_signals_open(&recorder->signal_fd);
}

static void show_events(const struct tacho_recorder *recorder)
{
	TACHO_LOCAL(tacho_text) out = { 0 };

	tacho_vec_each(event, &tacho_recorder_events(recorder)->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		tacho_text_add(&out, "tacho: ");
		tacho_text_name(&out, (*event)->name);
		tacho_text_printf(
			&out,
			": type %u, config %#llx, %s %llu, sample_type %#llx, precise_ip %u\n",
			attr->type, attr->config, attr->freq ? "frequency" : "period",
			attr->sample_period, attr->sample_type, (unsigned)attr->precise_ip);
	}
	fprintf(stderr, "%stacho: each CPU's buffer has %zu KiB\n", tacho_text_string(&out),
		tacho_recorder_ring_size(recorder) / 1024);
}

/* Opening one waits for its reader, which must happen while Ctrl-C still works. */
static struct tacho_error *open_if_fifo(const char *path, struct tacho_draft *out)
{
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)
		       ? tacho_draft_init(out, path, 0600)
		       : NULL;
}

static void warn(void *context, const struct tacho_error *warning)
{
	const struct record_settings *settings = context;

	if (!settings->quiet)
		cli_warn(warning);
}

/* For what even -q must not hide, as the exit status will not tell of it. */
static void warn_always(void *context, const struct tacho_error *warning)
{
	(void)context;
	cli_warn(warning);
}

static void show_news(struct record_settings *settings, struct tacho_diagnostics *diagnostics)
{
	TACHO_LOCAL(tacho_diagnostics) news = { 0 };

	tacho_diagnostics_move(&news, diagnostics);
	if (!settings->quiet)
		cli_show_diagnostics(&news);
}

static void finished(void *context, const struct tacho_recorded_file *file)
{
	struct record_settings *settings = context;

	if (file->failure) {
		warn_always(settings, file->failure);
		return;
	}
	if (!settings->quiet)
		cli_record_summary(file);
	/* Files are still being copied to the cache, which may fail in the same way again. */
	if (!file->is_last)
		show_news(settings, &settings->diagnostics);
	if (settings->hook && file->output.path)
		tacho_file_hook_add(settings->hook, file->output.path);
}

static void remove_after_hook(void *context, const char *path)
{
	tacho_file_hook_remove(context, path);
}

static void announce(struct record_settings *settings, const struct tacho_recorder *recorder,
		     struct tacho_diagnostics *diagnostics)
{
	const struct tacho_recorder_opts *opts = &settings->base.record.recorder;

	show_news(settings, diagnostics);
	if (settings->verbose)
		show_events(recorder);
	if (!settings->quiet && !opts->command && !opts->duration_ns && isatty(STDERR_FILENO))
		fputs("tacho: recording; press Ctrl-C to stop\n", stderr);
}

static void opened(void *context, struct tacho_live *live)
{
	announce(context, live->recorder, &live->warnings);
}

static struct tacho_error *record(struct record_settings *settings,
				  struct tacho_recorder_outcome *out)
{
	struct cli_always_on *base = &settings->base;
	struct tacho_recorder_opts *opts = &base->record.recorder;
	TACHO_LOCAL(tacho_draft) fifo = { 0 };
	TACHO_SCOPED(tacho_recorder) recorder = NULL;

	opts->finished = finished;
	opts->context = settings;
	TACHO_TRY(open_if_fifo(opts->output.writer.path, &fifo));
	TACHO_TRY(catch_signals(settings));
	if (base->on_file) {
		TACHO_TRY(tacho_file_hook_open(
			&(struct tacho_file_hook_opts){ base->on_file, opts->inheritance,
							warn_always, settings },
			&settings->hook));
		opts->output.remove = remove_after_hook;
		opts->output.context = settings->hook;
	}
	if (base->push_url)
		return cli_push(base->push_url, settings->quiet,
				(struct tacho_push_opts){ opts, NULL, base->push_interval_ns,
							  opened, warn, settings },
				out);
	TACHO_TRY(tacho_recorder_open(opts, &settings->diagnostics, &recorder));
	announce(settings, recorder, &settings->diagnostics);
	return tacho_recorder_run(recorder, out);
}

static int run_with(struct record_settings *settings, char **command, char **argv)
{
	struct tacho_recorder_outcome outcome = { 0 };
	struct tacho_error *err = cli_always_on_settle(&settings->base);

	if (!err)
		err = choose_output(&settings->base.record.recorder);
	if (!err)
		err = cli_record_prepare(&settings->base.record, command, argv);
	if (err)
		return cli_misuse("record", err);
	cli_always_on_redact(&settings->base);
	if (!settings->dry_run)
		err = record(settings, &outcome);
	show_news(settings, &settings->diagnostics);
	tacho_diagnostics_fini(&settings->diagnostics);

	const int signal =
		tacho_file_hook_close(settings->hook, settings->base.record.recorder.signal_fd);
	if (err)
		return cli_fail(err);
	if (signal || outcome.signal)
		cli_die_of(signal ? signal : outcome.signal);
	return outcome.exit_status;
}

static int run(int argc, char **argv)
{
	struct record_settings settings = { .base.record = CLI_RECORD_SETTINGS };
	struct cli_operands command;

	cli_parse(&cli_command_record, argc, argv, &settings, &command);

	int status = run_with(&settings, command.words, argv);
	cli_always_on_fini(&settings.base);
	return status;
}

const struct cli_command cli_command_record = {
	.name = "record",
	.summary = "sample a command, running processes or the whole system, into perf.data",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details =
		"Follows the command's threads and children. With a target such as -p or -a, a command only\n"
		"says how long to record; without one, Ctrl-C stops. The file can be read at any moment, even\n"
		"if tacho is killed, and the previous one is kept as FILE.old. Exits with the command's status.\n",
	.examples =
		"  tacho record -- make                          where does the time go?\n"
		"  tacho record --call-graph dwarf -- make       with complete stacks\n"
		"  tacho record --wall -p 1234 --duration 10s    where does it run, and where does it wait?\n"
		"  tacho record --calls handle -- ./server       which calls are slow, and why?\n"
		"  tacho record -a -g -z --switch-output=10m --switch-max-files 6\n"
		"  tacho record -p 1234 --last 30s --trigger 'handle>200ms'\n"
		"  tacho record -a --push http://localhost:4318 --label env=prod\n"
		"  tacho record -e syscalls:sys_enter_write --filter 'fd == 1' -- ls\n"
		"  tacho record -e uprobe:./server:handle --call-graph dwarf -- ./server\n",
	.groups =
		(const struct cli_group[]){
			CLI_RECORD_GROUPS(OWN(base.record)),
			{ "Calls", cli_record_call_options, OWN(base.record) },
			{ "When", cli_record_time_options, OWN(base.record) },
			{ "Output", cli_record_file_options, OWN(base.record) },
			{ "Series of files, and messages", output_options, 0 },
			{ "Always on", cli_always_on_options, OWN(base) },
			{ "More for each sample", cli_sample_field_options, OWN(base.record) },
			{ 0 } },
	.runs_command = true,
	.run = run,
};
