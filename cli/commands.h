/* The subcommands. The build lists each cli/cmd_NAME.c in commands.inc. */
#ifndef TACHO_CLI_COMMANDS_H
#define TACHO_CLI_COMMANDS_H

#include "options.h"
#include "terminal.h"

#define CLI_COMMAND(name) extern const struct cli_command cli_command_##name;
#include "commands.inc"
#undef CLI_COMMAND

#endif
