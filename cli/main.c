/* The tacho command: choose a subcommand and run it. */
#include <locale.h>

#include "base/suggest.h"
#include "commands.h"

static const struct cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_command_##name,
#include "commands.inc"
};

static int show_overview(void)
{
	struct tacho_text out = { 0 };

	tacho_text_add(&out, "tacho: a fast Linux profiler that reads and writes perf.data\n\n"
			     "Usage: tacho COMMAND [OPTIONS]\n\nCommands:\n");
	for (size_t i = 0; i < TACHO_COUNT(commands); i++)
		tacho_text_printf(&out, "  %-14s %s\n", commands[i]->name, commands[i]->summary);
	tacho_text_add(&out, "\n'tacho COMMAND --help' gives its options, with examples.\n");
	return cli_finish(&out, NULL);
}

static int run(const char *name, int argc, char **argv)
{
	struct tacho_suggest suggest = { .wanted = name };

	for (size_t i = 0; i < TACHO_COUNT(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i]->run(argc, argv);
		tacho_suggest_offer(&suggest, commands[i]->name);
	}
	return cli_fail(tacho_suggest_advise(
		&suggest, tacho_error_new(TACHO_ERR_INVALID, "'tacho --help' lists the commands",
					  "'%s' is not a tacho command", name)));
}

static bool is_one_of(const char *word, const char *a, const char *b)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

int main(int argc, char **argv)
{
	/* Only characters follow the locale. Numbers never do, as programs parse them. */
	setlocale(LC_CTYPE, "");

	/* perf's own: tacho has no pager to turn off. */
	if (argc > 1 && strcmp(argv[1], "--no-pager") == 0) {
		argc--;
		argv++;
	}
	if (argc < 2 || is_one_of(argv[1], "-h", "--help") ||
	    (argc == 2 && strcmp(argv[1], "help") == 0))
		return show_overview();
	if (strcmp(argv[1], "help") == 0)
		return run(argv[2], 2, (char *[]){ argv[2], "--help", NULL });
	return run(is_one_of(argv[1], "-v", "--version") ? "version" : argv[1], argc - 1, argv + 1);
}
