/* tacho check */
#include "build_options.h"
#include "commands.h"
#include "presets.h"

static const struct cli_option options[] = {
	{ 'q', "quiet", CLI_FLAG, .help = "print nothing, and only set the exit status" },
	{ 0 },
};

static const struct cli_group groups[] = { { "Options", options, 0 }, { 0 } };

static const struct cli_command feature_command = {
	.name = "check feature",
	.summary = "succeed if all of these features are built in",
	.usage = "[-q] NAME,...",
	.details = "The names are perf's; 'tacho version --build-options' lists them.\n",
	.examples = "  tacho check feature zstd,dwarf\n",
	.groups = groups,
};

static int check_features(char *names, bool quiet)
{
	struct tacho_text out = { 0 };
	struct tacho_error *err = NULL;
	bool all_on = true;

	for (const char *name; !err && (name = strsep(&names, ","));) {
		const struct cli_build_option *option;

		err = cli_build_option_find(name, &option);
		all_on &= !err && option->on;
		if (!err && !quiet)
			cli_build_option_print(option, &out);
	}
	if (quiet)
		tacho_error_free(TACHO_STEAL(err));
	return cli_finish(&out, err) || !all_on ? CLI_EXIT_FAILURE : 0;
}

static int run(int argc, char **argv)
{
	struct cli_operands words;
	bool quiet = false;

	cli_parse(&cli_command_check, argc, argv, &quiet, &words);

	const struct cli_command *command = cli_preset_choose(&cli_command_check, words);
	cli_parse(command, words.count, words.words, &quiet, &words);
	if (words.count != 1)
		return cli_misuse(command->name,
				  tacho_error_new(TACHO_ERR_INVALID, "write it like zstd,dwarf",
						  "check feature takes one list of names"));
	return check_features(words.words[0], quiet);
}

const struct cli_command cli_command_check = {
	.name = "check",
	.summary = "tell a script whether a feature is built in",
	.usage = "[-q] feature NAME,...",
	.examples = "  tacho check -q feature zstd && tacho record -z -- make\n",
	.groups = groups,
	.runs_command = true,
	.run = run,
	.subcommands = (const struct cli_command *const[]){ &feature_command, NULL },
};
