#include "tui/table.h"

#include <inttypes.h>

#include "tui/browser.h"

#define MARK_WIDTH 2
#define GAP 2
#define INDENT 2
#define NARROWEST 10
#define SHIFT_STEP 16

static const struct tui_binding bindings[] = {
	{ "Up Down PgUp PgDn", "move; so do Space, Home and End", NULL },
	{ "Enter +", "open or close: a function's callees and callers", "Enter open" },
	{ "Right Left", "open; close, or go up a level", NULL },
	{ "e c", "open or close all that is below the line", NULL },
	{ "E C", "open or close all lines", NULL },
	{ "/", "show only the rows that contain some text", "/ search" },
	{ "Esc", "undo the search, or the last zoom", NULL },
	{ "g", "flame graph", "g flame" },
	{ "s", "choose the sort keys", "s sort" },
	{ "o", "order by own share, or with callees (--children)", NULL },
	{ "H", "nest the rows, one level for each sort key (--hierarchy)", NULL },
	{ "0 to 9", "order by that event of a group", NULL },
	{ "L", "hide rows below a share", NULL },
	{ "V", "show full names, paths and addresses", NULL },
	{ "< >", "scroll sideways", NULL },
	{ 0 },
};

static struct tacho_error *load(struct tui_browser *browser)
{
	if (!browser->rows) {
		browser->rows = calloc(1, sizeof(*browser->rows));
		if (!browser->rows)
			return tacho_error_no_memory();
		browser->rows->folds = TACHO_TABLE(uint64_t, struct tui_fold);
	}
	TACHO_TRY(tui_table_choose_rows(browser));
	return tui_table_list_lines(browser);
}

static void free_view(struct tui_browser *browser)
{
	struct tui_table *view = browser->rows;

	if (!view)
		return;
	tacho_vec_fini(&view->rows);
	tacho_vec_fini(&view->lines);
	tacho_call_tree_fini(&view->tree);
	tacho_table_fini(&view->folds);
	free(view);
}

/* Drawing. */

struct columns {
	int widths[TACHO_MAX_FIELDS]; /* 0: not shown */
	unsigned last;		      /* the field that takes the rest of the line */
	int figures_end;
};

static unsigned members_of(const struct tui_browser *browser, const struct tacho_field *field)
{
	return field->column->kind != TACHO_FIGURE || field->column->whole_row || !browser->table
		       ? 1
		       : (unsigned)browser->table->members.count;
}

/* The widest key gives way, until all fit. */
static struct columns fit_columns(const struct tui_browser *browser)
{
	const struct tacho_layout *layout = browser->layout;
	struct columns columns = { .figures_end = MARK_WIDTH };
	int total = MARK_WIDTH - GAP;

	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_field *field = &layout->fields[i];
		const bool is_figure = field->column->kind == TACHO_FIGURE;

		if (!is_figure && (field->hidden || layout->opts.hierarchy))
			continue;
		columns.widths[i] =
			field->width ? (int)field->width
				     : TACHO_MIN(browser->rows->widths[i], browser->screen.width);
		columns.last = i;
		total += columns.widths[i] * (int)members_of(browser, field) + GAP;
		if (is_figure)
			columns.figures_end +=
				columns.widths[i] * (int)members_of(browser, field) + GAP;
	}
	for (; total > browser->screen.width + browser->rows->shift; total--) {
		int *widest = NULL, most = NARROWEST;

		for (unsigned i = 0; i < layout->field_count; i++) {
			/* The last is usually the symbol, which deserves twice the room. */
			const int claim = columns.widths[i] / (i == columns.last ? 2 : 1);

			if (layout->fields[i].column->kind != TACHO_FIGURE &&
			    !layout->fields[i].width && claim > most) {
				widest = &columns.widths[i];
				most = claim;
			}
		}
		if (!widest)
			break;
		--*widest;
	}
	return columns;
}

static void put_cell(struct tui_screen *screen, enum tui_style style, enum tui_style blank,
		     const char *text, int width, bool right)
{
	const int end = screen->x + width;

	if (right)
		tui_fill(screen, blank, " ", end - tui_width(text));
	tui_put_until(screen, style, text, end);
	tui_fill(screen, blank, " ", end);
	screen->x = end;
}

