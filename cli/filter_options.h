/* The options that choose samples. */
#ifndef TACHO_CLI_FILTER_OPTIONS_H
#define TACHO_CLI_FILTER_OPTIONS_H

#include "options.h"
#include "profile/filter.h"

/** --comms, --dsos, --symbols, --pid, --tid, --cpu and --time, for a struct tacho_filter_spec. */
extern const struct cli_option cli_filter_options[];

#endif
