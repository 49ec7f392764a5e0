/* The code view: one function's samples, by instruction or by source line. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "tui/browser.h"
#include "tui/state.h"
#include "units.h"

#define VALUE_WIDTH 8
#define SHIFT_STEP 16

static const struct tui_binding bindings[] = {
	{ "Up Down PgUp PgDn", "move; so do Space, Home and End", NULL },
	{ "H", "go to the hottest line", NULL },
	{ "Tab Shift-Tab", "next colder and next hotter line", "Tab next hot" },
	{ "Enter Right", "follow a jump, or a call", "Enter follow" },
	{ "Esc Left", "go back", NULL },
	{ "s", "show source with instructions, source alone, or instructions", "s source" },
	{ "c", "charge each call with its callees, or not (--children)", "c callees" },
	{ "t", "show shares, samples or periods", NULL },
	{ "p", "shares of the function, or of all samples", NULL },
	{ "I", "Intel's or AT&T's syntax, on x86", NULL },
	{ "/", "search", "/ search" },
	{ "n N", "next and previous match", NULL },
	{ "< >", "scroll sideways", NULL },
	{ 0 },
};

/* Images outlast changes of the profile, so they say which function this is. */
struct tui_code_visit {
	const struct tacho_image *image;
	uint64_t offset;
	bool children;
	struct tui_scroll scroll;
};

struct tui_code {
	TACHO_VEC(struct tui_code_visit)
	visits; /* the last is shown; calls led there from the others */
	const struct tui_view *origin;
	struct tacho_text origins_search;
	struct tacho_annotation_opts opts;
	struct tacho_annotation annotation;
	struct tacho_text name;
	struct tacho_total total;
	enum {
		SHARES,
		SAMPLES,
		AMOUNTS,
		UNITS
	} unit;
	bool of_whole;
	bool is_start; /* the browser was opened here */
	int shift;
};

static void free_view(struct tui_browser *browser)
{
	struct tui_code *code = browser->code;

	if (!code)
		return;
	tacho_vec_fini(&code->visits);
	tacho_annotation_fini(&code->annotation);
	tacho_sources_free(code->opts.sources);
	tacho_text_fini(&code->origins_search);
	tacho_text_fini(&code->name);
	free(code);
}

static bool is_shown(const void *browser, const struct tacho_profile *profile,
		     const struct tacho_entry *entry)
{
	(void)profile;
	return tui_is_shown(browser, entry);
}

/* If it fails, what was shown stays. */
static struct tacho_error *annotate(struct tui_browser *browser, const struct tui_code_visit *visit,
				    struct tacho_annotation_opts opts)
{
	struct tui_code *code = browser->code;
	TACHO_LOCAL(tacho_hot_functions) hot = { 0 };
	TACHO_LOCAL(tacho_annotation) made = { 0 };

	TACHO_TRY(tacho_hot_functions_init_at(&hot, browser->profile,
					      &(struct tacho_zoom){ is_shown, browser },
					      visit->image, visit->offset, visit->children));
	TACHO_TRY(tacho_annotate(hot.list.items, &opts, &made));

	tacho_annotation_fini(&code->annotation);
	code->annotation = made;
	made = (struct tacho_annotation){ 0 };
	code->opts = opts;
	code->total = hot.list.items->total;
	code->name.length = 0;
	tacho_text_name(&code->name, hot.list.items->name);
	tui_shorten(browser, &code->name);
	return NULL;
}

static struct tacho_error *load(struct tui_browser *browser)
{
	return annotate(browser, tacho_vec_last(&browser->code->visits), browser->code->opts);
}

static void go_to(struct tui_browser *browser, size_t row)
{
	struct tui_scroll *scroll = &tacho_vec_last(&browser->code->visits)->scroll;
	const size_t rows = (size_t)TACHO_MAX(tui_body_rows(browser), 1);

	scroll->cursor = row;
	if (row < scroll->top || row >= scroll->top + rows)
		scroll->top = row - TACHO_MIN(row, rows / 2);
}

static bool is_hotter(const struct tacho_annotation_row *a, const struct tacho_annotation_row *b)
{
	return a->hits.period != b->hits.period ? a->hits.period > b->hits.period : a < b;
}

/* To the next row in order of heat, round and round. A NULL `from` is before the hottest. */
static void go_by_heat(struct tui_browser *browser, const struct tacho_annotation_row *from,
		       bool colder)
{
	const struct tacho_annotation *annotation = &browser->code->annotation;
	const struct tacho_annotation_row *next = NULL;

	tacho_vec_each(row, &annotation->rows)
		if (row->hits.count && row != from && (!from || is_hotter(from, row) == colder) &&
		    (!next || is_hotter(row, next) == colder))
			next = row;
	if (next)
		go_to(browser, (size_t)(next - annotation->rows.items));
	else if (from)
		go_by_heat(browser, NULL, colder);
}

