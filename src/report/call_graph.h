/* The call trees of a report's rows. */
#ifndef TACHO_REPORT_CALL_GRAPH_H
#define TACHO_REPORT_CALL_GRAPH_H

#include "report/report.h"

/**
 * Replace a tree, which starts as all zeros and serves one report, by a row's call graph as perf
 * prints it: node 0 is the root, and the others are extended, split and pruned.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_call_graph_build(const struct tacho_report *report,
							    const struct tacho_report_table *table,
							    const struct tacho_row *row,
							    struct tacho_call_tree *tree);

/**
 * Add a root for a row's callers or callees, to be split on demand. A row that is not a function's
 * gets its complete stacks, from the leaf or from the root. False without memory.
 */
bool tacho_call_graph_add_root(const struct tacho_report *report,
			       const struct tacho_report_table *table, const struct tacho_row *row,
			       bool to_callers, struct tacho_call_tree *tree);

/** Whether all of a row's samples are in the image of its frame, or in its function. */
bool tacho_row_has_frame(const struct tacho_layout *layout, const struct tacho_row *row,
			 bool of_function);

/** Append a frame as the layout's call graphs show it; code without a symbol, as its address. */
void tacho_call_frame_text(const struct tacho_report *report, uint32_t id, struct tacho_text *out);

/** The same, but code without a symbol, a mark and a root's TACHO_NO_ID get their labels. */
void tacho_call_frame_label(const struct tacho_report *report, uint32_t id, struct tacho_text *out);

#endif
