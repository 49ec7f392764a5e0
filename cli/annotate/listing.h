/* An annotated function as text. */
#ifndef TACHO_CLI_ANNOTATE_LISTING_H
#define TACHO_CLI_ANNOTATE_LISTING_H

#include "annotate/annotation.h"

struct cli_listing_style {
	bool global, by_hits;	     /* what percentages are of */
	bool samples, periods;	     /* show these in their place */
	bool raw_code, line_numbers; /* add these to each instruction */
	bool full_paths, colour;
};

/** The function's samples of one event. */
struct cli_listing_column {
	const struct tacho_profile_event *event;
	struct tacho_hot_function function;
	struct tacho_annotation annotation;
};

struct cli_listing {
	const struct cli_listing_style *style;
	struct tacho_text *out;
	TACHO_VEC(struct cli_listing_column) columns;
};

void cli_listing_fini(struct cli_listing *listing);

/** The title and the rows, of any view but TACHO_VIEW_LINES. */
void cli_listing_print(const struct cli_listing *listing);

/** The first column's rows of TACHO_VIEW_LINES. */
void cli_listing_summary(const struct cli_listing *listing, const struct tacho_annotation *lines);

#endif
