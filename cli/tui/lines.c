/* Which lines the table has: the rows that pass, and under open ones their callers and callees. */
#include "tui/table.h"

/* Opening all that is below a line leaves closed what has less than this part of the line. */
#define MIN_SHARE_TO_OPEN 0.005

static enum tacho_colour add_full_text(const struct tui_browser *browser,
				       const struct tacho_row *row, const struct tacho_field *field,
				       unsigned member, struct tacho_text *out)
{
	struct tacho_cell cell = tacho_report_cell(browser->report, browser->table, row, field);

	cell.member = member;

	const uint64_t value = tacho_cell_value(browser->report, &cell);
	field->column->entry(&cell, value, out);
	return field->column->colour ? field->column->colour(&cell, value) : TACHO_PLAIN;
}

static void shorten(const struct tui_browser *browser, const struct tacho_field *field,
		    struct tacho_text *text)
{
	static const char *const columns[] = { "symbol", "function", "parent", "symbol_from",
					       "symbol_to" };

	for (size_t i = 0; i < TACHO_COUNT(columns); i++)
		if (strcmp(field->column->name, columns[i]) == 0)
			tui_shorten(browser, text);
}

enum tacho_colour tui_cell_text(const struct tui_browser *browser, const struct tacho_row *row,
				const struct tacho_field *field, unsigned member,
				struct tacho_text *out)
{
	const enum tacho_colour colour = add_full_text(browser, row, field, member, out);

	shorten(browser, field, out);
	return colour;
}

/* Returns the hash of its keys, and whether the search finds one. */
static uint64_t measure_row(struct tui_browser *browser, const struct tacho_row *row, uint64_t hash,
			    bool *out_found)
{
	const struct tacho_layout *layout = browser->layout;

	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_field *field = &layout->fields[i];
		struct tacho_text *text = tui_scratch(browser);
		int *width = &browser->rows->widths[i];

		if (field->column->kind == TACHO_FIGURE || !tui_row_shows(row, field))
			continue;
		add_full_text(browser, row, field, 0, text);
		*out_found |= tui_is_found(browser, tacho_text_string(text));
		hash = tacho_hash_mix(hash, tacho_hash_bytes(text->bytes, text->length));
		shorten(browser, field, text);
		*out_found |= tui_is_found(browser, tacho_text_string(text));
		*width = TACHO_MAX(*width, tui_width(tacho_text_string(text)));
	}
	/* Static functions may share a name. */
	if (tacho_row_has_frame(layout, row, true))
		hash += tacho_profile_function(browser->profile,
					       tacho_row_frame(browser->report, row))
				->namesakes_before;
	return hash;
}

static bool is_in_zoomed_image(const struct tui_browser *browser, const struct tacho_row *row)
{
	const uint32_t frame = tacho_row_frame(browser->report, row);

	return !browser->zoom.modules.count || !tacho_row_has_frame(browser->layout, row, false) ||
	       browser->zoom.modules.items[tacho_profile_function(browser->profile, frame)->module];
}

struct tacho_error *tui_table_choose_rows(struct tui_browser *browser)
{
	struct tui_table *view = browser->rows;
	const struct tacho_layout *layout = browser->layout;
	const size_t count = browser->table ? browser->table->rows.count : 0;
	/* In a hierarchy, the rows above this one. */
	struct {
		struct tui_row *row;
		bool found;
	} above[TACHO_MAX_FIELDS] = { 0 };

	for (unsigned i = 0; i < layout->field_count; i++)
		view->widths[i] = TACHO_MAX((int)layout->fields[i].column->width,
					    tui_width(tacho_field_header(&layout->fields[i])));
	tacho_call_tree_fini(&view->tree);
	view->rows.count = 0;
	if (!tacho_vec_reserve(&view->rows, count))
		return tacho_error_no_memory();
	for (size_t i = 0; i < count; i++) {
		const struct tacho_row *row = &browser->table->rows.items[i];
		const struct tui_row *parent = row->level ? above[row->level - 1].row : NULL;
		struct tui_row *own = &view->rows.items[view->rows.count++];
		bool found = !browser->search.length || (parent && above[row->level - 1].found);

		*own = (struct tui_row){ .hash = measure_row(browser, row,
							     parent ? parent->hash : 0, &found) };
		above[row->level].row = own;
		above[row->level].found = found;
		for (uint32_t level = 0;
		     found && level <= row->level && is_in_zoomed_image(browser, row); level++)
			if (above[level].row)
				above[level].row->shown = true;
	}
	return NULL;
}

