/* tacho run */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/advice.h"
#include "base/file.h"
#include "base/os_names.h"
#include "commands.h"
#include "compare/commands.h"
#include "export/export.h"
#include "kernel/signals.h"
#include "profile_options.h"
#include "record_options.h"
#include "run/compare.h"
#include "run/json.h"

/* As the bytes of a stack choice: --call-graph was not given. */
#define NOT_CHOSEN UINT32_MAX

struct run_settings {
	struct cli_record_settings record;
	struct run_compare_settings compare;
	const char *page;
	struct tacho_source_paths sources;
	struct tacho_stack_filter_spec stack_filter;
	bool no_page, no_tree, native, quiet, json;
};

#define OWN(member) offsetof(struct run_settings, member)

static struct tacho_error *set_no_tree(void *member, const char *none)
{
	struct run_settings *settings = member;

	(void)none;
	settings->no_tree = true;
	settings->record.target.tree = false;
	return NULL;
}

static const struct cli_option run_options[] = {
	{ 0, "html", CLI_STRING, OWN(page), "FILE",
	  .help = "where to write the page (default: beside the recording, as perf.html)" },
	{ 0, "no-page", CLI_FLAG, OWN(no_page), .help = "write no page" },
	{ 0, "source-dir", CLI_CALL, OWN(sources), "[OLD=]DIR",
	  "look for sources under DIR, or put DIR for OLD in their paths",
	  .call = cli_add_source_directory },
	{ 0, "native", CLI_FLAG, OWN(native),
	  .help = "show the interpreter's own frames too, in Python, Java and JavaScript" },
	CLI_STACK_FILTER_OPTIONS(OWN(stack_filter)),
	{ 0, "no-tree", CLI_CALL, 0, .help = "with -p, leave out existing child processes",
	  .call = set_no_tree },
	{ 0, "no-jit-maps", .kind = CLI_INTERNAL }, /* asks for what is now always so */
	{ 'q', "quiet", CLI_FLAG, OWN(quiet), .help = "write the files, and print only errors" },
	{ 0, "json", CLI_FLAG, OWN(json),
	  .help = "print the summary and each warning as a line of JSON" },
	{ 0 },
};

/* One run, from its start to its summary. */
struct session {
	struct run_settings *settings;
	struct tacho_diagnostics diagnostics;
	struct tacho_recorder_outcome outcome;
	struct tacho_child child;
	struct tacho_text title, ending, page;
	struct run_summary summary;
	struct cli_input input;
	int recording_fd; /* another recorder may take its name before it has been read */
};

static void session_fini(struct session *session)
{
	tacho_autoclose(&session->recording_fd);
	tacho_diagnostics_fini(&session->diagnostics);
	cli_input_fini(&session->input);
	tacho_text_fini(&session->title);
	tacho_text_fini(&session->ending);
	tacho_text_fini(&session->page);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat left, right;

	return strcmp(a, b) == 0 || (stat(a, &left) == 0 && stat(b, &right) == 0 &&
				     left.st_dev == right.st_dev && left.st_ino == right.st_ino);
}

static struct tacho_error *keep_page_apart(const struct run_summary *summary)
{
	if (!summary->page || !is_same_file(summary->page, summary->recording))
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "give --html another name",
			       "the page would replace the recording, %s", summary->recording);
}

static struct tacho_error *choose_files(struct session *session)
{
	struct run_settings *settings = session->settings;
	const char **path = &settings->record.recorder.output.writer.path;
	struct stat status;

	*path = *path ? *path : "perf.data";
	session->summary.recording = *path;
	if (strcmp(*path, "-") == 0 || (stat(*path, &status) == 0 && !S_ISREG(status.st_mode)))
		return tacho_error_new(TACHO_ERR_INVALID, "name a file, or use 'tacho record'",
				       "%s is not a file that can be read back", *path);
	if (settings->no_page)
		return settings->page
			       ? tacho_error_new(TACHO_ERR_INVALID, "choose one",
						 "--html names a page, and --no-page wants none")
			       : NULL;
	if (settings->page) {
		tacho_text_add(&session->page, settings->page);
	} else {
		tacho_text_add(&session->page, *path);
		session->page.length -= tacho_ends_with(*path, ".data") ? strlen(".data") : 0;
		tacho_text_add(&session->page, ".html");
	}
	session->summary.page = tacho_text_string(&session->page);
	TACHO_TRY(tacho_text_check(&session->page));
	return keep_page_apart(&session->summary);
}

