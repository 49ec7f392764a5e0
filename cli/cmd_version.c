/* tacho version */
#include <errno.h>

#include "build_options.h"
#include "commands.h"

struct version_settings {
	bool build_options, licenses;
};

static const unsigned char notices[] = {
#include "notices.inc"
};

static const struct cli_option options[] = {
	{ 0, "build-options", CLI_FLAG, offsetof(struct version_settings, build_options),
	  .help = "also list what is built in, in perf's form" },
	{ 0, "licenses", CLI_FLAG, offsetof(struct version_settings, licenses),
	  .help = "also print the licences of tacho and of the code that is linked in" },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct tacho_text out = { 0 };
	struct version_settings settings = { 0 };

	cli_parse(&cli_command_version, argc, argv, &settings, NULL);
	/* Tools that call us through a link named perf match "perf version N.N." */
	if (strcmp(program_invocation_short_name, "perf") == 0)
		tacho_text_add(&out, "perf version 6.1.tacho-" TACHO_VERSION "\n");
	else
		tacho_text_add(&out, "tacho version " TACHO_VERSION "\n");
	for (size_t i = 0; settings.build_options && cli_build_option_at(i); i++)
		cli_build_option_print(cli_build_option_at(i), &out);
	if (settings.licenses)
		tacho_text_append(&out, notices, sizeof(notices));
	return cli_finish(&out, NULL);
}

const struct cli_command cli_command_version = {
	.name = "version",
	.summary = "show the version",
	.usage = "[--build-options] [--licenses]",
	.examples = "  tacho version\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};
