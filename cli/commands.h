/* The subcommands. The build lists each cmd_NAME.c under cli/ in commands.inc. */
#ifndef TACHO_CLI_COMMANDS_H
#define TACHO_CLI_COMMANDS_H

#include "options.h"
#include "terminal.h"

#define CLI_SUMMARY "a fast Linux profiler that reads and writes perf.data"

#define CLI_COMMAND(name) extern const struct cli_command cli_command_##name;
#include "commands.inc"
#undef CLI_COMMAND

/** In the order of their names; NULL past the last. */
const struct cli_command *cli_command_at(size_t index);

TACHO_MUST_CHECK struct tacho_error *cli_command_find(const char *name,
						      const struct cli_command **out);

#endif
