#include "script/flamegraph.h"

#include <stdio.h>

#include "base/file.h"
#include "commands.h"
#include "export/export.h"
#include "filter_options.h"
#include "format/block.h"
#include "profile_options.h"

#define DEFAULT_OUTPUT "flamegraph.html"

struct flamegraph_settings {
	const char *output;
	struct tacho_export_opts export;
	struct tacho_profile_opts profile;
	struct cli_input input;
};

#define AT(member) offsetof(struct flamegraph_settings, member)

static struct tacho_error *check_format(void *settings, const char *value)
{
	(void)settings;
	return strcmp(value, "html") == 0
		       ? NULL
		       : tacho_error_new(
				 TACHO_ERR_UNSUPPORTED,
				 "'tacho export' writes folded text, JSON and other formats",
				 "the only format is html");
}

static const struct cli_option page_options[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  .help = "where to write; - is standard output (default: " DEFAULT_OUTPUT ")" },
	{ 'e', "event", CLI_STRING, AT(export.event), "NAME", .help = "only this event" },
	{ 0 },
};

/* What follows "--", which perf gives to the script itself. There -f is not --force. */
static const struct cli_command script_arguments = {
	.name = "script report",
	.summary = "write a flame graph, as a page that needs no network",
	.usage = "flamegraph [OPTIONS] -- [OPTIONS]",
	.examples = "  tacho script report flamegraph -- -f html -o server.html\n",
	.groups = (const struct cli_group[]){ { "Page", page_options, 0 },
					      { NULL,
						(const struct cli_option[]){
							{ 'f', "format", CLI_CALL, 0, "html",
							  "the only format", .call = check_format },
							{ 0 } },
						0 },
					      { 0 } },
};

static struct tacho_error *write_page(struct flamegraph_settings *settings)
{
	const struct tacho_export_format *format = &tacho_export_html;
	const char *output = settings->output ? settings->output : DEFAULT_OUTPUT;
	TACHO_SCOPED(tacho_profile) profile = NULL;
	TACHO_LOCAL(tacho_text) line = { 0 };

	settings->profile.needs = format->needs | TACHO_NEED_INLINE;
	settings->profile.time_quantum_ns = format->quantum_ns;
	settings->profile.time_steps = format->time_steps;
	TACHO_TRY(cli_profile_read(&settings->input, &settings->profile, &profile));

	struct tacho_error *err = tacho_export(format, profile, &settings->export, output);
	cli_show_diagnostics(&profile->diagnostics);
	if (err || strcmp(output, "-") == 0)
		return err;
	tacho_text_add(&line, "dumping data to ");
	tacho_text_name(&line, output);
	tacho_text_char(&line, '\n');
	return cli_flush(&line);
}

static int refuse_script(const struct cli_command *command, const char *name)
{
	const char *remedy = "flamegraph is the only one; for others, pipe 'tacho script --json' "
			     "into your program";

	return cli_misuse(command->name,
			  name ? tacho_error_new(TACHO_ERR_UNSUPPORTED, remedy,
						 "tacho does not have the script '%s'", name)
			       : tacho_error_new(TACHO_ERR_INVALID, remedy, "no script is named"));
}

static int run_report(int argc, char **argv)
{
	struct flamegraph_settings settings = { 0 };
	struct cli_operands names;
	int dashes = 1;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	cli_parse(&script_report_command, dashes, argv, &settings, &names);
	if (dashes < argc)
		cli_parse(&script_arguments, argc - dashes, argv + dashes, &settings, NULL);

	const int status =
		names.count == 1 && strcmp(names.words[0], "flamegraph") == 0
			? cli_fail(write_page(&settings))
			: refuse_script(&script_report_command,
					names.count ? names.words[names.count - 1] : NULL);
	cli_input_fini(&settings.input);
	return status;
}

static void show_any_help(const struct cli_command *command, int argc, char **argv)
{
	if (argc > 1 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0))
		cli_parse(command, argc, argv, NULL, NULL);
}

