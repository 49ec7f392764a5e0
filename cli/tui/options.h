/* What the terminal browser shows. */
#ifndef TACHO_CLI_TUI_OPTIONS_H
#define TACHO_CLI_TUI_OPTIONS_H

#include "annotate/annotation.h"
#include "annotate/sources.h"
#include "report/layout.h"
#include "session/session.h"

/** To open at the code of a function: the first of these that can be shown. */
struct tui_code_start {
	const struct tacho_hot_functions *functions;
	struct tacho_annotation_opts annotation; /* without its sources */
	bool children, samples, periods, of_whole;
};

struct tui_browser_opts {
	const char *title;
	const struct tacho_layout_opts *asked; /* what the layout was made from */
	struct tacho_layout *layout;
	struct tacho_profile *profile;
	const struct tacho_source_paths *sources; /* may be NULL */
	struct tacho_session_status *live;	  /* NULL for a recording */
	const struct tui_code_start *start;	  /* NULL: at the table */
};

#endif
