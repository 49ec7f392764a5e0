/* The two quoted commands of --compare. */
#ifndef TACHO_CLI_COMPARE_COMMANDS_H
#define TACHO_CLI_COMPARE_COMMANDS_H

#include "base/arena.h"
#include "base/vec.h"
#include "options.h"

/** All zeros is empty. */
struct cli_compared {
	char *const *texts;
	TACHO_VEC(char *) argv[2]; /* each ends with NULL */
	struct tacho_arena arena;
};

/** Parse any options that follow the two commands, and leave only those, in `room`. */
void cli_compared_parse_rest(const struct cli_command *command, void *settings, char *room[3],
			     struct cli_operands *operands);

/** `texts` must outlive it. Finish it even if this fails. */
TACHO_MUST_CHECK struct tacho_error *cli_compared_init(struct cli_compared *compared,
						       char *const *texts);
void cli_compared_fini(struct cli_compared *compared);

/** The error for a run that ended with this status, as a shell gives it. */
TACHO_MUST_CHECK struct tacho_error *cli_compared_failure(const struct cli_compared *compared,
							  unsigned side, int status);

#endif