static struct tacho_error *prepare(struct session *session, char **command, char **argv)
{
	struct cli_record_settings *record = &session->settings->record;

	if (!*command && cli_record_follows_command(record))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "give a command, as in 'tacho run make', or use -p PID",
				       "there is nothing to run");
	if (session->settings->quiet && session->settings->json)
		return tacho_error_new(TACHO_ERR_INVALID, "choose one",
				       "--json prints a summary, and -q wants none");
	record->target.tree |= record->target.pids && !session->settings->no_tree;
	TACHO_TRY(tacho_stack_filter_check(&session->settings->stack_filter));
	TACHO_TRY(choose_files(session));
	return cli_record_prepare(record, command, argv);
}

static void take_file(void *context, const struct tacho_recorded_file *file)
{
	struct session *session = context;
	const struct tacho_error *loss = file->loss;

	session->summary.recording_bytes = file->output.bytes;
	session->recording_fd = fcntl(file->output.fd, F_DUPFD_CLOEXEC, 0);
	/* It replaces the reader's warning, which cannot know what buffers this user may have. */
	if (loss)
		tacho_warn_share(&session->diagnostics, TACHO_WARN_LOST_RECORDS,
				 tacho_warning_subject(loss), tacho_warning_share(loss),
				 tacho_error_remedy(loss), "%s", tacho_error_cause(loss));
}

/* The profile is worth having without the totals. */
static void warn_uncounted(struct session *session, struct tacho_error *err)
{
	if (err)
		tacho_warn_error(&session->diagnostics, TACHO_WARN_EVENT_UNSUPPORTED, NULL,
				 tacho_error_within(err, "no totals are shown"));
}

static struct tacho_error *record(struct session *session)
{
	struct cli_record_settings *settings = &session->settings->record;
	struct tacho_recorder_opts *opts = &settings->recorder;
	TACHO_SCOPED(tacho_recorder) recorder = NULL;
	TACHO_SCOPED(run_counters) counters = NULL;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, NULL);
	opts->finished = take_file;
	opts->context = session;
	TACHO_TRY(tacho_signals_open(&opts->signal_fd));
	TACHO_TRY(tacho_recorder_open(opts, &session->diagnostics, &recorder));
	warn_uncounted(session, run_counters_open(opts->catalog, &settings->target,
						  tacho_recorder_child(recorder)->pid,
						  !opts->sampling.no_inherit, &counters));
	if (!session->settings->quiet && !session->settings->json && !opts->command &&
	    !opts->duration_ns)
		fputs("tacho: recording; press Ctrl-C to stop\n", stderr);
	TACHO_TRY(tacho_recorder_run(recorder, &session->outcome));
	if (counters)
		warn_uncounted(session, run_counters_read(counters, &session->summary.totals));
	session->child = *tacho_recorder_child(recorder);

	/* The recording is safe now, so a second Ctrl-C may end what is left. */
	tacho_signals_take(opts->signal_fd);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	return NULL;
}

static void describe_ending(struct session *session)
{
	const struct tacho_child *child = &session->child;
	const bool is_target = cli_record_follows_command(&session->settings->record);
	struct run_summary *summary = &session->summary;

	summary->went_wrong = session->outcome.exit_status;
	if (summary->went_wrong && child->signal)
		tacho_text_printf(&session->ending, "killed by %s",
				  tacho_signal_name(child->signal)
					  ? tacho_signal_name(child->signal)
					  : "SIGRT");
	else if (summary->went_wrong)
		tacho_text_printf(&session->ending, "exit status %d", child->exit_status);
	else if (session->outcome.signal || (is_target && child->signal))
		tacho_text_add(&session->ending, "stopped");
	else
		tacho_text_add(&session->ending, "finished");
	summary->ending = tacho_text_string(&session->ending);
	summary->elapsed_ns = session->outcome.elapsed_ns;
	summary->usage =
		is_target && child->ended && !session->outcome.outlived ? &child->usage : NULL;
}

static struct tacho_run_facts facts_of(const struct session *session)
{
	const struct tacho_recorder_opts *opts = &session->settings->record.recorder;
	const struct run_summary *summary = &session->summary;

	return (struct tacho_run_facts){ .elapsed_ns = summary->elapsed_ns,
					 .has_cpu_time = summary->totals.known[RUN_CPU_NS],
					 .cpu_ns = summary->totals.counts[RUN_CPU_NS],
					 .usage = summary->usage,
					 .run_delay_ns =
						 summary->usage ? session->child.run_delay_ns : 0,
					 .no_inherit = opts->sampling.no_inherit,
					 .partly_sampled = opts->delay_ns || opts->control };
}

