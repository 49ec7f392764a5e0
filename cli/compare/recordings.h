/* What diff has found, for the gate and for Markdown. */
#ifndef TACHO_CLI_COMPARE_RECORDINGS_H
#define TACHO_CLI_COMPARE_RECORDINGS_H

#include "compare/changes.h"
#include "report/diff/diff.h"

/** The total of each event, from the first of two files to the second, and the rows. */
TACHO_MUST_CHECK struct tacho_error *cli_changes_take_difference(
	struct cli_changes *changes, const struct tacho_difference *difference);

#endif
