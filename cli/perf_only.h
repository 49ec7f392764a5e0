/* The commands and options that perf has and tacho lacks, each with what to use instead. */
#ifndef TACHO_CLI_PERF_ONLY_H
#define TACHO_CLI_PERF_ONLY_H

#include "base/error.h"
#include "base/vec.h"

struct cli_perf_only_option {
	/** Up to a space: -x or --name, then = if it takes a value, or [=] if it may. */
	const char *word;
	const char *remedy; /* NULL: it has nothing to do here, and is accepted */
};

typedef TACHO_VEC(struct cli_perf_only_option) cli_perf_only_list;

/** Append those of a command. False if memory runs out. */
TACHO_MUST_CHECK bool cli_perf_only_options(const char *command, cli_perf_only_list *out);

/** The refusal of a word after `command`, which is "" for perf itself; NULL if perf has none. */
TACHO_MUST_CHECK struct tacho_error *cli_perf_only_refuse(const char *command, const char *word);

#endif
