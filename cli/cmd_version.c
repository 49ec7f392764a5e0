/* tacho version */
#include <errno.h>

#include "build_options.h"
#include "commands.h"

static const struct cli_option options[] = {
	{ 0, "build-options", CLI_FLAG, .help = "also list what is built in, in perf's form" },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct tacho_text out = { 0 };
	bool build_options = false;

	cli_parse(&cli_command_version, argc, argv, &build_options, NULL);
	/* Tools that call us through a link named perf match "perf version N.N." */
	if (strcmp(program_invocation_short_name, "perf") == 0)
		tacho_text_add(&out, "perf version 6.1.tacho-" TACHO_VERSION "\n");
	else
		tacho_text_add(&out, "tacho version " TACHO_VERSION "\n");
	for (size_t i = 0; build_options && cli_build_option_at(i); i++)
		cli_build_option_print(cli_build_option_at(i), &out);
	return cli_finish(&out, NULL);
}

const struct cli_command cli_command_version = {
	.name = "version",
	.summary = "show the version",
	.usage = "[--build-options]",
	.examples = "  tacho version\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};
