/* The commands and options that perf has and tacho lacks, each with what to use instead. */
#ifndef TACHO_CLI_PERF_ONLY_H
#define TACHO_CLI_PERF_ONLY_H

#include "base/arena.h"
#include "base/vec.h"
#include "options.h"

typedef TACHO_VEC(struct cli_option) cli_option_list;

/** Append those of a command, as CLI_ABSENT or CLI_INTERNAL. False if memory runs out. */
TACHO_MUST_CHECK bool cli_perf_only_options(const char *command, struct tacho_arena *names,
					    cli_option_list *out);

/** The refusal of a word after `command`, which is "" for perf itself; NULL if perf has none. */
TACHO_MUST_CHECK struct tacho_error *cli_perf_only_refuse(const char *command, const char *word);

#endif