static struct tacho_error *open_recording(void *context, struct tacho_stream **out)
{
	struct session *session = context;
	struct tacho_input *file;

	TACHO_TRY(tacho_input_open_fd(session->recording_fd, session->summary.recording, &file));
	return cli_input_open_stream(&session->input, file, out);
}

static struct tacho_error *read_profile(struct session *session, struct tacho_profile **out)
{
	const struct tacho_profile_opts opts = { .needs = TACHO_PAGE_NEEDS,
						 .time_quantum_ns = TACHO_PAGE_QUANTUM_NS,
						 .time_steps = TACHO_PAGE_STEPS / 5,
						 .stack_filter = session->settings->stack_filter,
						 .merge_hybrid = true };
	struct tacho_stream *stream;

	TACHO_TRY(tacho_profile_new(&opts, out));
	session->input.native = session->settings->native;
	session->input.no_runtimes = session->settings->record.recorder.sampling.no_runtimes;
	TACHO_TRY(open_recording(session, &stream));
	TACHO_TRY(tacho_profile_read(*out, stream));
	cli_input_done(&session->input);
	cli_record_drop_routine(&session->settings->record, &session->diagnostics);
	tacho_diagnostics_copy(&(*out)->diagnostics, &session->diagnostics, NULL);
	tacho_profile_diagnose(*out);
	/* The recorder's warnings come first, and also replace the reader's of the same kind. */
	tacho_diagnostics_copy(&(*out)->diagnostics, &session->diagnostics, NULL);
	tacho_diagnostics_fini(&session->diagnostics);

	const struct tacho_run_facts facts = facts_of(session);
	tacho_advise_on_run(*out, &facts);
	return tacho_profile_filter_stacks(*out);
}

static struct tacho_error *explain_elapsed(struct session *session, struct tacho_profile *profile,
					   struct tacho_elapsed *out)
{
	const struct cli_record_settings *record = &session->settings->record;
	/* A whole machine has no end to lead to, and a pause in sampling would pass for running. */
	const bool has_path = (cli_record_follows_command(record) || record->target.pids ||
			       record->target.tids) &&
			      !facts_of(session).partly_sampled;

	if (!record->recorder.sampling.wall)
		return NULL;
	TACHO_TRY(tacho_elapsed_init(out, &(struct tacho_stream_opener){ open_recording, session },
				     has_path, &profile->diagnostics));
	cli_input_done(&session->input);
	return NULL;
}

static struct tacho_error *conclude(struct session *session, struct tacho_profile *profile)
{
	struct run_summary summary = session->summary;
	TACHO_LOCAL(tacho_elapsed) elapsed = { 0 };
	TACHO_LOCAL(tacho_findings) findings = { 0 };
	TACHO_LOCAL(run_rows) rows = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };
	TACHO_LOCAL(tacho_text) out = { 0 };

	TACHO_TRY(explain_elapsed(session, profile, &elapsed));
	/* task-clock also counts the first and last microseconds of each wait. */
	if (elapsed.has_path)
		summary.totals.counts[RUN_CPU_NS] = TACHO_MIN(summary.totals.counts[RUN_CPU_NS],
							      tacho_elapsed_running_ns(&elapsed));
	/* The waits of several threads would drown their running time. */
	TACHO_TRY(tacho_findings_init(&findings, profile, elapsed.threads == 1));
	TACHO_TRY(tacho_findings_add_own(&findings, profile));
	TACHO_TRY(run_rows_init(&rows, profile, &findings, &elapsed, &session->settings->sources));
	tacho_text_name(&title, tacho_text_string(&session->title));
	summary.title = tacho_text_string(&title);
	summary.profile = profile;
	summary.findings = &findings;
	summary.elapsed = &elapsed;
	summary.rows = &rows;
	if (session->settings->json) {
		cli_show_diagnostics_as(&profile->diagnostics, true);
		run_summary_json(&summary, &out);
	} else {
		run_summary_text(&summary, STDERR_FILENO, &out);
	}
	return tacho_text_flush(&out, STDERR_FILENO, "standard error");
}

static struct tacho_error *show(struct session *session)
{
	struct run_summary *summary = &session->summary;
	TACHO_SCOPED(tacho_profile) profile = NULL;
	TACHO_SCOPED(tacho_error) unwritten = NULL;
	bool has_samples = false;

