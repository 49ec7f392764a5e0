/* tacho data */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "export/perf_json.h"
#include "inspect/inspect.h"
#include "presets.h"

struct data_settings {
	struct cli_input input;
	const char *json, *time;
};

#define AT(member) offsetof(struct data_settings, member)

static const struct cli_option options[] = {
	{ 0, "to-json", CLI_STRING, AT(json), "FILE",
	  .help = "where to write; - is standard output. A file is replaced only with -f" },
	{ 0, "time", CLI_STRING, AT(time), "RANGES",
	  .help = "only these times: START,STOP in seconds, or shares such as 10%/2 or 0%-25%" },
	{ 0 },
};

static const struct cli_command convert_command = {
	.name = "data convert",
	.summary = "write every sample, with its stack, as perf's JSON",
	.usage = "--to-json FILE [OPTIONS]",
	.details =
		"'tacho script --json' has more about each sample, such as its event and period.\n",
	.examples = "  tacho data convert --to-json samples.json\n"
		    "  tacho data convert -i old.data --to-json - | jq '.samples[].comm'\n",
	.groups = (const struct cli_group[]){ { "Output", options, 0 },
					      { "Input", cli_input_options, AT(input) },
					      { "Symbols", cli_symbol_options, AT(input) },
					      { 0 } },
};

static struct tacho_error *convert(struct data_settings *settings)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(tacho_text) line = { 0 };
	const bool is_piped = strcmp(settings->json, "-") == 0;
	struct tacho_perf_json_totals totals;
	struct stat status;

	if (!is_piped && !settings->input.force && stat(settings->json, &status) == 0 &&
	    S_ISREG(status.st_mode))
		return tacho_error_new(TACHO_ERR_INVALID, "add -f to replace it", "%s exists",
				       settings->json);
	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	TACHO_TRY(tacho_export_perf_json(stream, settings->time, settings->json, &totals));
	cli_input_done(&settings->input);
	cli_warn_stream(stream);
	if (is_piped)
		return NULL;
	tacho_text_name(&line, settings->json);
	fprintf(stderr, "tacho: wrote %s: %.3f MB, %" PRIu64 " samples\n", tacho_text_string(&line),
		(double)totals.bytes / 1e6, totals.samples);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct data_settings settings = { 0 };
	struct cli_operands words;

	cli_parse(&cli_command_data, argc, argv, &settings, &words);
	cli_parse(cli_preset_choose(&cli_command_data, words), words.count, words.words, &settings,
		  NULL);

	const int status =
		settings.json ? cli_fail(convert(&settings))
			      : cli_misuse(convert_command.name,
					   tacho_error_new(TACHO_ERR_INVALID, "give --to-json FILE",
							   "no output is named"));
	cli_input_fini(&settings.input);
	return status;
}

const struct cli_command cli_command_data = {
	.name = "data",
	.summary = "convert a recording to perf's JSON",
	.usage = "convert --to-json FILE [OPTIONS]",
	.examples = "  tacho data convert --to-json samples.json\n",
	.runs_command = true,
	.run = run,
	.subcommands = (const struct cli_command *const[]){ &convert_command, NULL },
};
