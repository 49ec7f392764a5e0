/* What trace, sched and lock share: they are presets for recording and reading tracepoints. */
#ifndef TACHO_CLI_PRESETS_H
#define TACHO_CLI_PRESETS_H

#include <tacho/event.h>

#include "input.h"

/** The subcommand that the first operand names. Exits with CLI_EXIT_USAGE if there is none. */
const struct cli_command *cli_preset_choose(const struct cli_command *command,
					    struct cli_operands operands);

/** -i for one file, and -f, for a struct cli_input. */
extern const struct cli_option cli_preset_input_options[];

/** An option's call, for a tacho_ids. */
TACHO_MUST_CHECK struct tacho_error *cli_add_ids(void *ids, const char *list);

/** Open the catalog, once this user is known to be able to record tracepoints at all. */
TACHO_MUST_CHECK struct tacho_error *cli_preset_catalog(struct tacho_catalog **out);

/** Append to a list for -e those of the kernel's tracepoints that match SYSTEM and NAME. */
TACHO_MUST_CHECK struct tacho_error *cli_preset_add_tracepoints(struct tacho_catalog *catalog,
								const char *system,
								const char *name,
								struct tacho_text *list);

struct cli_record_preset {
	const struct cli_command *command;
	const char *const *options; /* of record's; ends with NULL. May be NULL */
	/** Append the list for -e. */
	struct tacho_error *(*choose_events)(struct tacho_catalog *catalog,
					     struct tacho_text *list);
};

/**
 * Run `record` with the preset's options, and then the user's. `operands` begin with that word, and
 * are the last of the command's `argc`. Returns the exit status.
 */
int cli_preset_record(const struct cli_record_preset *preset, int argc,
		      struct cli_operands operands);

/** A descriptor for text: of the file, of standard output for "-", or else of standard error. */
TACHO_MUST_CHECK struct tacho_error *cli_preset_open_output(const char *path, int *out_fd);

/** Append a name from a recording, padded to `width`: on the left, or if negative on the right. */
void cli_add_padded_name(struct tacho_text *out, const char *name, int width);

#endif