	TACHO_TRY(read_profile(session, &profile));
	tacho_vec_each(event, &profile->events)
		has_samples |= event->kept.count != 0;
	unwritten = keep_page_apart(summary);
	if (!unwritten && summary->page && has_samples)
		unwritten = tacho_export(
			&tacho_export_html, profile,
			&(struct tacho_export_opts){ .title = tacho_text_string(&session->title),
						     .sources = session->settings->sources },
			summary->page);
	if (unwritten || !has_samples)
		summary->page = NULL;
	if (!session->settings->quiet)
		TACHO_TRY(conclude(session, profile));
	return TACHO_STEAL(unwritten);
}

static struct tacho_error *record_and_show(struct session *session)
{
	const struct run_settings *settings = session->settings;
	struct stat status;

	/* Better to learn now, than after a long run, that the page cannot be written. */
	if (settings->page && strcmp(settings->page, "-") != 0 &&
	    (stat(settings->page, &status) != 0 || !S_ISFIFO(status.st_mode))) {
		TACHO_LOCAL(tacho_draft) trial = { 0 };

		TACHO_TRY(tacho_input_protect(settings->page, false));
		TACHO_TRY(tacho_draft_init(&trial, settings->page, 0600));
	}
	cli_record_name_target(&settings->record, &session->title);
	TACHO_TRY(record(session));
	describe_ending(session);
	return show(session);
}

static int run_with(struct run_settings *settings, char **command, char **argv)
{
	TACHO_LOCAL(session) session = { .settings = settings, .recording_fd = -1 };
	struct tacho_error *err = prepare(&session, command, argv);

	if (err)
		return cli_misuse("run", err);
	err = record_and_show(&session);
	if (err)
		return cli_fail(err);
	if (session.outcome.signal)
		cli_die_of(session.outcome.signal);
	return session.outcome.exit_status;
}

static int compare(struct run_settings *settings, struct cli_operands commands, char **argv)
{
	settings->compare.stack_filter = settings->stack_filter;
	settings->compare.native = settings->native;
	settings->compare.quiet = settings->quiet;
	settings->compare.json = settings->json;
	settings->compare.wants_page = settings->page || settings->sources.directories.count;
	return run_compare(&settings->compare, &settings->record, commands, argv);
}

static int run(int argc, char **argv)
{
	struct run_settings settings = { .record = CLI_RECORD_SETTINGS };
	struct tacho_stack_choice *stacks = &settings.record.recorder.sampling.stacks;
	struct cli_operands command;
	char *compared[3];

	stacks->bytes = NOT_CHOSEN;
	cli_parse(&cli_command_run, argc, argv, &settings, &command);
	if (settings.compare.wanted)
		cli_compared_parse_rest(&cli_command_run, &settings, compared, &command);
	if (stacks->bytes == NOT_CHOSEN)
		*stacks = (struct tacho_stack_choice){ .method = stacks->method
									 ? stacks->method
									 : TACHO_STACKS_DWARF };

	const int status = run_compare_is_meant(&settings.compare)
				   ? compare(&settings, command, argv)
				   : run_with(&settings, command.words, argv);
	cli_record_settings_fini(&settings.record);
	tacho_vec_fini(&settings.sources.directories);
	return status;
}

const struct cli_command cli_command_run = {
	.name = "run",
	.summary = "start here: profile a command, and see where its time went",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]\n"
		 "       tacho run [OPTIONS] --compare 'OLD COMMAND' 'NEW COMMAND'",
	.details =
		"Records call stacks, writes the recording and a page with a flame graph, and prints one\n"
		"screen on standard error: time and counters, the hottest functions, lines and path, and any\n"
		"warnings. Exits with the command's status.\n",
	.examples =
		"  tacho run ./server --once             where does the time go?\n"
		"  tacho run --wall make                 what sets the elapsed time?\n"
		"  tacho run -p 1234 --duration 10s      a process that is already running\n"
		"  tacho run --compare ./old ./new       is it slower, and in which functions?\n"
		"  tacho run -o build.data --html build.html -- ninja\n",
	.groups =
		(const struct cli_group[]){
			{ "Results", run_options, 0 },
			{ "Comparing", run_compare_options, OWN(compare) },
			{ NULL, cli_gate_options, OWN(compare.gate) },
			CLI_RECORD_GROUPS(OWN(record)),
			{ "When", cli_record_time_options, OWN(record) },
			{ "The recording", cli_record_file_options, OWN(record) },
			{ "More for each sample", cli_sample_field_options, OWN(record) },
			{ 0 } },
	.runs_command = true,
	.run = run,
};