static bool has_stacks(const struct tui_browser *browser)
{
	return browser->profile->stacks.list.count > 1;
}

static struct tacho_error *visit(struct tui_browser *browser, const struct tacho_image *image,
				 uint64_t offset)
{
	struct tui_code *code = browser->code;
	struct tacho_annotation_opts opts = code->opts;
	struct tui_code_visit next = {
		.image = image,
		.offset = offset,
		.children = code->visits.count ? tacho_vec_last(&code->visits)->children
					       : code->is_start && browser->opts.start->children
	};

	if (!tacho_vec_reserve(&code->visits, 1))
		return tacho_error_no_memory();

	struct tacho_error *err = annotate(browser, &next, opts);
	/* A function without lines can still be shown. */
	if (err && opts.view == TACHO_VIEW_SOURCE) {
		tacho_error_free(err);
		opts.view = TACHO_VIEW_MIXED;
		err = annotate(browser, &next, opts);
	}
	TACHO_TRY(err);
	if (!code->total.count && !next.children && has_stacks(browser)) {
		next.children = true;
		TACHO_TRY(annotate(browser, &next, opts));
	}
	code->visits.items[code->visits.count++] = next;
	code->shift = 0;
	go_by_heat(browser, NULL, true);
	return NULL;
}

/* Each view has a search of its own. */
static void swap_searches(struct tui_browser *browser)
{
	const struct tacho_text search = browser->search;

	browser->search = browser->code->origins_search;
	browser->code->origins_search = search;
}

static struct tacho_error *make_view(struct tui_browser *browser)
{
	if (browser->code)
		return NULL;
	browser->code = calloc(1, sizeof(*browser->code));
	if (!browser->code || !(browser->code->opts.sources = tacho_sources_new(
					browser->opts.sources, &browser->diagnostics)))
		return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *enter(struct tui_browser *browser, const struct tacho_image *image,
				 uint64_t offset)
{
	TACHO_TRY(visit(browser, image, offset));
	browser->code->origins_search.length = 0;
	swap_searches(browser);
	browser->code->origin = browser->view;
	browser->view = &tui_code_view;
	return NULL;
}

struct tacho_error *tui_annotate(struct tui_browser *browser, uint32_t frame)
{
	TACHO_TRY(make_view(browser));
	return enter(browser, tacho_profile_function(browser->profile, frame)->image,
		     browser->profile->frames.items[frame].offset);
}

struct tacho_error *tui_annotate_start(struct tui_browser *browser)
{
	const struct tui_code_start *start = browser->opts.start;
	TACHO_SCOPED(tacho_error) first_failure = NULL;

	TACHO_TRY(make_view(browser));

	struct tui_code *code = browser->code;
	code->opts.view = start->annotation.view;
	code->opts.intel_syntax = start->annotation.intel_syntax;
	code->unit = start->periods ? AMOUNTS : start->samples ? SAMPLES : SHARES;
	code->of_whole = start->of_whole;
	code->is_start = true;
	tacho_vec_each(function, &start->functions->list) {
		if (function->event != browser->event) {
			browser->event = function->event;
			TACHO_TRY(tui_browser_reload(browser));
		}

		struct tacho_error *err =
			enter(browser, function->image, function->addresses->offset);
		if (!err)
			return NULL;
		first_failure = tacho_error_prefer(first_failure, err);
	}
	return first_failure
		       ? TACHO_STEAL(first_failure)
		       : tacho_error_new(
				 TACHO_ERR_NOT_FOUND,
				 "'tacho report' lists the sampled functions and their shares",
				 "no function with samples can be annotated");
}

bool tui_is_at_start(const struct tui_browser *browser)
{
	return browser->code && browser->code->is_start && browser->code->visits.count == 1;
}

static struct tacho_error *go_back(struct tui_browser *browser, bool may_quit)
{
	struct tui_code *code = browser->code;

