#include "top/display.h"

#include "base/clock.h"
#include "kernel/signals.h"
#include "report/report_text.h"
#include "terminal.h"
#include "tui/browser.h"
#include "units.h"

#define FIRST_REFRESH_NS (500 * TACHO_NS_PER_MS)
#define DEFAULT_ENTRIES 20
#define LINES_AROUND_ROWS 6

struct top_display {
	struct top_settings *settings;
	struct tacho_text title;
	struct tacho_layout *layout;
	struct tacho_profile *profile;
	struct tui_browser *browser; /* NULL for text */
	struct tacho_session_status status;
	bool printed;
};

static void top_display_fini(struct top_display *display)
{
	tui_browser_close(display->browser);
	tacho_profile_free(display->profile);
	tacho_layout_free(display->layout);
	tacho_text_fini(&display->title);
}

static void add_heading(struct top_display *display, const struct tacho_report *report,
			const struct tacho_report_table *table, struct tacho_text *out)
{
	tacho_text_add(out, "# ");
	tacho_text_name(out, tacho_text_string(&display->title));
	tacho_text_add(out, ": ");
	if (table) {
		tacho_table_title(report, table, out);
		tacho_text_add(out, ", ");
		cli_add_counted(out, table->members.items->total.count, "sample", "samples");
		tacho_text_add(out, " in view; ");
	}
	cli_add_counted(out, display->status.samples_per_second, "sample/s, ", "samples/s, ");
	cli_add_counted(out, display->status.lost, "lost\n#\n", "lost\n#\n");
}

/* Call graphs make rows of any length, so what does not fit the terminal is cut off. */
static void keep_lines(struct tacho_text *text, unsigned lines)
{
	for (size_t i = 0; i < text->length; i++)
		if (text->bytes[i] == '\n' && !--lines)
			text->length = i + 1;
}

static struct tacho_error *print(struct top_display *display)
{
	const unsigned height = cli_terminal_height(STDOUT_FILENO);
	const bool in_place = tui_is_possible() && height > LINES_AROUND_ROWS;
	struct tacho_text_opts opts = { .colour = cli_has_colour(STDOUT_FILENO),
					.width = cli_terminal_width(STDOUT_FILENO),
					.max_rows = display->settings->entries };
	TACHO_SCOPED(tacho_report) report = NULL;
	TACHO_LOCAL(tacho_text) out = { 0 };

	TACHO_TRY(tacho_report_new(display->layout, display->profile, NULL, &report));
	if (!opts.max_rows && in_place && report->tables.count)
		opts.max_rows = TACHO_MAX(height / report->tables.count, LINES_AROUND_ROWS + 1) -
				LINES_AROUND_ROWS;
	opts.max_rows = opts.max_rows ? opts.max_rows : DEFAULT_ENTRIES;
	tacho_text_add(&out, in_place ? "\033[H\033[J" : display->printed ? "\n" : "");
	if (!report->tables.count)
		add_heading(display, report, NULL, &out);
	tacho_vec_each(table, &report->tables) {
		tacho_text_add(&out, table == report->tables.items ? "" : "\n");
		add_heading(display, report, table, &out);
		TACHO_TRY(tacho_table_text(report, table, &opts, &out));
	}
	if (in_place && !display->settings->entries)
		keep_lines(&out, height - 1);
	display->printed = true;
	return cli_flush(&out);
}

static struct tacho_error *make_profile(void *context, const struct tacho_stream *stream,
					struct tacho_profile **out)
{
	struct top_display *display = context;
	struct top_settings *settings = display->settings;

	TACHO_TRY(tacho_layout_new(&settings->layout, &stream->recording, &display->layout));
	TACHO_TRY(tacho_profile_new(&display->layout->opts.profile, &display->profile));
	*out = display->profile;
	if (!settings->tui)
		return NULL;
	return tui_browser_open(&(struct tui_browser_opts){ tacho_text_string(&display->title),
							    &settings->layout, display->layout,
							    display->profile, &settings->sources,
							    .live = &display->status },
				&display->browser);
}

static struct tacho_error *refresh(void *context, bool has_news)
{
	struct top_display *display = context;

	cli_record_drop_routine(&display->settings->record, &display->profile->diagnostics);
	if (display->browser)
		return tui_browser_reload(display->browser);
	return has_news || !display->status.ended || !display->printed ? print(display) : NULL;
}

static struct tacho_error *serve_browser(void *context, int fd, int timeout_ms)
{
	struct top_display *display = context;
	int signal;

	TACHO_TRY(tui_browser_serve(display->browser, fd, timeout_ms));
	return tui_browser_has_ended(display->browser, &signal)
		       ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "the browser was closed")
		       : NULL;
}

struct tacho_error *top_display_run(struct top_settings *settings, int *out_signal)
{
	TACHO_LOCAL(top_display) display = { .settings = settings, .status.zero = settings->zero };
	struct tacho_recorder_outcome outcome = { 0 };
	const struct tacho_session_opts opts = {
		.recorder = &settings->record.recorder,
		.stream = cli_input_stream_opts(&settings->names),
		.first_interval_ns = settings->tui ? TACHO_MIN(settings->delay_ns, FIRST_REFRESH_NS)
						   : settings->delay_ns,
		.interval_ns = settings->delay_ns,
		.status = &display.status,
		.make_profile = make_profile,
		.refresh = refresh,
		.idle = settings->tui ? serve_browser : NULL,
		.context = &display,
	};

	cli_record_name_target(&settings->record, &display.title);
	if (!settings->tui)
		TACHO_TRY(tacho_signals_open(&opts.recorder->signal_fd));
	TACHO_TRY(tacho_session_run(&opts, &outcome));
	if (!display.browser) {
		*out_signal = outcome.signal;
		cli_show_diagnostics(&display.profile->diagnostics);
		return NULL;
	}
	/* When the target has exited, the browser stays open on its last profile. */
	while (!tui_browser_has_ended(display.browser, out_signal) && display.status.ended &&
	       !opts.recorder->duration_ns)
		TACHO_TRY(tui_browser_serve(display.browser, -1, -1));
	return NULL;
}