static void draw_headings(struct tui_browser *browser, const struct columns *columns)
{
	const struct tacho_layout *layout = browser->layout;
	struct tui_screen *screen = &browser->screen;

	tui_move(screen, TUI_HEADINGS_Y, MARK_WIDTH - browser->rows->shift);
	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_field *field = &layout->fields[i];

		if (!columns->widths[i])
			continue;
		put_cell(screen, TUI_BOLD, TUI_PLAIN, tacho_field_header(field),
			 columns->widths[i] * (int)members_of(browser, field),
			 field->column->right);
		screen->x += GAP;
	}
	for (unsigned i = 0; layout->opts.hierarchy && i < layout->field_count; i++) {
		const char *header = tacho_field_header(&layout->fields[i]);

		if (columns->widths[i])
			continue;
		tui_put(screen, TUI_BOLD, layout->fields[i].key ? " / " : "");
		tui_put(screen, TUI_BOLD, header + strspn(header, " "));
	}
}

static void put_mark(struct tui_screen *screen, const struct tui_line *line, enum tui_style style)
{
	tui_put(screen, style,
		!line->foldable ? "  "
		: line->open	? tui_glyph(screen, "▾ ", "- ")
				: tui_glyph(screen, "▸ ", "+ "));
}

static void draw_row(struct tui_browser *browser, const struct columns *columns,
		     const struct tui_line *line, enum tui_style base)
{
	const struct tacho_layout *layout = browser->layout;
	const struct tacho_row *row = &browser->table->rows.items[line->row];
	struct tui_screen *screen = &browser->screen;

	screen->x += INDENT * (int)line->indent;
	put_mark(screen, line, base ? base : TUI_DIM);
	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_field *field = &layout->fields[i];
		const bool open_ended =
			i == columns->last && !field->column->right && !field->width;

		for (unsigned member = 0; columns->widths[i] && member < members_of(browser, field);
		     member++) {
			struct tacho_text *text = tui_scratch(browser);
			const enum tacho_colour colour =
				tui_cell_text(browser, row, field, member, text);

			put_cell(screen, base ? base : tui_style_of(colour), base,
				 tacho_text_string(text),
				 open_ended ? screen->width - screen->x : columns->widths[i],
				 field->column->right);
		}
		screen->x += columns->widths[i] ? GAP : 0;
	}
	for (unsigned i = 0; layout->opts.hierarchy && i < layout->field_count; i++) {
		if (!columns->widths[i] && tui_row_shows(row, &layout->fields[i])) {
			tui_cell_text(browser, row, &layout->fields[i], 0, tui_scratch(browser));
			tui_put(screen, base, tacho_text_string(&browser->scratch));
		}
	}
}

static void put_node_value(struct tui_browser *browser, const struct tui_line *line,
			   enum tui_style base)
{
	const struct tacho_call_node *node =
		&browser->rows->tree.nodes
			 .items[line->follows_on ? browser->rows->lines.items[line->parent].node
						 : line->node];
	const struct tacho_graph_opts *graph = &browser->layout->opts.graph;
	const uint64_t whole = graph->form == TACHO_FRACTAL
				       ? browser->rows->tree.nodes.items[node->parent].total.period
				       : browser->table->members.items->total.period;
	const double percent = tacho_percent(node->total.period, whole);
	struct tacho_text *text = tui_scratch(browser);

	if (graph->value == TACHO_AS_PERCENT)
		tacho_text_printf(text, "%6.2f%%  ", percent);
	else
		tacho_text_printf(text, "%7" PRIu64 "  ",
				  graph->value == TACHO_AS_COUNT ? node->total.count
								 : node->total.period);
	if (line->follows_on)
		browser->screen.x += (int)text->length;
	else
		tui_put(&browser->screen, base ? base : tui_style_of(tacho_percent_colour(percent)),
			tacho_text_string(text));
}

