/* The lines above and below every view: what is shown, and what can be done. */
#include "tui/state.h"
#include "units.h"

#define MIN_NAME 12

void tui_add_amount(const struct tui_browser *browser, uint64_t period, struct tacho_text *out)
{
	if (browser->profile->events.items[browser->event].nanoseconds &&
	    browser->layout->opts.profile.weighing == TACHO_BY_PERIOD)
		cli_add_time(out, period);
	else
		cli_add_counted(out, period, "event", "events");
}

static void add_part(const struct tui_browser *browser, struct tacho_text *out, const char *start)
{
	tacho_text_add(out, out->length ? tui_glyph(&browser->screen, " · ", " | ") : "");
	tacho_text_add(out, start);
}

static void add_totals(const struct tui_browser *browser, struct tacho_text *out)
{
	const struct tacho_report *report = browser->report;
	const struct tacho_session_status *live = browser->opts.live;

	if (browser->table) {
		add_part(browser, out, "");
		tacho_table_title(report, browser->table, out);
		if (report->tables.count > 1)
			tacho_text_printf(out, " (%td of %zu)",
					  browser->table - report->tables.items + 1,
					  report->tables.count);
	}
	if (live) {
		add_part(browser, out, live->ended ? "ended" : live->frozen ? "frozen" : "");
		if (!live->frozen && !live->ended)
			cli_add_counted(out, live->samples_per_second, "sample/s", "samples/s");
		if (live->zero)
			add_part(browser, out, "no history");
		if (live->lost) {
			add_part(browser, out, "");
			cli_add_counted(out, live->lost, "lost", "lost");
		}
	} else if (browser->table) {
		add_part(browser, out, "");
		cli_add_counted(out, browser->table->members.items->total.count, "sample",
				"samples");
		add_part(browser, out, "");
		tui_add_amount(browser, browser->table->members.items->total.period, out);
	}
}

static void add_zoom(struct tui_browser *browser, struct tacho_text *out)
{
	static const char *const tasks[] = { [TACHO_ZOOM_COMM] = "command ",
					     [TACHO_ZOOM_THREAD] = "thread ",
					     [TACHO_ZOOM_PROCESS] = "process " };
	struct tacho_zoom_state *zoom = &browser->zoom;

	if (browser->profile->opts.stack_filter.own_code)
		add_part(browser, out, "own code");
	if (zoom->task) {
		add_part(browser, out, tasks[zoom->task]);
		if (zoom->task != TACHO_ZOOM_COMM)
			tacho_text_printf(out, "%d%s", zoom->id,
					  zoom->task == TACHO_ZOOM_THREAD ? " " : "");
		if (zoom->task != TACHO_ZOOM_PROCESS)
			tacho_text_name(out, tacho_text_string(&zoom->comm));
	}
	if (tacho_zoom_has_image(zoom)) {
		add_part(browser, out, zoom->kernel ? "kernel" : "image ");
		tacho_text_name(out, tacho_text_string(&zoom->image));
	}
	if (browser->search.length) {
		add_part(browser, out, "/");
		tacho_text_add(out, browser->search.bytes);
	}
}

/* What narrows the view matters most, so it gets its room first, and the recording's name last. */
void tui_draw_title(struct tui_browser *browser)
{
	struct tui_screen *screen = &browser->screen;
	TACHO_LOCAL(tacho_text) totals = { 0 };
	TACHO_LOCAL(tacho_text) zoom = { 0 };
	struct tacho_text *name = tui_scratch(browser);

	add_totals(browser, &totals);
	add_zoom(browser, &zoom);
	tacho_text_name(name, browser->opts.title);

	const int zoom_width = zoom.length ? tui_width(tacho_text_string(&zoom)) + 2 : 0;
	const int end = TACHO_MAX(screen->width - zoom_width, 0);
	const int room = end - tui_width(tacho_text_string(&totals)) - 5;
	tui_move(screen, 0, 0);
	tui_put(screen, TUI_BAR, " ");
	tui_put_until(screen, TUI_BAR, tacho_text_string(name), 1 + TACHO_MAX(room, MIN_NAME));
	tui_put(screen, TUI_BAR, totals.length ? tui_glyph(screen, " · ", " | ") : "");
	tui_put_until(screen, TUI_BAR, tacho_text_string(&totals), end - 1);
	tui_fill(screen, TUI_BAR, " ", screen->width);
	if (zoom.length) {
		tui_move(screen, 0, end);
		tui_put(screen, TUI_BOX_FOUND, " ");
		tui_put(screen, TUI_BOX_FOUND, tacho_text_string(&zoom));
		tui_put(screen, TUI_BOX_FOUND, " ");
	}
}

