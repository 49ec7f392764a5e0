/* What `tacho run` concludes, for programs. */
#ifndef TACHO_CLI_RUN_JSON_H
#define TACHO_CLI_RUN_JSON_H

#include "run/summary.h"

/** Append one line, without the diagnostics. */
void run_summary_json(const struct run_summary *summary, struct tacho_text *out);

#endif
