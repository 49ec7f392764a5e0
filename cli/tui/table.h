/* The table view: lines.c lists what is unfolded, and table.c draws it and handles the keys. */
#ifndef TACHO_CLI_TUI_TABLE_H
#define TACHO_CLI_TUI_TABLE_H

#include "tui/state.h"

/** A row of the report, or a node of one of its trees. */
struct tui_line {
	uint64_t hash;
	uint32_t row, node; /* the node is TACHO_NO_ID for a row */
	uint32_t parent;    /* a line, or TACHO_NO_ID */
	uint32_t indent;
	bool foldable, open;
	bool follows_on; /* it has all the samples of the line above */
};

/** What the user did to a line. Of those that apply to a line, the latest holds. */
struct tui_fold {
	uint64_t hash;
	uint32_t time;
	bool open;
	bool deep; /* it applies to all below the line too */
};

struct tui_row {
	uint64_t hash;
	uint32_t roots[2]; /* of its callees and its callers, plus 1; 0 until it is opened */
	bool shown;
};

struct tui_table {
	TACHO_VEC(struct tui_row) rows;
	TACHO_VEC(struct tui_line) lines;
	int widths[TACHO_MAX_FIELDS]; /* that the fields need; a figure's is for one member */
	struct tacho_call_tree tree;
	struct tacho_table folds;
	struct tui_fold all;
	uint32_t time;
	struct tui_scroll scroll;
	int shift; /* to the left, in cells */
};

/** Whether a row shows a field; in a hierarchy, it has one key. */
static inline bool tui_row_shows(const struct tacho_row *row, const struct tacho_field *field)
{
	if (field->column->kind == TACHO_FIGURE)
		return true;
	return field->layout->opts.hierarchy ? field->key == row->level : !field->hidden;
}

/** Put a cell's entry in an empty text, and return its colour. */
enum tacho_colour tui_cell_text(const struct tui_browser *browser, const struct tacho_row *row,
				const struct tacho_field *field, unsigned member,
				struct tacho_text *out);

/** Measure the report's rows, and choose those that the zoom and the search let through. */
TACHO_MUST_CHECK struct tacho_error *tui_table_choose_rows(struct tui_browser *browser);

/** List the lines anew, keeping the cursor on the one that it is on. */
TACHO_MUST_CHECK struct tacho_error *tui_table_list_lines(struct tui_browser *browser);

#endif