	if (may_quit && tui_is_at_start(browser)) {
		browser->ended = true;
		return NULL;
	}
	if (--code->visits.count)
		return load(browser);
	code->is_start = false;
	swap_searches(browser);
	return tui_show(browser, browser->code->origin);
}

/* Drawing. */

static uint64_t whole_period(const struct tui_browser *browser)
{
	return browser->table ? browser->table->members.items->total.period : 0;
}

static void draw_heading(struct tui_browser *browser, int value_width)
{
	static const char *const units[] = { "Percent", "Samples", "Period" };
	const struct tui_code *code = browser->code;
	struct tui_screen *screen = &browser->screen;
	struct tacho_text *text = tui_scratch(browser);

	tacho_text_printf(text, "  %.2f%% of all%s, in ",
			  tacho_percent(code->total.period, whole_period(browser)),
			  tacho_vec_last(&code->visits)->children ? " with callees" : "");
	tacho_text_name(text, tacho_vec_last(&code->visits)->image->name);

	const int end =
		TACHO_MAX(screen->width - tui_width(tacho_text_string(text)), screen->width / 2);
	const char *unit = code->of_whole && code->unit == SHARES ? "Of all" : units[code->unit];
	tui_move(screen, TUI_HEADINGS_Y, value_width - (int)strlen(unit));
	tui_put(screen, TUI_BOLD, unit);
	screen->x += 3;
	tui_put_until(screen, TUI_BOLD, tacho_text_string(&browser->code->name), end);
	tui_put(screen, TUI_DIM, tacho_text_string(text));
}

static void put_value(struct tui_browser *browser, struct tacho_total hits, int width,
		      enum tui_style base)
{
	const struct tui_code *code = browser->code;
	const double percent = tacho_percent(hits.period, code->of_whole ? whole_period(browser)
									 : code->total.period);
	struct tacho_text *text = tui_scratch(browser);

	if (!hits.count)
		tacho_text_repeat(text, ' ', width);
	else if (code->unit == SHARES)
		tacho_text_printf(text, "%*.2f", width, percent);
	else
		tacho_text_decimal(text, code->unit == SAMPLES ? hits.count : hits.period, width,
				   ' ');
	tui_put(&browser->screen, base ? base : tui_style_of(tacho_percent_colour(percent)),
		tacho_text_string(text));
}

/* The margin shows where the jump under the cursor leads. */
static void put_margin(struct tui_screen *screen, size_t index, size_t from, size_t to,
		       enum tui_style base)
{
	const size_t low = TACHO_MIN(from, to), high = TACHO_MAX(from, to);
	const enum tui_style style = base ? base : TUI_WARNING;

	tui_put(screen, base, " ");
	if (to == TACHO_NO_ROW || index < low || index > high) {
		tui_put(screen, base, "  ");
	} else if (index == low || index == high) {
		tui_put(screen, style, tui_glyph(screen, index == low ? "┌" : "└", "+"));
		tui_put(screen, style,
			index == to ? tui_glyph(screen, "▸", ">") : tui_glyph(screen, "─", "-"));
	} else {
		tui_put(screen, style, tui_glyph(screen, "│ ", "| "));
	}
}

static void add_place(const struct tacho_annotation_row *row, struct tacho_text *out)
{
	tacho_text_name(out, basename(row->file));
	tacho_text_printf(out, ":%" PRIu32, row->line);
}

static void put_row(struct tui_browser *browser, const struct tacho_annotation_row *row,
		    enum tui_style base)
{
	const struct tui_code *code = browser->code;
	struct tui_screen *screen = &browser->screen;
	struct tacho_text *text = tui_scratch(browser);
	const bool mixed_in =
		row->kind == TACHO_ROW_SOURCE && code->annotation.view == TACHO_VIEW_MIXED;
	const char *words = row->kind == TACHO_ROW_GAP ? "" : row->text;

	if (row->kind == TACHO_ROW_GAP) {
		tacho_text_add(text, "  ...");
	} else if (row->kind == TACHO_ROW_INSTRUCTION) {
		tacho_text_hex(text, row->address, 7, ' ');
	} else if (!row->file) {
		tacho_text_add(text, "(code without a line)");
	} else if (mixed_in || !*words) {
		if (mixed_in || row->hits.count)
			add_place(row, text);
		else
			tacho_text_decimal(text, row->line, 5, ' ');
		tacho_text_add(text, row->inlined ? " (inlined)" : "");
		words += strspn(words, " ");
	} else {
		tacho_text_decimal(text, row->line, 5, ' ');
	}
	tacho_text_add(text, "  ");
	tui_put(screen, base ? base : TUI_DIM, tacho_text_string(text));
	tui_put(screen,
		base			       ? base
		: tui_is_found(browser, words) ? TUI_WARNING
		: mixed_in		       ? TUI_ACCENT
					       : TUI_PLAIN,
		words + tacho_text_fit(words, strlen(words), (size_t)code->shift));
}

static struct tacho_error *draw(struct tui_browser *browser)
{
	const struct tui_code *code = browser->code;
	const struct tacho_annotation_row *rows = code->annotation.rows.items;
	const size_t count = code->annotation.rows.count;
	struct tui_scroll *scroll = &tacho_vec_last(&code->visits)->scroll;
	struct tui_screen *screen = &browser->screen;
	const int width = code->unit == AMOUNTS ? VALUE_WIDTH + 5 : VALUE_WIDTH;

