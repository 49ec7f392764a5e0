/* The options that say what a report shows and how, for report, top and diff. */
#ifndef TACHO_CLI_REPORT_OPTIONS_H
#define TACHO_CLI_REPORT_OPTIONS_H

#include "profile_options.h"
#include "report/report_text.h"

/* For a struct tacho_layout_opts. Tables are small, as perf's commands use letters differently. */

/** -s, -n, -w, -v, --children, --percent-limit and the like. */
extern const struct cli_option cli_layout_options[];

/** CLI_CALL functions: an enum tacho_choice, and a struct tacho_graph_opts from -g's value. */
struct tacho_error *cli_choose_yes(void *member, const char *value);
struct tacho_error *cli_choose_no(void *member, const char *value);
struct tacho_error *cli_set_graph(void *member, const char *value);
/** And a double from 0 to 100, and an enum tacho_choice from --stdio-color's value. */
struct tacho_error *cli_set_percent(void *member, const char *value);
struct tacho_error *cli_set_colour(void *member, const char *value);

/** All zeros is the default. */
struct cli_table_style {
	const char *separator;
	enum tacho_choice colour;
	bool quiet, json, csv;
};

/** -t, -q, --stdio-color, --json and --csv, for a struct cli_table_style. */
extern const struct cli_option cli_style_options[];

/** How to write tables to standard output, in this style. */
TACHO_MUST_CHECK struct tacho_error *cli_text_opts(const struct cli_table_style *style,
						   struct tacho_text_opts *out);

/** A command's `more_help`: the list of columns. */
void cli_help_columns(struct tacho_text *out);

/** Read all the inputs into a profile, laid out for the first. */
TACHO_MUST_CHECK struct tacho_error *cli_report_read(struct cli_input *input,
						     const struct tacho_layout_opts *opts,
						     struct tacho_layout **out_layout,
						     struct tacho_profile **out_profile);

#endif