static void draw_node(struct tui_browser *browser, const struct tui_line *line, enum tui_style base)
{
	const struct tacho_profile *profile = browser->profile;
	const struct tacho_call_tree *tree = &browser->rows->tree;
	const struct tacho_call_node *node = &tree->nodes.items[line->node];
	const struct tacho_row *row = &browser->table->rows.items[line->row];
	struct tui_screen *screen = &browser->screen;

	screen->x += INDENT * (int)(row->level + line->indent + 2);
	put_mark(screen, line, base ? base : TUI_DIM);
	if (node->parent == TACHO_NO_ID) {
		tui_put(screen, base ? base : TUI_ACCENT,
			tacho_row_has_frame(browser->layout, row, true)
				? (node->to_callers ? "callers" : "callees")
				: (node->to_callers ? "from the leaves up" : "from the root down"));
		return;
	}
	put_node_value(browser, line, base);

	const uint32_t frame = tui_node_frame(browser, node);
	const struct tacho_function *function =
		tacho_profile_function(profile, frame == TACHO_NO_ID ? 0 : frame);
	struct tacho_text *text = tui_scratch(browser);
	tacho_call_frame_label(browser->report, node->frame, text);
	tui_shorten(browser, text);
	tui_put(screen, base, tacho_text_string(text));
	if (function->name && function->module) {
		text->length = 0;
		tacho_text_add(text, "  ");
		tacho_text_name(text, profile->modules.items[function->module].name);
		if (screen->x + tui_width(tacho_text_string(text)) <= screen->width)
			tui_put(screen, base ? base : TUI_DIM, tacho_text_string(text));
	}
}

static struct tacho_error *draw(struct tui_browser *browser)
{
	struct tui_table *view = browser->rows;
	struct tui_screen *screen = &browser->screen;
	const struct columns columns = fit_columns(browser);
	const int rows = tui_body_rows(browser);

	tui_scroll_settle(&view->scroll, view->lines.count, rows);
	draw_headings(browser, &columns);

	/* A tree that is deeper than the screen is wide slides left under the cursor. */
	const int depth =
		view->lines.count ? (int)view->lines.items[view->scroll.cursor].indent : 0;
	const int slide = TACHO_MAX(INDENT * depth - screen->width / 3, 0);
	for (int y = 0; y < rows && view->scroll.top + (size_t)y < view->lines.count; y++) {
		const size_t index = view->scroll.top + (size_t)y;
		const struct tui_line *line = &view->lines.items[index];
		const enum tui_style base = index == view->scroll.cursor ? TUI_CHOSEN : TUI_PLAIN;

		tui_move(screen, TUI_BODY_Y + y, 0);
		if (base)
			tui_fill(screen, base, " ", screen->width);
		screen->x = -view->shift - (line->node == TACHO_NO_ID ? 0 : slide);
		if (line->node == TACHO_NO_ID)
			draw_row(browser, &columns, line, base);
		else
			draw_node(browser, line, base);
	}
	if (!view->lines.count) {
		tui_move(screen, TUI_BODY_Y + 1, MARK_WIDTH);
		tui_put(screen, TUI_DIM,
			!browser->table ? "Waiting for samples..."
			: browser->search.length || browser->zoom.task ||
					tacho_zoom_has_image(&browser->zoom)
				? "No row matches; Esc goes back."
				: "No row passes the filters.");
	}
	return NULL;
}

/* Keys. */

static const struct tui_line *chosen_line(const struct tui_table *view)
{
	return view->scroll.cursor < view->lines.count ? &view->lines.items[view->scroll.cursor]
						       : NULL;
}

static struct tui_subject subject(const struct tui_browser *browser)
{
	const struct tui_line *line = chosen_line(browser->rows);
	struct tui_subject found = { .frame = TACHO_NO_ID };

	if (!line)
		return found;

	const struct tacho_row *row = &browser->table->rows.items[line->row];
	if (!browser->layout->opts.hierarchy || row->level + 1 == browser->layout->key_count ||
	    !tacho_row_has_frame(browser->layout, row, false))
		found.entry = tacho_profile_entry(browser->profile, row->entry);
	if (line->node != TACHO_NO_ID)
		found.frame = tui_node_frame(browser, &browser->rows->tree.nodes.items[line->node]);
	found.is_function =
		found.frame != TACHO_NO_ID || tacho_row_has_frame(browser->layout, row, true);
	if (found.frame == TACHO_NO_ID && tacho_row_has_frame(browser->layout, row, false))
		found.frame = tacho_row_frame(browser->report, row);
	return found;
}

