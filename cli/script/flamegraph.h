/* The one stock script of perf's that tacho has: flamegraph. */
#ifndef TACHO_CLI_SCRIPT_FLAMEGRAPH_H
#define TACHO_CLI_SCRIPT_FLAMEGRAPH_H

#include "options.h"

/** Each runs with its second word as argv[0]. */
extern const struct cli_command script_report_command, script_record_command,
	script_flamegraph_command;

#endif