/* `record`, with its own words first and then the user's, which end with NULL. */
static int record(const char *const *own, size_t own_count, char **given, int given_count)
{
	TACHO_LOCAL_VEC(const char *) words = { 0 };

	if (!tacho_vec_append(&words, own, own_count) ||
	    !tacho_vec_append(&words, given, (size_t)given_count + 1))
		return cli_fail(tacho_error_no_memory());
	return cli_command_record.run((int)words.count - 1, (char **)words.items);
}

static int run_record(int argc, char **argv)
{
	static const char *const own[] = { "record", "-g" };

	show_any_help(&script_record_command, argc, argv);
	if (argc < 2 || strcmp(argv[1], "flamegraph") != 0)
		return refuse_script(&script_record_command, argv[1]);
	return record(own, TACHO_COUNT(own), argv + 2, argc - 2);
}

static int run_both(int argc, char **argv)
{
	struct flamegraph_settings settings = { .export.title = "flamegraph" };
	TACHO_AUTOCLOSE int fd = -1;
	struct stat recorded;
	char path[32];

	show_any_help(&script_flamegraph_command, argc, argv);
	if (argc < 2)
		return cli_misuse(
			script_flamegraph_command.name,
			tacho_error_new(TACHO_ERR_INVALID,
					"name a command, -p PID or -a; to read perf.data, use "
					"'tacho script report flamegraph'",
					"nothing is named to record"));

	struct tacho_error *err = tacho_spool_open(&fd);
	if (err)
		return cli_fail(err);
	snprintf(path, sizeof(path), TACHO_FD_PATH, fd);

	const char *const own[] = { "record", "-g", "-q", "-o", path };
	const int status = record(own, TACHO_COUNT(own), argv + 1, argc - 1);
	if (fstat(fd, &recorded) != 0 || !recorded.st_size)
		return status ? status
			      : cli_misuse(
					script_flamegraph_command.name,
					tacho_error_new(
						TACHO_ERR_INVALID,
						"give that file to 'tacho script report flamegraph -i'",
						"-o named a file for the recording, so no page was written"));
	err = tacho_input_list_add(&settings.input.files, path);
	if (!err)
		err = write_page(&settings);
	cli_input_fini(&settings.input);
	/* A command that failed has said why there are no samples. */
	if (status && err && tacho_error_code(err) == TACHO_ERR_NOT_FOUND)
		tacho_error_free(TACHO_STEAL(err));

	const int page_status = cli_fail(err);
	return status ? status : page_status;
}

const struct cli_command script_report_command = {
	.name = "script report",
	.summary = "write a flame graph, as a page that needs no network",
	.usage = "flamegraph [OPTIONS]",
	.details = "This is 'tacho export -o " DEFAULT_OUTPUT "', as perf spells it.\n",
	.examples = "  tacho script report flamegraph\n"
		    "  tacho script report flamegraph -i server.data -o server.html\n",
	.groups = (const struct cli_group[]){ { "Page", page_options, 0 },
					      { "Input", cli_input_options, AT(input) },
					      { "Filters", cli_filter_options, AT(profile.filter) },
					      { "Symbols", cli_symbol_options, AT(input) },
					      { 0 } },
	.run = run_report,
};

const struct cli_command script_record_command = {
	.name = "script record",
	.summary = "record for a flame graph",
	.usage = "flamegraph [OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details = "This is 'tacho record -g', as perf spells it, and takes its options.\n",
	.examples = "  tacho script record flamegraph -- make\n",
	.run = run_record,
};

const struct cli_command script_flamegraph_command = {
	.name = "script flamegraph",
	.summary = "record, and write " DEFAULT_OUTPUT,
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details = "It takes the options of 'tacho record', and keeps no recording.\n",
	.examples = "  tacho script flamegraph --call-graph dwarf -- make\n"
		    "  tacho script flamegraph -a -F 99 sleep 60\n",
	.run = run_both,
};
