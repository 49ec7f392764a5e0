/* The lines of counts, in perf's three forms. */
#ifndef TACHO_CLI_STAT_ROWS_H
#define TACHO_CLI_STAT_ROWS_H

#include "count/derived.h"
#include "count/metrics.h"
#include "stat/output.h"

enum stat_span {
	STAT_WHOLE,
	STAT_INTERVAL,
	STAT_SUMMARY, /* the whole, after intervals */
};

struct stat_view {
	struct stat_output *output;
	const struct tacho_aggregate *aggregate;
	const struct tacho_metrics *metrics;
	enum stat_span span;
	bool repeated;	 /* show how much the runs vary */
	bool busy_only;	 /* leave out the threads that counted nothing */
	bool of_command; /* so its user and system time are shown */
};

/** Append the lines, under a heading if the form has one. */
TACHO_MUST_CHECK struct tacho_error *stat_print_rows(const struct stat_view *view);

/** As stat_print_rows, in a table's title and times. `runs_ns` lists each run's, or is NULL. */
TACHO_MUST_CHECK struct tacho_error *stat_print_whole(const struct stat_view *view,
						      const char *title, const uint64_t *runs_ns);

/* For the files that print. */

/** Append what begins a line: the time, and the slot as it is for that counter. */
void stat_print_line_prefix(const struct stat_view *view, size_t slot, size_t counter);
/** The names of those columns. */
void stat_print_prefix_heading(const struct stat_view *view);

/** A counter's next metric or derived figure; false past the last. *cursor starts at 0. */
bool stat_next_figure(const struct stat_view *view, size_t slot, size_t counter, size_t *cursor,
		      struct tacho_derived *out);

/** Append a figure's number as a field of CSV or JSON has it. */
void stat_print_figure_field(struct stat_output *output, const struct tacho_derived *figure);

/** Append one line for each slot, with only its metrics and derived figures. */
TACHO_MUST_CHECK struct tacho_error *stat_print_figures_only(const struct stat_view *view);

#endif
