/* tacho stat */
#include <errno.h>
#include <signal.h>

#include "commands.h"
#include "compare/commands.h"
#include "stat/session.h"

#define EXIT_NOT_RUN 255 /* as perf */

static void add_title(const struct stat_session *session, char *const *argv, struct tacho_text *out)
{
	const struct tacho_target_opts *target = &session->settings->target;

	if (target->pids)
		tacho_text_printf(out, "process id '%s'", target->pids);
	else if (target->tids)
		tacho_text_printf(out, "thread id '%s'", target->tids);
	else if (target->user)
		tacho_text_printf(out, "user '%s'", target->user);
	else if (target->cpus)
		tacho_text_printf(out, "'CPU(s) %s'", target->cpus);
	else if (target->all_cpus)
		tacho_text_add(out, "'system wide'");
	for (char *const *word = out->length ? NULL : argv; word && *word; word++)
		tacho_text_printf(out, "%s%s%s", word == argv ? "'" : " ", *word,
				  word[1] ? "" : "'");
}

static struct tacho_error *print(struct stat_session *session, char *const *argv,
				 const uint64_t *runs_ns)
{
	const struct stat_settings *settings = session->settings;
	const struct stat_view view = stat_session_view(session);
	TACHO_LOCAL(tacho_text) title = { 0 };

	add_title(session, argv, &title);
	if (!settings->interval_ms || settings->shown.summary)
		TACHO_TRY(stat_print_whole(&view, tacho_text_string(&title), runs_ns));
	if (argv && session->result.signal && session->result.signal != SIGINT)
		tacho_warn(&view.output->diagnostics, TACHO_WARN_COMMAND_FAILED, NULL, NULL,
			   "%s was ended by a signal: %s", argv[0],
			   strsignal(session->result.signal));
	tacho_aggregate_fini(&session->aggregate);
	return stat_output_flush(view.output);
}

static struct tacho_error *repeat(struct stat_session *session, char *const *argv)
{
	const struct stat_settings *settings = session->settings;
	TACHO_LOCAL_VEC(uint64_t) runs_ns = { 0 };
	int status = 0;

	for (unsigned done = 0;
	     !session->result.interrupted && (!settings->runs || done < settings->runs); done++) {
		struct tacho_error *err = stat_session_run(session, argv);

		/* Whatever went wrong, the runs that were counted are not lost. */
		if (err && session->aggregate.elapsed_ns.count)
			tacho_error_free(print(session, argv, NULL));
		TACHO_TRY(err);
		status = session->result.exit_status ? session->result.exit_status : status;
		if (settings->table && !tacho_vec_push(&runs_ns, session->counts.elapsed_ns))
			return tacho_error_no_memory();
		if (!settings->runs)
			TACHO_TRY(print(session, argv, NULL));
	}
	session->result.exit_status = status;
	return settings->runs ? print(session, argv, runs_ns.items) : NULL;
}

static int measure(struct stat_settings *settings, struct cli_operands operands,
		   char *const *command_line)
{
	TACHO_LOCAL(stat_session) session = { .settings = settings, .command_line = command_line };
	struct tacho_error *err = stat_settings_check(settings, operands);

	if (!err)
		err = stat_session_choose(&session);
	if (err)
		return cli_misuse("stat", err);
	err = stat_session_prepare(&session);
	if (!err)
		err = settings->compare ? stat_compare(&session, operands.words)
					: repeat(&session, operands.count ? operands.words : NULL);
	if (!err)
		return session.result.exit_status;
	cli_fail(err);
	return session.result.not_run ? EXIT_NOT_RUN : CLI_EXIT_FAILURE;
}

/* After "--", the word is a program's name. */
static bool begins_with(struct cli_operands operands, const char *word)
{
	return operands.count && strcmp(operands.words[0], word) == 0 &&
	       strcmp(operands.words[-1], "--") != 0;
}

static int run(int argc, char **argv)
{
	TACHO_LOCAL(stat_settings) settings = { .output = STAT_OUTPUT_DEFAULTS };
	TACHO_LOCAL_VEC(char *) command_line = { 0 };
	struct cli_operands operands;
	char *compared[3];

	if (!tacho_vec_push(&command_line, program_invocation_name) ||
	    !tacho_vec_append(&command_line, argv, (size_t)argc + 1))
		return cli_fail(tacho_error_no_memory());
	cli_parse(&cli_command_stat, argc, argv, &settings, &operands);
	if (begins_with(operands, "report")) {
		/* Options mean the same on either side of the word. */
		memmove(argv + 2, argv + 1, (size_t)(operands.words - argv - 1) * sizeof(*argv));
		return stat_report(argc - 1, argv + 1);
	}
	if (begins_with(operands, "record")) {
		const char *text_path = TACHO_STEAL(settings.output.path);

		cli_parse(&cli_command_stat, operands.count, operands.words, &settings, &operands);
		settings.recording = settings.output.path ? settings.output.path : "perf.data";
		settings.output.path = text_path;
	}
	if (settings.compare)
		cli_compared_parse_rest(&cli_command_stat, &settings, compared, &operands);
	return measure(&settings, operands, command_line.items);
}

const struct cli_command cli_command_stat = {
	.name = "stat",
	.summary = "count events and compute metrics",
	.usage = "[OPTIONS] [COMMAND...]\n"
		 "       tacho stat [OPTIONS] --compare 'COMMAND A' 'COMMAND B'\n"
		 "       tacho stat record [-o FILE] [OPTIONS] [COMMAND...]\n"
		 "       tacho stat report [-i FILE] [OPTIONS]",
	.details =
		"Without a command or a target, it counts the whole machine until Ctrl-C. It exits with\n"
		"the command's status, or 128 plus the signal that ended it. 'stat record' also stores\n"
		"the counts, in perf.data or the file that an -o after that word names.\n",
	.examples = "  tacho stat make -j8\n"
		    "  tacho stat -e task-clock,page-faults -r 5 ./program\n"
		    "  tacho stat -x, -I 1000 -p 1234\n"
		    "  tacho stat -M IPC,branch_miss_rate ./program\n"
		    "  tacho stat --metric 'faults_per_ms=page-faults/task-clock' ./program\n"
		    "  tacho stat -r 20 --compare './old input' './new input'\n"
		    "  tacho stat --fail-above 5% --compare ./old ./new\n",
	.groups =
		(const struct cli_group[]){
			{ "Events", stat_event_options, 0 },
			{ NULL, cli_event_options, offsetof(struct stat_settings, tables) },
			{ "Targets", cli_target_options, offsetof(struct stat_settings, target) },
			{ "Runs", stat_run_options, 0 },
			{ NULL, cli_gate_options, offsetof(struct stat_settings, gate) },
			{ "What to show", stat_shown_options,
			  offsetof(struct stat_settings, shown) },
			{ "Output", stat_output_options, offsetof(struct stat_settings, output) },
			{ 0 },
		},
	.runs_command = true,
	.run = run,
};
