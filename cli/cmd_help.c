/* tacho help */
#include "commands.h"
#include "completion.h"

struct help_settings {
	bool manual, complete;
};

static const struct cli_option options[] = {
	{ 'm', "man", CLI_FLAG, offsetof(struct help_settings, manual),
	  .help = "write a manual page, in roff" },
	{ 0, "complete", CLI_FLAG, offsetof(struct help_settings, complete),
	  .help = "for shells: list what the last of the words could be" },
	{ 0 },
};

static void add_overview(struct tacho_text *out)
{
	const struct cli_command *command;

	tacho_text_add(out,
		       "tacho: " CLI_SUMMARY
		       "\n\nUsage: tacho [--buildid-dir DIR] COMMAND [OPTIONS]\n\nCommands:\n");
	for (size_t i = 0; (command = cli_command_at(i)); i++)
		tacho_text_printf(out, "  %-14s %s\n", command->name, command->summary);
	tacho_text_add(out, "\n'tacho COMMAND --help' gives its options, with examples.\n");
}

static int run(int argc, char **argv)
{
	const struct cli_command *command = NULL;
	struct help_settings settings = { 0 };
	struct tacho_text out = { 0 };
	struct cli_operands words;

	cli_parse(&cli_command_help, argc, argv, &settings, &words);
	if (settings.complete)
		return cli_complete(words.count, words.words);

	struct tacho_error *err = words.count ? cli_command_find(words.words[0], &command) : NULL;
	if (err)
		return cli_fail(err);
	if (command && words.count > 1 && cli_subcommand(command, words.words[1]))
		command = cli_subcommand(command, words.words[1]);
	if (settings.manual)
		cli_manual(command, &out);
	else if (command)
		cli_help(command, &out);
	else
		add_overview(&out);
	return cli_finish(&out, NULL);
}

const struct cli_command cli_command_help = {
	.name = "help",
	.summary = "show the commands, or the options of one",
	.usage = "[--man] [COMMAND]",
	.examples = "  tacho help record\n"
		    "  tacho help --man record | man -l -\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};
