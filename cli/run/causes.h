/* The causes of elapsed time, in plain words. */
#ifndef TACHO_CLI_RUN_CAUSES_H
#define TACHO_CLI_RUN_CAUSES_H

#include "analysis/causes.h"

/** Append such as "in fdatasync on x.db, from commit". It is safe for a terminal. */
void run_cause_text(const struct tacho_cause *cause, struct tacho_text *out);

#endif
