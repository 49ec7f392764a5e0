/* report --calls: how long the timed calls took. */
#ifndef TACHO_CLI_REPORT_CALLS_H
#define TACHO_CLI_REPORT_CALLS_H

#include "report_options.h"

/** It takes the filters, --json and -q, and refuses what is about rows of samples. */
TACHO_MUST_CHECK struct tacho_error *cli_report_calls(struct cli_input *input,
						      const struct tacho_layout_opts *layout,
						      const struct cli_table_style *style,
						      struct tacho_text *out);

#endif
