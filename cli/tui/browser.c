/* The browser's life, and the keys that its views share. */
#include "tui/browser.h"
#include "stack/short_name.h"
#include "terminal.h"
#include "tui/state.h"

const struct tui_binding tui_report_bindings[] = {
	{ "a", "annotate the function: its source and instructions", "a annotate" },
	{ "O", "show only your own code, with the cost of what it calls (--own-code)",
	  "O own code" },
	{ "t", "zoom into the row's thread or command, or out again", "t thread" },
	{ "T", "choose a thread to zoom into", NULL },
	{ "d", "zoom into the program or library, or out again", "d image" },
	{ "k", "zoom into the kernel, or out again", NULL },
	{ "m", "menu of actions, with the full name", NULL },
	{ "Tab Shift-Tab", "next and previous event", NULL },
	{ "F", "shares of the zoom, or of all samples", NULL },
	{ 0 },
};

const struct tui_binding tui_live_bindings[] = {
	{ "f", "freeze the view, or let it run", NULL },
	{ "z", "show only the latest interval, or let older samples decay", NULL },
	{ 0 },
};

const struct tui_binding tui_common_bindings[] = {
	{ "w", "warnings", NULL },	 { "i", "the recording's header", NULL },
	{ "? h F1", "this help", NULL }, { "q", "go back; from the table, quit", NULL },
	{ "Q Ctrl-C", "quit", NULL },	 { 0 },
};

bool tui_is_possible(void)
{
	return tui_screen_is_there();
}

void tui_add_needs(struct tacho_layout_opts *opts)
{
	opts->keep_offsets = opts->by_extent = true;
	opts->profile.needs |=
		TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_SYMBOL | TACHO_NEED_BOUNDS;
}

static struct tacho_error *make_report(struct tui_browser *browser, struct tacho_layout *layout)
{
	struct tacho_report *report;

	if (!tacho_zoom_bind(&browser->zoom, browser->profile, layout->opts.children == TACHO_YES))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_report_new(layout, browser->profile,
				   &(struct tacho_zoom){ tacho_zoom_keeps, &browser->zoom },
				   &report));
	tacho_report_free(browser->report);
	browser->report = report;
	browser->layout = layout;
	browser->table = report->tables.count ? report->tables.items : NULL;
	tacho_vec_each(table, &report->tables)
		if (table->members.items->event == browser->event)
			browser->table = table;
	if (browser->table)
		browser->event = browser->table->members.items->event;
	return NULL;
}

struct tacho_error *tui_show(struct tui_browser *browser, const struct tui_view *view)
{
	browser->view = view;
	browser->stale = true;
	return view->load(browser);
}

struct tacho_error *tui_browser_reload(struct tui_browser *browser)
{
	TACHO_TRY(make_report(browser, browser->layout));
	tui_refresh_warnings(browser);
	return tui_show(browser, browser->view);
}

struct tacho_error *tui_lay_out(struct tui_browser *browser, const struct tacho_layout_opts *asked)
{
	const struct tacho_stream *stream =
		browser->profile->inputs.count ? browser->profile->inputs.items->stream : NULL;
	struct tacho_layout_opts opts = *asked;
	TACHO_SCOPED(tacho_layout) layout = NULL;

	opts.profile = browser->profile->opts;
	opts.relative = browser->layout->opts.relative;
	opts.percent_limit = browser->layout->opts.percent_limit;
	opts.group_sort_index = browser->layout->opts.group_sort_index;
	opts.verbose = browser->layout->opts.verbose;
	TACHO_TRY(tacho_layout_new(&opts, stream ? &stream->recording : NULL, &layout));
	if (layout->opts.profile.needs & TACHO_NEED_LINES)
		TACHO_TRY(tacho_profile_add_lines(browser->opts.profile));
	TACHO_TRY(make_report(browser, layout));
	tacho_layout_free(browser->own_layout);
	browser->own_layout = TACHO_STEAL(layout);
	browser->asked = opts;
	return tui_show(browser, browser->view);
}

