/* tacho sched */
#include "commands.h"
#include "sched/settings.h"

#define DEFAULT_FRAMES 5

static struct tacho_error *choose_events(struct tacho_catalog *catalog, struct tacho_text *list)
{
	tacho_text_add(list, "sched:sched_switch,sched:sched_stat_runtime,sched:sched_process_fork,"
			     "sched:sched_wakeup_new,sched:sched_migrate_task");

	const size_t length = list->length;
	TACHO_TRY(cli_preset_add_tracepoints(catalog, "sched", "sched_waking", list));
	if (list->length == length)
		tacho_text_add(list, ",sched:sched_wakeup");
	return NULL;
}

static const struct cli_command record_command = {
	.name = "sched record",
	.summary = "record the scheduler's events on all CPUs",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details =
		"Records the scheduler's events on all CPUs, until the command ends or until Ctrl-C. It\n"
		"takes the options of 'tacho record'.\n",
	.examples = "  tacho sched record -- make\n"
		    "  tacho sched record -g --duration 5s\n",
};

static struct tacho_error *analyse(struct sched_settings *settings,
				   const struct cli_command *command, struct tacho_text *out)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	TACHO_TRY((command == &sched_latency_command ? sched_latency
						     : sched_timehist)(settings, stream, out));
	cli_input_done(&settings->input);
	TACHO_TRY(cli_flush(out));
	cli_show_diagnostics(&stream->diagnostics);
	return NULL;
}

static int run_with(struct sched_settings *settings, int argc, char **argv)
{
	static const char *const options[] = { "-a", NULL };
	struct tacho_text out = { 0 };
	struct cli_operands words;

	cli_parse(&cli_command_sched, argc, argv, settings, &words);

	const struct cli_command *command = cli_preset_choose(&cli_command_sched, words);
	if (command == &record_command)
		return cli_preset_record(
			&(struct cli_record_preset){ command, options, choose_events }, argc,
			words);
	cli_parse(command, words.count, words.words, settings, NULL);
	return cli_finish(&out, analyse(settings, command, &out));
}

static int run(int argc, char **argv)
{
	struct sched_settings settings = { .stacks = true, .max_stack = DEFAULT_FRAMES };
	const int status = run_with(&settings, argc, argv);

	tacho_run_queues_fini(&settings.queues);
	cli_input_fini(&settings.input);
	return status;
}

const struct cli_command cli_command_sched = {
	.name = "sched",
	.summary = "measure how long threads wait for a CPU",
	.usage = "[OPTIONS] record|latency|timehist [OPTIONS]",
	.examples = "  tacho sched record -- make\n"
		    "  tacho sched latency                 who waited longest for a CPU?\n"
		    "  tacho sched timehist -w -p 1234     each run and wake-up of one process\n",
	.groups =
		(const struct cli_group[]){
			{ "Options", cli_preset_input_options, SCHED_AT(input) }, { 0 } },
	.runs_command = true,
	.run = run,
	.subcommands = (const struct cli_command *const[]){ &record_command, &sched_latency_command,
							    &sched_timehist_command, NULL },
};
