/* The options that say what to measure, for every command that measures. */
#ifndef TACHO_CLI_TARGET_OPTIONS_H
#define TACHO_CLI_TARGET_OPTIONS_H

#include "kernel/target.h"
#include "options.h"

/** A group over struct tacho_target_opts: -p, -t, -u, -a, -C and -G. */
extern const struct cli_option cli_target_options[];

#endif
