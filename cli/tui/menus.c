/* What the popups hold: help, warnings, the header, ways to sort, and what can be done to a row. */
#include "inspect/inspect.h"
#include "report_options.h"
#include "tui/browser.h"
#include "tui/state.h"

#define WARNINGS_TITLE "Warnings"

static void add_bindings(struct tui_browser *browser, const struct tui_binding *bindings)
{
	if (browser->popup.items.count)
		tui_popup_add(browser, "", "", 0);
	for (; bindings->keys; bindings++)
		tui_popup_add(browser, bindings->keys, bindings->help, 0);
}

void tui_open_help(struct tui_browser *browser)
{
	tui_popup_open(browser, browser->view->name, NULL);
	add_bindings(browser, browser->view->bindings);
	if (browser->view->subject)
		add_bindings(browser, tui_report_bindings);
	if (browser->opts.live)
		add_bindings(browser, tui_live_bindings);
	add_bindings(browser, tui_common_bindings);
}

static void add_message(struct tui_browser *browser, const char *label, const char *message)
{
	struct tacho_text *text = tui_scratch(browser);

	tacho_text_name(text, message);
	tui_popup_add(browser, label, tacho_text_string(text), 0);
}

static void add_diagnostics(struct tui_browser *browser,
			    const struct tacho_diagnostics *diagnostics)
{
	tacho_vec_each(warning, &diagnostics->list) {
		if (browser->popup.items.count)
			tui_popup_add(browser, "", "", 0);
		add_message(browser, "warning", tacho_error_cause(*warning));
		if (tacho_error_remedy(*warning))
			add_message(browser, "hint", tacho_error_remedy(*warning));
	}
}

void tui_open_warnings(struct tui_browser *browser)
{
	tui_popup_open(browser, WARNINGS_TITLE, NULL);
	add_diagnostics(browser, &browser->profile->diagnostics);
	add_diagnostics(browser, &browser->diagnostics);
	if (!browser->popup.items.count)
		add_message(browser, "", "There are none.");
}

void tui_refresh_warnings(struct tui_browser *browser)
{
	const struct tui_scroll scroll = browser->popup.scroll;

	if (!browser->popup.title || strcmp(browser->popup.title, WARNINGS_TITLE) != 0)
		return;
	tui_open_warnings(browser);
	browser->popup.scroll = scroll;
}

void tui_open_header(struct tui_browser *browser)
{
	tui_popup_open(browser, "Header", NULL);
	tacho_vec_each(input, &browser->profile->inputs) {
		TACHO_LOCAL(tacho_text) header = { 0 };

		add_message(browser, "", input->name);
		if (input->stream)
			cli_print_header(input->stream, false, &header);
		tacho_text_string(&header);
		for (char *rest = header.bytes, *line; (line = strsep(&rest, "\n"));) {
			line += strspn(line, "# =");
			if (*line)
				add_message(browser, "", line);
		}
	}
}

static struct tacho_error *sort_by(struct tui_browser *browser, const char *keys)
{
	struct tacho_layout_opts asked = browser->asked;
	TACHO_LOCAL(tacho_text) sort = { 0 };

	tacho_text_add(&sort, keys);
	TACHO_TRY(tacho_text_check(&sort));
	asked.sort = tacho_text_string(&sort);
	/* Fields that were named would keep their keys, and their order. */
	asked.fields = asked.fields && *asked.fields == '+' ? asked.fields : NULL;
	asked.widths = NULL;

	struct tacho_error *err = tui_lay_out(browser, &asked);
	if (browser->asked.sort == sort.bytes) {
		tacho_text_fini(&browser->sort);
		browser->sort = sort;
		sort = (struct tacho_text){ 0 };
	}
	return err;
}

static const struct {
	const char *key, *what, *sort;
} sorts[] = {
	{ "s", "symbol", "symbol" },
	{ "f", "function and its image, with or without a symbol", "dso,function" },
	{ "l", "source line", "srcline,symbol" },
	{ "F", "source file", "srcfile" },
	{ "d", "program or library", "dso" },
	{ "c", "command", "comm" },
	{ "t", "thread", "tid" },
	{ "p", "process", "tgid" },
	{ "k", "other keys, as for --sort", NULL },
	{ "r", "as at the start", NULL },
};

static struct tacho_error *take_sort(struct tui_browser *browser, const struct tui_item *item)
{
	if (sorts[item->value].sort)
		return sort_by(browser, sorts[item->value].sort);
	if (item->label[0] == 'r')
		return tui_lay_out(browser, browser->opts.asked);
	tui_prompt_open(browser, (struct tui_prompt){ .label = "Sort keys", .take = sort_by });
	return NULL;
}

void tui_open_sort(struct tui_browser *browser)
{
	tui_popup_open(browser, "Make a row for each", take_sort);
	for (size_t i = 0; i < TACHO_COUNT(sorts); i++)
		tui_popup_add(browser, sorts[i].key, sorts[i].what, (int64_t)i);
}

static struct tacho_error *take_limit(struct tui_browser *browser, const char *text)
{
	TACHO_TRY(cli_set_percent(&browser->layout->opts.percent_limit, text));
	return tui_browser_reload(browser);
}

void tui_ask_limit(struct tui_browser *browser)
{
	tui_prompt_open(browser, (struct tui_prompt){ .label = "Hide rows below, in percent",
						      .take = take_limit });
}

static void show_full_name(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	const struct tui_subject subject = browser->view->subject(browser);
	struct tacho_text *name = tui_scratch(browser);

	if (!subject.is_function)
		return;
	tui_popup_open(browser, "Function", NULL);
	tacho_call_frame_label(browser->report, subject.frame, name);
	tui_popup_add(browser, "name", tacho_text_string(name), 0);
	add_message(browser, "image",
		    profile->modules.items[tacho_profile_function(profile, subject.frame)->module]
			    .path);
}

static struct tacho_error *take_action(struct tui_browser *browser, const struct tui_item *item)
{
	if (item->label[0] != 'n')
		return tui_press(browser, item->label[0]);
	show_full_name(browser);
	return NULL;
}

void tui_open_actions(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	const struct tui_subject subject = browser->view->subject(browser);
	const struct tacho_zoom_state *zoom = &browser->zoom;
	struct tacho_text *text = tui_scratch(browser);

	tui_popup_open(browser, "Actions", take_action);
	if (subject.is_function) {
		tacho_text_add(text, "Annotate ");
		tacho_call_frame_label(browser->report, subject.frame, text);
		tui_shorten(browser, text);
		tui_popup_add(browser, "a", tacho_text_string(text), 0);
		tui_popup_add(browser, "n", "Show its full name and path", 0);
	}
	tui_popup_add(browser, "t", zoom->task ? "Zoom out of the thread" : "Zoom into the thread",
		      0);
	if (tacho_zoom_has_image(zoom)) {
		tui_popup_add(browser, "d", "Zoom out of the image", 0);
	} else if (subject.frame != TACHO_NO_ID) {
		const uint32_t module = tacho_profile_function(profile, subject.frame)->module;

		text->length = 0;
		tacho_text_add(text, "Zoom into ");
		tacho_text_name(text, profile->modules.items[module].name);
		tui_popup_add(browser, "d", tacho_text_string(text), 0);
	}
	tui_popup_add(browser, "g",
		      browser->view == &tui_flame_view ? "Show the table" : "Show the flame graph",
		      0);
}