uint64_t tui_node_hash(struct tui_browser *browser, const struct tacho_call_node *node)
{
	struct tacho_text *text = tui_scratch(browser);

	tacho_call_frame_label(browser->report, node->frame, text);
	if (tui_node_frame(browser, node) != TACHO_NO_ID) {
		const struct tacho_function *function =
			tacho_profile_function(browser->profile, node->frame);

		tacho_text_add(text, browser->profile->modules.items[function->module].path);
		tacho_text_hex(text, function->name ? function->offset : 0, 0, '0');
	}
	return tacho_hash_bytes(tacho_text_string(text), text->length) + node->to_callers;
}

struct lister {
	struct tui_browser *browser;
	struct tui_table *view;
	double min_shown; /* of a node's period */
};

/* The fold above a line that reaches it, and the minimum period that it opens. */
struct reach {
	struct tui_fold fold;
	double minimum;
};

/* Settles whether the line is open, and updates `reach` for those below it. */
static bool add_line(struct lister *lister, struct tui_line line, uint64_t period,
		     struct reach *reach)
{
	const struct tui_fold *fold = tacho_table_find(&lister->view->folds, &line.hash);

	if (fold && fold->time > reach->fold.time) {
		line.open = fold->open;
		if (fold->deep)
			*reach = (struct reach){ *fold, (double)period * MIN_SHARE_TO_OPEN };
	} else {
		line.open |= reach->fold.open && (double)period >= reach->minimum;
	}
	line.open &= line.foldable;
	return tacho_vec_push(&lister->view->lines, line);
}

static bool add_node(struct lister *lister, uint32_t id, uint32_t parent, uint64_t hash,
		     struct reach reach);

/* What alone makes up its parent follows on from it, so that a run of calls opens as one. */
static bool add_children(struct lister *lister, uint32_t id, struct reach reach)
{
	struct tui_table *view = lister->view;
	const uint32_t head = (uint32_t)view->lines.count - 1;
	struct tui_line next = view->lines.items[head];
	struct tacho_call_node node;

	next.parent = head;
	next.foldable = next.open = false;
	next.follows_on = true;
	for (;; id = node.first_child) {
		if (!tacho_call_tree_split(&view->tree, id, 0))
			return false;
		node = view->tree.nodes.items[id];
		if (node.parent == TACHO_NO_ID || !node.child_count ||
		    view->tree.nodes.items[node.first_child].chain_count != node.chain_count)
			break;
		next.node = node.first_child;
		next.hash = tacho_hash_mix(
			next.hash,
			tui_node_hash(lister->browser, &view->tree.nodes.items[next.node]));
		if (!tacho_vec_push(&view->lines, next))
			return false;
	}
	for (uint32_t child = node.first_child; child < node.first_child + node.child_count;
	     child++)
		if ((double)view->tree.nodes.items[child].total.period >= lister->min_shown &&
		    !add_node(lister, child, head, next.hash, reach))
			return false;
	return true;
}

/* Roots start open, and so does a function's only caller. */
static bool add_node(struct lister *lister, uint32_t id, uint32_t parent, uint64_t hash,
		     struct reach reach)
{
	struct tui_table *view = lister->view;

	if (!tacho_call_tree_split(&view->tree, id, 0))
		return false;

	const struct tacho_call_node *nodes = view->tree.nodes.items, *node = &nodes[id];
	const struct tui_line *above = &view->lines.items[parent];
	const bool is_root = node->parent == TACHO_NO_ID;
	const struct tui_line line = {
		.hash = tacho_hash_mix(hash, tui_node_hash(lister->browser, node)),
		.row = above->row,
		.node = id,
		.parent = parent,
		.indent = is_root ? 0 : above->indent + 1,
		.foldable = node->child_count,
		.open = is_root || (node->to_callers && nodes[node->parent].parent == TACHO_NO_ID &&
				    nodes[node->parent].child_count == 1),
	};

