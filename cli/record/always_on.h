/* The options of record for running without end: the flight recorder, labels and pushing. */
#ifndef TACHO_CLI_RECORD_ALWAYS_ON_H
#define TACHO_CLI_RECORD_ALWAYS_ON_H

#include "record_options.h"

/** Start `record` with CLI_RECORD_SETTINGS, and leave the rest zero. */
struct cli_always_on {
	struct cli_record_settings record;
	bool overwrite;
	const char *on_file, *push_url;
	uint64_t push_interval_ns;
	struct tacho_text labels;
	struct tacho_arena arena;
};

void cli_always_on_fini(struct cli_always_on *settings);

extern const struct cli_option cli_always_on_options[];

/** Before cli_record_prepare: check the options, and settle the defaults that they bring. */
TACHO_MUST_CHECK struct tacho_error *cli_always_on_settle(struct cli_always_on *settings);

/** After it: take what may be a secret out of the command line that the recording will have. */
void cli_always_on_redact(struct cli_always_on *settings);

#endif
