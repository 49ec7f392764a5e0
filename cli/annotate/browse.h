/* Choosing the functions to annotate, and opening the browser at the first. */
#ifndef TACHO_CLI_ANNOTATE_BROWSE_H
#define TACHO_CLI_ANNOTATE_BROWSE_H

#include "input.h"
#include "tui/options.h"

/** Fill an empty list with the functions that `symbol` means, or if that is NULL, with all. */
TACHO_MUST_CHECK struct tacho_error *cli_annotate_find(struct tacho_profile *profile, bool children,
						       const char *symbol,
						       struct tacho_hot_functions *hot);

struct cli_annotate_browsing {
	struct tacho_layout_opts layout; /* with the filters; it needs no columns */
	const char *symbol;		 /* NULL: the hottest */
	const struct tacho_source_paths *sources;
	struct tui_code_start start; /* without its functions */
};

TACHO_MUST_CHECK struct tacho_error *cli_annotate_browse(struct cli_input *input,
							 struct cli_annotate_browsing opts);

#endif