	if (is_root && !node->child_count)
		return true;
	return add_line(lister, line, node->total.period, &reach) &&
	       (!tacho_vec_last(&view->lines)->open || add_children(lister, id, reach));
}

static bool add_trees(struct lister *lister, uint32_t index, struct reach reach)
{
	const struct tui_browser *browser = lister->browser;
	struct tacho_call_tree *tree = &lister->view->tree;
	struct tui_row *row = &lister->view->rows.items[index];
	const uint32_t line = (uint32_t)lister->view->lines.count - 1;

	for (int i = 0; i < 2; i++) {
		const bool to_callers =
			i == (browser->layout->opts.graph.order == TACHO_CALLER_FIRST);
		uint32_t *root = &row->roots[to_callers];

		if (!*root &&
		    tacho_call_graph_add_root(browser->report, browser->table,
					      &browser->table->rows.items[index], to_callers, tree))
			*root = (uint32_t)tree->nodes.count;
		if (!*root || !add_node(lister, *root - 1, line, row->hash, reach))
			return false;
	}
	return true;
}

static bool add_rows(struct lister *lister)
{
	const struct tui_browser *browser = lister->browser;
	const struct tacho_report_table *table = browser->table;
	struct tui_table *view = lister->view;
	struct {
		uint32_t line;
		struct reach reach;
	} above[TACHO_MAX_FIELDS + 1] = {
		{ TACHO_NO_ID,
		  { view->all, (double)table->members.items->total.period * MIN_SHARE_TO_OPEN } }
	};
	uint32_t deepest = 0;

	for (uint32_t i = 0; i < table->rows.count; i++) {
		const struct tacho_row *row = &table->rows.items[i];
		const bool nests = i + 1 < table->rows.count && row[1].level > row->level;

		if (row->level > deepest)
			continue;
		deepest = row->level;
		if (!view->rows.items[i].shown)
			continue;

		struct reach reach = above[row->level].reach;
		if (!add_line(lister,
			      (struct tui_line){ view->rows.items[i].hash, i, TACHO_NO_ID,
						 above[row->level].line, row->level,
						 nests || (row->part_count && row->depth),
						 nests && browser->search.length, false },
			      tacho_row_figures(table, row, 0)[TACHO_FIGURE_CHILDREN], &reach))
			return false;
		if (!tacho_vec_last(&view->lines)->open)
			continue;
		deepest += nests;
		above[row->level + 1].line = (uint32_t)view->lines.count - 1;
		above[row->level + 1].reach = reach;
		if (!nests && !add_trees(lister, i, reach))
			return false;
	}
	return true;
}

struct tacho_error *tui_table_list_lines(struct tui_browser *browser)
{
	struct tui_table *view = browser->rows;
	const struct tacho_layout_opts *opts = &browser->layout->opts;
	const double threshold =
		opts->graph.has_threshold ? opts->graph.threshold : opts->percent_limit;
	struct tui_scroll *scroll = &view->scroll;
	/* At the very top of a closed row the cursor stays put, so that a live view shows its
	 * hottest. */
	const bool follows =
		scroll->cursor < view->lines.count && (scroll->cursor || view->lines.items[0].open);
	const uint64_t hash = follows ? view->lines.items[scroll->cursor].hash : 0;
	const size_t place = scroll->cursor - TACHO_MIN(scroll->top, scroll->cursor);

	view->lines.count = 0;
	if (browser->table &&
	    !add_rows(&(struct lister){ browser, view,
					(double)browser->table->members.items->total.period *
						threshold / 100 }))
		return tacho_error_no_memory();
	*scroll = (struct tui_scroll){ 0 };
	for (size_t i = 0; follows && i < view->lines.count; i++) {
		if (view->lines.items[i].hash == hash) {
			scroll->cursor = i;
			scroll->top =
				(int)i < tui_body_rows(browser) / 2 ? 0 : i - TACHO_MIN(place, i);
			break;
		}
	}
	return NULL;
}