static struct tacho_error *fold(struct tui_browser *browser, bool open, bool deep)
{
	struct tui_table *view = browser->rows;
	const struct tui_line *line = chosen_line(view);

	if (!line || !line->foldable)
		return NULL;

	struct tui_fold *entry = tacho_table_get(&view->folds, &line->hash);
	if (!entry)
		return tacho_error_no_memory();
	*entry = (struct tui_fold){ line->hash, ++view->time, open, deep };
	return tui_table_list_lines(browser);
}

static struct tacho_error *fold_all(struct tui_browser *browser, bool open)
{
	struct tui_table *view = browser->rows;

	for (const struct tui_line *line;
	     !open && (line = chosen_line(view)) && line->parent != TACHO_NO_ID;)
		view->scroll.cursor = line->parent;
	tacho_table_fini(&view->folds);
	view->all = (struct tui_fold){ .time = ++view->time, .open = open };
	return tui_table_list_lines(browser);
}

static struct tacho_error *go_left(struct tui_browser *browser, const struct tui_line *line)
{
	if (line && line->open)
		return fold(browser, false, false);
	if (!line || line->parent == TACHO_NO_ID)
		return tui_zoom_out(browser);
	browser->rows->scroll.cursor = line->parent;
	return NULL;
}

static struct tacho_error *change_layout(struct tui_browser *browser, int key)
{
	struct tacho_layout_opts asked = browser->asked;

	if (key == 'H') {
		asked.hierarchy ^= true;
	} else if (!browser->layout->has_stacks) {
		return tui_refuse("there are no stacks; record with -g or --call-graph dwarf");
	} else {
		asked.children = browser->layout->opts.children == TACHO_YES ? TACHO_NO : TACHO_YES;
		asked.hierarchy = false;
		asked.fields = asked.fields && *asked.fields == '+' ? asked.fields : NULL;
	}
	asked.widths = NULL;
	browser->rows->lines.count = 0;

	struct tacho_error *err = tui_lay_out(browser, &asked);
	if (err)
		TACHO_TRY(tui_table_list_lines(browser));
	return err;
}

static struct tacho_error *order_by_member(struct tui_browser *browser, unsigned member)
{
	if (!browser->table || member >= browser->table->members.count)
		return tui_refuse("this table has no event number %u; they count from 0", member);
	browser->layout->opts.group_sort_index = member;
	return tui_browser_reload(browser);
}

static struct tacho_error *press(struct tui_browser *browser, int key)
{
	struct tui_table *view = browser->rows;
	const struct tui_line *line = chosen_line(view);

	switch (key) {
	case 'q':
		browser->ended = true;
		return NULL;
	case TUI_ENTER:
	case TUI_RIGHT:
		if (line && !line->foldable)
			return tui_press(browser, 'm');
		if (line && line->open && key == TUI_RIGHT)
			return press(browser, TUI_DOWN);
		return fold(browser, line && !line->open, false);
	case '+':
	case '-':
		return fold(browser, line && !line->open && key == '+', false);
	case TUI_LEFT:
		return go_left(browser, line);
	case TUI_ESCAPE:
	case TUI_BACKSPACE:
		return tui_zoom_out(browser);
	case 'e':
	case 'c':
		return fold(browser, key == 'e', true);
	case 'E':
	case 'C':
		return fold_all(browser, key == 'E');
	case 's':
		tui_open_sort(browser);
		return NULL;
	case 'o':
	case 'H':
		return change_layout(browser, key);
	case 'L':
		tui_ask_limit(browser);
		return NULL;
	case 'V':
		browser->layout->opts.verbose ^= true;
		return tui_browser_reload(browser);
	case '<':
	case '>':
		view->shift = TACHO_MAX(view->shift + (key == '>' ? SHIFT_STEP : -SHIFT_STEP), 0);
		return NULL;
	default:
		if (key >= '0' && key <= '9')
			return order_by_member(browser, (unsigned)(key - '0'));
		tui_scroll_key(&view->scroll, key, view->lines.count, tui_body_rows(browser));
		return NULL;
	}
}

const struct tui_view tui_table_view = {
	.name = "Keys of the table",
	.bindings = bindings,
	.load = load,
	.draw = draw,
	.key = press,
	.search = load,
	.subject = subject,
	.free = free_view,
};
