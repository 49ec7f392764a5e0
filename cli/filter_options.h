/* The options that choose samples. */
#ifndef TACHO_CLI_FILTER_OPTIONS_H
#define TACHO_CLI_FILTER_OPTIONS_H

#include "options.h"
#include "profile/filter.h"

/** --comms, --dsos, --symbols, --pid, --tid, --cpu and --time, for a struct tacho_filter_spec. */
extern const struct cli_option cli_filter_options[];

/** The first of those is this one, so that a command can give it another letter. */
#define CLI_DSOS_OPTION(letter, offset)                                                            \
	{                                                                                          \
		letter, "dsos", CLI_STRING, offset, "NAME,...",                                    \
			.help = "only these programs and libraries, by name or path"               \
	}
#define CLI_FILTER_OPTIONS_WITHOUT_DSOS (cli_filter_options + 1)

TACHO_MUST_CHECK struct tacho_error *cli_set_slowest(void *member, const char *value);

/** --slowest, for a struct tacho_selection at this offset. */
#define CLI_SLOWEST_OPTION(at)                                                                     \
	{                                                                                          \
		0, "slowest", CLI_CALL, (at), "N[,FUNCTION]",                                      \
			"only the time within the N slowest calls, from 'record --calls'",         \
			.call = cli_set_slowest                                                    \
	}

#endif
