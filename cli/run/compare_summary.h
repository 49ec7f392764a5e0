/* What run --compare ends with. `event` is the one by which functions were weighed. */
#ifndef TACHO_CLI_RUN_COMPARE_SUMMARY_H
#define TACHO_CLI_RUN_COMPARE_SUMMARY_H

#include "compare/changes.h"
#include "profile/profile.h"

/** To suit the terminal on `fd`, if that is one. */
void run_compare_text(const struct cli_changes *changes, const struct tacho_profile_event *event,
		      int fd, struct tacho_text *out);

/** One line. */
void run_compare_json(const struct cli_changes *changes, const struct tacho_profile_event *event,
		      struct tacho_text *out);

#endif
