/* The tacho command: choose a subcommand and run it. */
#include <errno.h>
#include <locale.h>
#include <sys/stat.h>

#include "base/mapped_guard.h"
#include "base/suggest.h"
#include "binary/locate/perf_cache.h"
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

static struct tacho_error *choose_build_id_directory(const char *path)
{
	TACHO_LOCAL(tacho_text) absolute = { 0 };
	TACHO_AUTOFREE char *here = path && *path != '/' ? get_current_dir_name() : NULL;
	struct stat status;

	if (!path || !*path)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "--buildid-dir needs a value");
	if (*path != '/' && !here)
		return tacho_error_os(errno, "cannot find the working directory");
	if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
		return tacho_error_os(ENOTDIR, "--buildid-dir: %s", path);
	tacho_text_printf(&absolute, "%s%s%s", here ? here : "", here ? "/" : "", path);
	if (absolute.failed || setenv(TACHO_BUILD_ID_DIR_VARIABLE, tacho_text_string(&absolute), 1))
		return tacho_error_no_memory();
	return NULL;
}

/* An option before the command. *out_taken is its number of words, or 0 if this is not one. */
static struct tacho_error *take_main_option(char **words, int *out_taken)
{
	const bool is_apart = strcmp(words[0], "--buildid-dir") == 0;

	if (is_apart || tacho_starts_with(words[0], "--buildid-dir=")) {
		*out_taken = 1 + is_apart;
		return choose_build_id_directory(is_apart ? words[1] : strchr(words[0], '=') + 1);
	}
	/* perf's own: tacho has no pager to turn off. */
	*out_taken = strcmp(words[0], "--no-pager") == 0;
	return NULL;
}

int main(int argc, char **argv)
{
	const struct cli_command *command;

	/* Only characters follow the locale. Numbers never do, as programs parse them. */
	setlocale(LC_CTYPE, "");

	for (int taken = 1; taken && argc > 1; argc -= taken, argv += taken) {
		struct tacho_error *mistake = take_main_option(argv + 1, &taken);

		if (mistake)
			return cli_misuse("help", mistake);
	}
	if (argc < 2 || is_one_of(argv[1], "-h", "--help"))
		return cli_command_help.run(1, (char *[]){ "help", NULL });
	if (strcmp(argv[1], "-vv") == 0)
		return cli_command_version.run(2, (char *[]){ "version", "--build-options", NULL });

	struct tacho_error *err = cli_command_find(
		is_one_of(argv[1], "-v", "--version") ? "version" : argv[1], &command);
	return err ? cli_fail(err) : run(command, argc - 1, argv + 1);
}
