/* tacho repair */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "record/repair.h"

#define AT(member) offsetof(struct tacho_repair_opts, member)

static const struct cli_option options[] = {
	{ 'i', "input", CLI_STRING, AT(input), "FILE",
	  .help = "the recording; - is standard input (default: perf.data)" },
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  .help = "write here, and leave the recording as it is" },
	{ 'f', "force", CLI_FLAG, AT(force), .help = "trust a file that belongs to another user" },
	{ 0 },
};

static void sum_up(const struct tacho_repair_opts *opts, const struct tacho_repair_result *result)
{
	TACHO_LOCAL(tacho_text) line = { 0 };

	tacho_text_add(&line, result->untouched ? "tacho: nothing to repair in " : "tacho: wrote ");
	tacho_text_name(&line, opts->output ? opts->output : opts->input);
	tacho_text_printf(&line, ": %" PRIu64 " samples", result->samples);
	if (!opts->output && !result->untouched) {
		tacho_text_add(&line, "; the original is ");
		tacho_text_name(&line, opts->input);
		tacho_text_add(&line, TACHO_UNREPAIRED_SUFFIX);
	}
	fprintf(stderr, "%s\n", tacho_text_string(&line));
}

static int run(int argc, char **argv)
{
	TACHO_LOCAL(tacho_diagnostics) diagnostics = { 0 };
	struct tacho_repair_opts opts = { 0 };
	struct tacho_repair_result result;
	struct cli_operands files;

	cli_parse(&cli_command_repair, argc, argv, &opts, &files);
	if (files.count + (opts.input != NULL) > 1)
		return cli_misuse("repair",
				  tacho_error_new(TACHO_ERR_INVALID, "name the new file with -o",
						  "it repairs one recording at a time"));
	if (opts.output && strcmp(opts.output, "-") == 0)
		return cli_misuse("repair",
				  tacho_error_new(TACHO_ERR_INVALID, "name a file with -o",
						  "a repaired file cannot be written to a pipe"));
	if (!opts.input)
		opts.input = files.count ? files.words[0] : "perf.data";

	struct tacho_error *err = tacho_repair(&opts, &diagnostics, &result);
	cli_show_diagnostics(&diagnostics);
	if (!err)
		sum_up(&opts, &result);
	return cli_fail(err);
}

const struct cli_command cli_command_repair = {
	.name = "repair",
	.summary = "make a valid file of an unfinished or truncated recording",
	.usage = "[OPTIONS] [FILE]",
	.details =
		"Keeps every complete record of a file from tacho or perf, in a form that perf reads. Without -o it\n"
		"replaces FILE, and keeps the original as FILE" TACHO_UNREPAIRED_SUFFIX ".\n",
	.examples = "  tacho repair                           after the recorder was killed\n"
		    "  tacho repair -i truncated.data -o fixed.data\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};