static void put_hint(struct tui_browser *browser, const char *hint, enum tui_style style, int end)
{
	struct tui_screen *screen = &browser->screen;
	const size_t key = strcspn(hint, " ");
	char keys[16] = "";

	if (screen->x + tui_width(hint) + 2 > end)
		return;
	memcpy(keys, hint, TACHO_MIN(key, sizeof(keys) - 1));
	tui_put(screen, TUI_PLAIN, " ");
	tui_put(screen, style == TUI_PLAIN ? TUI_ACCENT : style, keys);
	tui_put(screen, style, hint + key);
	tui_put(screen, TUI_PLAIN, " ");
}

static void put_hints(struct tui_browser *browser, const struct tui_binding *bindings, int end)
{
	for (; bindings->keys; bindings++)
		if (bindings->hint)
			put_hint(browser, bindings->hint, TUI_PLAIN, end);
}

static void put_all_hints(struct tui_browser *browser)
{
	struct tui_screen *screen = &browser->screen;
	const size_t diagnostics =
		browser->profile->diagnostics.list.count + browser->diagnostics.list.count;
	const char *leave =
		browser->view == &tui_table_view || tui_is_at_start(browser) ? "q quit" : "q back";
	struct tacho_text *warnings = tui_scratch(browser);

	if (diagnostics) {
		tacho_text_add(warnings, "w ");
		cli_add_counted(warnings, diagnostics, "warning", "warnings");
	}

	const int end = TACHO_MAX(screen->width - (int)strlen(" ? help  q quit ") -
					  (diagnostics ? (int)warnings->length + 2 : 0),
				  0);
	if (browser->report->tables.count > 1 && browser->view->subject)
		put_hint(browser, "Tab event", TUI_PLAIN, end);
	put_hints(browser, browser->view->bindings, end);
	if (browser->view->subject)
		put_hints(browser, tui_report_bindings, end);
	tui_fill(screen, TUI_PLAIN, " ", end);
	if (diagnostics)
		put_hint(browser, tacho_text_string(warnings), TUI_WARNING, screen->width);
	put_hint(browser, "? help", TUI_PLAIN, screen->width);
	put_hint(browser, leave, TUI_PLAIN, screen->width);
}

void tui_draw_status(struct tui_browser *browser)
{
	struct tui_screen *screen = &browser->screen;

	tui_move(screen, screen->height - 1, 0);
	tui_fill(screen, TUI_PLAIN, " ", screen->width);
	tui_move(screen, screen->height - 1, 0);
	if (browser->prompt.label) {
		struct tacho_text *typed = tui_scratch(browser);

		tacho_text_name(typed, tacho_text_string(&browser->prompt.text));
		/* A long line slides to the left. */
		screen->x = TACHO_MIN(screen->width - tui_width(browser->prompt.label) - 4 -
					      tui_width(tacho_text_string(typed)),
				      0) +
			    1;
		tui_put(screen, TUI_ACCENT, browser->prompt.label);
		tui_put(screen, TUI_ACCENT, ": ");
		tui_put(screen, TUI_PLAIN, tacho_text_string(typed));
	} else if (browser->popup.title) {
		if (browser->popup.choose)
			put_hint(browser, "Enter choose", TUI_PLAIN, screen->width);
		put_hint(browser, "Esc close", TUI_PLAIN, screen->width);
	} else if (browser->message.length) {
		tui_put(screen, TUI_PLAIN, " ");
		tui_put(screen, TUI_WARNING, tacho_text_string(&browser->message));
	} else {
		put_all_hints(browser);
	}
}