	tui_scroll_settle(scroll, count, tui_body_rows(browser));
	draw_heading(browser, width);
	for (int y = 0; y < tui_body_rows(browser) && scroll->top + (size_t)y < count; y++) {
		const size_t index = scroll->top + (size_t)y;
		const struct tacho_annotation_row *chosen = &rows[scroll->cursor];
		const enum tui_style base = index == scroll->cursor ? TUI_CHOSEN : TUI_PLAIN;

		tui_move(screen, TUI_BODY_Y + y, 0);
		put_value(browser, rows[index].hits, width, base);
		put_margin(screen, index, scroll->cursor,
			   chosen->kind == TACHO_ROW_INSTRUCTION ? chosen->target_row
								 : TACHO_NO_ROW,
			   base);
		put_row(browser, &rows[index], base);
		if (base)
			tui_fill(screen, base, " ", screen->width);
	}
	return tacho_text_check(&code->name);
}

/* Keys. */

/* From `first` rows away. Returns whether there is a match. */
static bool go_to_found(struct tui_browser *browser, size_t first, bool forward)
{
	const struct tacho_annotation *annotation = &browser->code->annotation;
	const size_t count = annotation->rows.count;
	const size_t start = tacho_vec_last(&browser->code->visits)->scroll.cursor;

	for (size_t i = first; i < count + first; i++) {
		const size_t index = (start + (forward ? i : count - i)) % count;
		const char *text = annotation->rows.items[index].text;

		if (text && tui_is_found(browser, text)) {
			go_to(browser, index);
			return true;
		}
	}
	return false;
}

static struct tacho_error *search(struct tui_browser *browser)
{
	if (go_to_found(browser, 0, true) || !browser->search.length)
		return NULL;
	return tui_refuse("no line matches");
}

static struct tacho_error *follow(struct tui_browser *browser,
				  const struct tacho_annotation_row *row)
{
	if (!row || row->kind != TACHO_ROW_INSTRUCTION ||
	    (row->target_row == TACHO_NO_ROW && !row->target_offset))
		return tui_refuse("this is not a jump or a call with a fixed target");
	if (row->target_row == TACHO_NO_ROW)
		return visit(browser, tacho_vec_last(&browser->code->visits)->image,
			     row->target_offset);
	go_to(browser, row->target_row);
	return NULL;
}

static struct tacho_error *change_view(struct tui_browser *browser)
{
	struct tui_code *code = browser->code;
	struct tacho_annotation_opts opts = code->opts;

	opts.view = opts.view == TACHO_VIEW_MIXED    ? TACHO_VIEW_SOURCE
		    : opts.view == TACHO_VIEW_SOURCE ? TACHO_VIEW_CODE
						     : TACHO_VIEW_MIXED;
	TACHO_TRY(annotate(browser, tacho_vec_last(&code->visits), opts));
	tacho_vec_last(&code->visits)->scroll = (struct tui_scroll){ 0 };
	go_by_heat(browser, NULL, true);
	return NULL;
}

static struct tacho_error *press(struct tui_browser *browser, int key)
{
	struct tui_code *code = browser->code;
	struct tui_scroll *scroll = &tacho_vec_last(&code->visits)->scroll;
	const size_t count = code->annotation.rows.count;
	const struct tacho_annotation_row *row =
		scroll->cursor < count ? &code->annotation.rows.items[scroll->cursor] : NULL;

	switch (key) {
	case 'q':
	case TUI_ESCAPE:
	case TUI_LEFT:
	case TUI_BACKSPACE:
		return go_back(browser, key == 'q');
	case TUI_ENTER:
	case TUI_RIGHT:
		return follow(browser, row);
	case 'H':
	case '\t':
	case TUI_BACK_TAB:
		go_by_heat(browser, key == 'H' ? NULL : row, key != TUI_BACK_TAB);
		return code->total.count ? NULL
					 : tui_refuse("this function has no samples of its own");
	case 's':
		return change_view(browser);
	case 'c':
		if (!has_stacks(browser))
			return tui_refuse(
				"there are no stacks; record with -g or --call-graph dwarf");
		tacho_vec_last(&code->visits)->children ^= true;
		return load(browser);
	case 't':
		code->unit = (code->unit + 1) % UNITS;
		return NULL;
	case 'p':
		code->of_whole ^= true;
		return NULL;
	case 'I':
		code->opts.intel_syntax ^= true;
		return load(browser);
	case 'n':
	case 'N':
		return go_to_found(browser, 1, key == 'n')
			       ? NULL
			       : tui_refuse("nothing is marked; search with /");
	case '<':
	case '>':
		code->shift = TACHO_MAX(code->shift + (key == '>' ? SHIFT_STEP : -SHIFT_STEP), 0);
		return NULL;
	default:
		tui_scroll_key(scroll, key, count, tui_body_rows(browser));
		return NULL;
	}
}

const struct tui_view tui_code_view = {
	.name = "Keys of the annotation",
	.bindings = bindings,
	.load = load,
	.draw = draw,
	.key = press,
	.search = search,
	.free = free_view,
};
