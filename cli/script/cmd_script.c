/* tacho script */
#include <errno.h>
#include <limits.h>

#include "commands.h"
#include "filter_options.h"
#include "input.h"
#include "inspect/inspect.h"
#include "script/flamegraph.h"
#include "script/run.h"

struct script_settings {
	struct cli_input input;
	struct script_options script;
	struct cli_inspection inspection;
	bool no_itrace;
};

#define AT(member) offsetof(struct script_settings, member)

static struct tacho_error *set_flag(void *member, const char *value)
{
	(void)value;
	*(bool *)member = true;
	return NULL;
}

static const struct cli_option options[] = {
	{ 'F', "fields", CLI_CALL, AT(script.choice), "[KIND:]LIST",
	  "what to print; +FIELD and -FIELD change the default fields", .call = script_choose },
	{ 0, "json", CLI_FLAG, AT(script.json),
	  .help = "print each sample, and each warning on stderr, as a line of JSON" },
	{ 'G', "hide-call-graph", CLI_FLAG, AT(script.hide_stacks), .help = "hide call stacks" },
	{ 0, "max-stack", CLI_UNSIGNED, AT(script.max_stack), "N",
	  .help = "print at most N addresses of each stack" },
	{ 0, "stop-bt", CLI_STRING, AT(script.stop_symbols), "NAME,...",
	  .help = "end each stack at the first of these symbols" },
	{ 0, "inline", CLI_FLAG, AT(script.inline_frames),
	  .help = "give inlined calls their own frames (default; --no-inline)" },
	{ 0, "full-source-path", CLI_FLAG, AT(script.full_source_path),
	  .help = "show source files with their full paths" },
	{ 0, "show-kernel-path", CLI_FLAG, AT(script.kernel_path),
	  .help = "show the kernel as the file that --vmlinux names" },
	{ 0, "ns", CLI_FLAG, AT(script.nanoseconds), .help = "show times to the nanosecond" },
	{ 0, "reltime", CLI_FLAG, AT(script.relative_time),
	  .help = "count time from the first line" },
	{ 0, "deltatime", CLI_FLAG, AT(script.delta_time),
	  .help = "count time from the line before" },
	{ 'L', "Latency", CLI_FLAG, AT(script.latency),
	  .help = "use narrow columns for name and CPU" },
	{ 0, "no-itrace", CLI_CALL, AT(no_itrace), NULL, "skip a hardware trace without a warning",
	  .call = set_flag },
	{ 0 },
};

static const struct cli_option record_options[] = {
	{ 0, "show-mmap-events", CLI_FLAG, AT(script.mmaps), .help = "also show mappings" },
	{ 0, "show-task-events", CLI_FLAG, AT(script.tasks),
	  .help = "also show forks, thread name changes and exits" },
	{ 0, "show-switch-events", CLI_FLAG, AT(script.switches),
	  .help = "also show context switches" },
	{ 0, "show-lost-events", CLI_FLAG, AT(script.losses),
	  .help = "also show where records were lost" },
	{ 0, "show-namespace-events", CLI_FLAG, AT(script.namespaces),
	  .help = "also show namespaces" },
	{ 0, "show-cgroup-events", CLI_FLAG, AT(script.cgroups), .help = "also show cgroups" },
	{ 0, "show-round-events", CLI_FLAG, AT(script.rounds),
	  .help = "also show the ends of the recorder's rounds" },
	{ 0 },
};

/* Here perf's -d means something else. */
static const struct cli_option dsos_option[] = { CLI_DSOS_OPTION(0, AT(script.filter.dsos)),
						 { 0 } };

static struct tacho_error *print(struct script_settings *settings)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	stream->trace_unwanted = settings->no_itrace;
	TACHO_TRY(cli_inspect(&settings->inspection, stream));
	if (!cli_inspection_is_all(&settings->inspection))
		TACHO_TRY(script_run(&settings->script, stream));
	tacho_diagnostics_sort(&stream->diagnostics);
	cli_show_diagnostics_as(&stream->diagnostics, settings->script.json);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct script_settings settings = { .script = { .max_stack = UINT_MAX,
							.inline_frames = true } };
	const struct cli_command *stock =
		argc > 1 ? cli_subcommand(&cli_command_script, argv[1]) : NULL;

	if (stock)
		return stock->run(argc - 1, argv + 1);
	cli_parse(&cli_command_script, argc, argv, &settings, NULL);

	struct tacho_error *err =
		settings.script.relative_time && settings.script.delta_time
			? tacho_error_new(TACHO_ERR_INVALID, "give one of them",
					  "--reltime and --deltatime cannot be combined")
			: print(&settings);
	cli_input_fini(&settings.input);
	/* The reader has seen enough, as head does. */
	if (err && tacho_error_errno(err) == EPIPE)
		tacho_error_free(TACHO_STEAL(err));
	return cli_fail(err);
}

const struct cli_command cli_command_script = {
	.name = "script",
	.summary = "print every sample, with its stack",
	.usage = "[OPTIONS]",
	.details = "Prints a recording's samples in time order, in the text of 'perf script'.\n"
		   "A KIND before the fields limits them to hw, sw, trace, cache, raw, break or\n"
		   "other events; with no fields after it, those events are hidden.\n",
	.examples = "  tacho script | less\n"
		    "  tacho script -F +pid,+srcline --comms server\n"
		    "  tacho script -F time,event,trace --ns\n"
		    "  tacho script --json | jq -r .sym\n",
	.groups =
		(const struct cli_group[]){
			{ "Input", cli_input_options, AT(input) },
			{ "Output", options, 0 },
			{ "Other records", record_options, 0 },
			{ "The recording itself", cli_inspection_options, AT(inspection) },
			{ "Filters", CLI_FILTER_OPTIONS_WITHOUT_DSOS, AT(script.filter) },
			{ NULL, dsos_option, 0 },
			{ "Symbols", cli_symbol_options, AT(input) },
			{ 0 },
		},
	.more_help = script_list_fields,
	.run = run,
	.subcommands =
		(const struct cli_command *const[]){ &script_report_command, &script_record_command,
						     &script_flamegraph_command, NULL },
};
