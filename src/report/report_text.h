/* A report as text: perf's tables and call graphs for people, and JSON and CSV for programs. */
#ifndef TACHO_REPORT_REPORT_TEXT_H
#define TACHO_REPORT_REPORT_TEXT_H

#include "base/pool.h"
#include "report/call_graph.h"

/** All zeros is plain text of any width, all left in `out`. */
struct tacho_text_opts {
	const char *separator; /* as -t */
	bool colour;
	bool no_header;
	unsigned width;	 /* truncate the rows to fit it; 0: don't */
	size_t max_rows; /* 0: all */
	/** Writes and empties each piece of the text in turn, rather than leave it in `out`. May be
	 * NULL. */
	struct tacho_error *(*flush)(struct tacho_text *out);
	struct tacho_pool *pool; /* to share the rows of a table; may be NULL */
};

/** Append the lines that say a table's event and totals. */
void tacho_table_summary(const struct tacho_report *report, const struct tacho_report_table *table,
			 struct tacho_text *out);

/** Append its column headers, rows and call graphs. */
TACHO_MUST_CHECK struct tacho_error *tacho_table_text(const struct tacho_report *report,
						      const struct tacho_report_table *table,
						      const struct tacho_text_opts *opts,
						      struct tacho_text *out);

/** Append a row's call graph, in the layout's form. */
TACHO_MUST_CHECK struct tacho_error *tacho_graph_text(const struct tacho_report *report,
						      const struct tacho_report_table *table,
						      const struct tacho_call_tree *tree,
						      const struct tacho_text_opts *opts,
						      struct tacho_text *out);

/* A line for each row and event. Of the options, these use only `flush`. */

TACHO_MUST_CHECK struct tacho_error *tacho_report_json(const struct tacho_report *report,
						       const struct tacho_text_opts *opts,
						       struct tacho_text *out);
TACHO_MUST_CHECK struct tacho_error *tacho_report_csv(const struct tacho_report *report,
						      const struct tacho_text_opts *opts,
						      struct tacho_text *out);

static inline void tacho_colour_on(enum tacho_colour colour, struct tacho_text *out)
{
	tacho_text_add(out, colour == TACHO_RED ? "\033[31m" : colour ? "\033[32m" : "");
}

static inline void tacho_colour_off(enum tacho_colour colour, struct tacho_text *out)
{
	tacho_text_add(out, colour ? "\033[m" : "");
}

static inline struct tacho_error *tacho_text_spill(const struct tacho_text_opts *opts,
						   struct tacho_text *out)
{
	return opts->flush && out->length >= (1 << 16) ? opts->flush(out) : NULL;
}

#endif