void tui_shorten(const struct tui_browser *browser, struct tacho_text *text)
{
	TACHO_LOCAL(tacho_text) full = { 0 };

	if (browser->layout->opts.verbose || !strpbrk(tacho_text_string(text), "<(["))
		return;
	tacho_text_add(&full, text->bytes);
	text->length = 0;
	tacho_text_short_name(text, tacho_text_string(&full));
	text->failed |= full.failed;
}

static struct tacho_error *change_event(struct tui_browser *browser, bool forward)
{
	const struct tacho_report *report = browser->report;
	const size_t count = report->tables.count;

	if (count < 2)
		return tui_refuse("there is no other event");

	const size_t index = (size_t)(browser->table - report->tables.items);
	browser->table = &report->tables.items[(index + (forward ? 1 : count - 1)) % count];
	browser->event = browser->table->members.items->event;
	return tui_show(browser, browser->view);
}

static struct tacho_error *take_search(struct tui_browser *browser, const char *text)
{
	browser->search.length = 0;
	tacho_text_name(&browser->search, text);
	tacho_text_string(&browser->search);
	return browser->view->search(browser);
}

static struct tacho_error *annotate_subject(struct tui_browser *browser)
{
	const struct tui_subject subject = browser->view->subject(browser);

	return subject.is_function ? tui_annotate(browser, subject.frame)
				   : tui_refuse("select a function to annotate");
}

static struct tacho_error *switch_own_code(struct tui_browser *browser)
{
	struct tacho_profile *profile = browser->opts.profile;

	if (browser->layout->has_stacks && !(profile->opts.needs & TACHO_NEED_STACK))
		return tui_refuse("the stacks were not read; start tacho again with --own-code");
	TACHO_TRY(tacho_profile_show_own_code(profile, !profile->opts.stack_filter.own_code,
					      &profile->diagnostics));
	return tui_lay_out(browser, &browser->asked);
}

static struct tacho_error *press_in_report(struct tui_browser *browser, int key)
{
	switch (key) {
	case 'a':
		return annotate_subject(browser);
	case 'O':
		return switch_own_code(browser);
	case 'g':
		return tui_show(browser, browser->view == &tui_flame_view ? &tui_table_view
									  : &tui_flame_view);
	case 't':
		return tui_zoom_task(browser);
	case 'T':
		return tui_choose_thread(browser);
	case 'd':
	case 'k':
		return tui_zoom_image(browser, key == 'k');
	case 'm':
		tui_open_actions(browser);
		return NULL;
	case '\t':
	case TUI_BACK_TAB:
		return change_event(browser, key == '\t');
	case 'F':
		browser->layout->opts.relative ^= true;
		tacho_text_printf(&browser->message, "shares are of %s",
				  browser->layout->opts.relative ? "what the zoom and filters keep"
								 : "all samples");
		return tui_browser_reload(browser);
	default:
		return browser->view->key(browser, key);
	}
}

struct tacho_error *tui_press(struct tui_browser *browser, int key)
{
	struct tacho_session_status *live = browser->opts.live;

	if (key == 'Q')
		browser->ended = true;
	else if (key == '?' || key == 'h' || key == TUI_F1)
		tui_open_help(browser);
	else if (key == 'w')
		tui_open_warnings(browser);
	else if (key == 'i')
		tui_open_header(browser);
	else if (key == '/')
		tui_prompt_open(browser, (struct tui_prompt){ "Search", take_search, true, { 0 } });
	else if (key == 'f' && live)
		live->frozen ^= true;
	else if (key == 'z' && live)
		live->zero ^= true;
	else
		return browser->view->subject ? press_in_report(browser, key)
					      : browser->view->key(browser, key);
	return NULL;
}

/* Only a lack of memory ends the browser. Other errors are its answer to the key. */
static struct tacho_error *handle_key(struct tui_browser *browser, int key)
{
	browser->stale = true;
	browser->ended |= key == TUI_ENDED;
	if (key == TUI_RESIZED || key == TUI_ENDED)
		return NULL;
	browser->message.length = 0;

