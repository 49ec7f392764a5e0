/* The tacho command: choose a subcommand and run it. */
#include <locale.h>

#include "base/mapped_guard.h"
#include "base/suggest.h"
#include "commands.h"
#include "perf_only.h"

const struct cli_command *cli_command_at(size_t index)
{
	static const struct cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_command_##name,
#include "commands.inc"
	};

	return index < TACHO_COUNT(commands) ? commands[index] : NULL;
}

struct tacho_error *cli_command_find(const char *name, const struct cli_command **out)
{
	struct tacho_suggest suggest = { .wanted = name };

	for (size_t i = 0; (*out = cli_command_at(i)); i++) {
		if (strcmp((*out)->name, name) == 0)
			return NULL;
		tacho_suggest_offer(&suggest, (*out)->name);
	}
	TACHO_TRY(cli_perf_only_refuse("", name));
	return tacho_suggest_advise(&suggest, tacho_error_new(TACHO_ERR_INVALID,
							      "'tacho --help' lists the commands",
							      "'%s' is not a tacho command", name));
}

static bool is_one_of(const char *word, const char *a, const char *b)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static int run(const struct cli_command *command, int argc, char **argv)
{
	tacho_mapped_guard_install();

	const int status = command->run(argc, argv);
	TACHO_SCOPED(tacho_error)
	changed = status ? NULL
			 : tacho_warning_of(tacho_mapped_guard_check(), TACHO_WARN_IMAGE_CHANGED,
					    NULL, 0);

	if (changed)
		cli_warn(changed);
	return status;
}

int main(int argc, char **argv)
{
	const struct cli_command *command;

	/* Only characters follow the locale. Numbers never do, as programs parse them. */
	setlocale(LC_CTYPE, "");

	/* perf's own: tacho has no pager to turn off. */
	if (argc > 1 && strcmp(argv[1], "--no-pager") == 0) {
		argc--;
		argv++;
	}
	if (argc < 2 || is_one_of(argv[1], "-h", "--help"))
		return cli_command_help.run(1, (char *[]){ "help", NULL });
	if (strcmp(argv[1], "-vv") == 0)
		return cli_command_version.run(2, (char *[]){ "version", "--build-options", NULL });

	struct tacho_error *err = cli_command_find(
		is_one_of(argv[1], "-v", "--version") ? "version" : argv[1], &command);
	return err ? cli_fail(err) : run(command, argc - 1, argv + 1);
}
