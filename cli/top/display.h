/* Showing a live session's profiles, in the browser or as text. */
#ifndef TACHO_CLI_TOP_DISPLAY_H
#define TACHO_CLI_TOP_DISPLAY_H

#include "annotate/sources.h"
#include "input.h"
#include "record_options.h"
#include "report/layout.h"

struct top_settings {
	struct cli_record_settings record;
	struct cli_input names;
	struct tacho_layout_opts layout;
	struct tacho_source_paths sources;
	uint64_t delay_ns;
	unsigned entries; /* rows that are printed; 0: as many as fit */
	bool zero, stdio, tui;
};

/** In the browser if `tui` is set, else as text. Gives the signal that ended it, or 0. */
TACHO_MUST_CHECK struct tacho_error *top_display_run(struct top_settings *settings,
						     int *out_signal);

#endif