	TACHO_SCOPED(tacho_error)
	err = browser->prompt.label  ? tui_prompt_key(browser, key)
	      : browser->popup.title ? tui_popup_key(browser, key)
				     : tui_press(browser, key);
	if (!err || tacho_error_code(err) == TACHO_ERR_NO_MEMORY)
		return TACHO_STEAL(err);
	browser->message.length = 0;
	tacho_text_name(&browser->message, tacho_error_cause(err));
	if (tacho_error_remedy(err)) {
		tacho_text_add(&browser->message, "; ");
		tacho_text_name(&browser->message, tacho_error_remedy(err));
	}
	if (tui_width(tacho_text_string(&browser->message)) >= browser->screen.width) {
		tui_popup_open(browser, "Error", NULL);
		tui_popup_add(browser, "", tacho_text_string(&browser->message), 0);
		browser->message.length = 0;
	}
	return NULL;
}

static struct tacho_error *draw(struct tui_browser *browser)
{
	tui_screen_clear(&browser->screen);
	TACHO_TRY(browser->view->draw(browser));
	tui_draw_title(browser);
	if (browser->popup.title)
		TACHO_TRY(tui_popup_draw(browser));
	tui_draw_status(browser);
	tui_screen_show(&browser->screen, browser->prompt.label);
	browser->stale = false;
	return tacho_text_check(&browser->scratch);
}

struct tacho_error *tui_browser_serve(struct tui_browser *browser, int fd, int timeout_ms)
{
	if (browser->stale)
		TACHO_TRY(draw(browser));
	/* Keys that have piled up are all handled before the next drawing. */
	for (int key; !browser->ended &&
		      (key = tui_screen_key(&browser->screen, fd, timeout_ms)) != TUI_NO_KEY;
	     timeout_ms = 0)
		TACHO_TRY(handle_key(browser, key));
	return NULL;
}

bool tui_browser_has_ended(const struct tui_browser *browser, int *out_signal)
{
	*out_signal = browser->screen.signal;
	return browser->ended;
}

struct tacho_error *tui_browser_open(const struct tui_browser_opts *opts, struct tui_browser **out)
{
	TACHO_SCOPED(tui_browser) browser = calloc(1, sizeof(*browser));

	if (!browser)
		return tacho_error_no_memory();
	browser->opts = *opts;
	browser->profile = opts->profile;
	browser->asked = *opts->asked;
	browser->layout = opts->layout;
	browser->view = &tui_table_view;
	TACHO_TRY(tui_browser_reload(browser));
	TACHO_TRY(tui_screen_init(&browser->screen));
	if (opts->start)
		TACHO_TRY(tui_annotate_start(browser));
	*out = TACHO_STEAL(browser);
	return NULL;
}

void tui_browser_close(struct tui_browser *browser)
{
	if (!browser)
		return;
	tui_screen_fini(&browser->screen);
	tui_table_view.free(browser);
	tui_flame_view.free(browser);
	tui_code_view.free(browser);
	tacho_report_free(browser->report);
	tacho_layout_free(browser->own_layout);
	tacho_zoom_state_fini(&browser->zoom);
	tui_popup_fini(&browser->popup);
	tacho_text_fini(&browser->prompt.text);
	tacho_text_fini(&browser->sort);
	tacho_text_fini(&browser->search);
	tacho_text_fini(&browser->message);
	tacho_text_fini(&browser->scratch);
	tacho_diagnostics_fini(&browser->diagnostics);
	free(browser);
}

struct tacho_error *tui_browse(const struct tui_browser_opts *opts)
{
	TACHO_SCOPED(tui_browser) browser = NULL;
	int signal;

	TACHO_TRY(tui_browser_open(opts, &browser));
	while (!tui_browser_has_ended(browser, &signal))
		TACHO_TRY(tui_browser_serve(browser, -1, -1));
	tui_browser_close(TACHO_STEAL(browser));
	if (signal)
		cli_die_of(signal);
	return NULL;
}
