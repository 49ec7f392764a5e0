/* report -T */
#ifndef TACHO_CLI_REPORT_THREADS_H
#define TACHO_CLI_REPORT_THREADS_H

#include "profile/profile.h"

/** Append perf's table of each thread's counts. Fails if no input was recorded with them. */
TACHO_MUST_CHECK struct tacho_error *cli_report_threads(const struct tacho_profile *profile,
							struct tacho_text *out);

#endif
