#include "top/watch.h"

#include <poll.h>

#include "base/clock.h"
#include "kernel/signals.h"
#include "report/report_text.h"
#include "terminal.h"
#include "top/feed.h"
#include "tui/browser.h"
#include "units.h"

/* Each refresh keeps so many eighths of the samples before it, as perf's does. */
#define EIGHTHS_KEPT 7
#define FIRST_REFRESH_NS (500 * TACHO_NS_PER_MS)
#define USUAL_ENTRIES 20
#define LINES_AROUND_ROWS 6

struct watch {
	struct top_settings *settings;
	struct top_feed feed;
	struct tacho_text title;
	struct tacho_layout *layout;
	struct tacho_profile *profile;
	struct tacho_stream *stream; /* the profile's */
	struct tui_browser *browser; /* NULL for text */
	struct tui_live live;
	uint64_t started_ns, refreshed_ns, due_ns;
	uint64_t arrived;     /* samples, since the start */
	uint64_t old_samples; /* that the profile had before the latest came */
	bool printed;
};

static void watch_fini(struct watch *watch)
{
	tui_browser_close(watch->browser);
	top_feed_fini(&watch->feed);
	tacho_profile_free(watch->profile);
	tacho_layout_free(watch->layout);
	tacho_text_fini(&watch->title);
}

static uint64_t samples_in(const struct tacho_profile *profile)
{
	uint64_t samples = 0;

	tacho_vec_each(event, &profile->events)
		samples += event->all.count;
	return samples;
}

static void review(struct watch *watch)
{
	struct tacho_diagnostics *diagnostics = &watch->profile->diagnostics;

	tacho_diagnostics_fini(diagnostics);
	tacho_diagnostics_copy(diagnostics, &watch->feed.diagnostics, NULL);
	cli_record_drop_routine(&watch->settings->record, diagnostics);
	if (watch->live.lost && !watch->live.ended)
		tacho_warn(diagnostics, TACHO_WARN_LOST_RECORDS, NULL,
			   "use a larger buffer (-m) or a lower frequency (-F)",
			   "samples were lost: a buffer was full, or they came too fast");
	tacho_profile_diagnose(watch->profile);
}

static struct tacho_error *age(struct watch *watch)
{
	TACHO_TRY(tacho_profile_decay(watch->profile, watch->live.zero ? 0 : EIGHTHS_KEPT));
	watch->old_samples = samples_in(watch->profile);
	return NULL;
}

static uint64_t rate(uint64_t samples, uint64_t span_ns)
{
	return (uint64_t)((double)samples * TACHO_NS_PER_S / (double)(span_ns + 1));
}

static void take_stock(struct watch *watch)
{
	const uint64_t now_ns = tacho_clock_ns();
	const uint64_t fresh = samples_in(watch->profile) - watch->old_samples;

	watch->arrived += fresh;
	/* The last interval is a stub, with all that was on its way in it: give the whole run's
	 * rate. */
	watch->live.samples_a_second = watch->live.ended
					       ? rate(watch->arrived, now_ns - watch->started_ns)
					       : rate(fresh, now_ns - watch->refreshed_ns);
	watch->live.lost = tacho_stream_lost(watch->stream);
	watch->refreshed_ns = now_ns;
	review(watch);
}

static void add_heading(struct watch *watch, const struct tacho_report *report,
			const struct tacho_report_table *table, struct tacho_text *out)
{
	tacho_text_add(out, "# ");
	tacho_text_name(out, tacho_text_string(&watch->title));
	tacho_text_add(out, ": ");
	if (table) {
		tacho_table_title(report, table, out);
		tacho_text_add(out, ", ");
		cli_add_counted(out, table->members.items->total.count, "sample", "samples");
		tacho_text_add(out, " in view; ");
	}
	cli_add_counted(out, watch->live.samples_a_second, "sample/s, ", "samples/s, ");
	cli_add_counted(out, watch->live.lost, "lost\n#\n", "lost\n#\n");
}

/* Call graphs make rows of any length, so what does not fit the terminal is cut off. */
static void keep_lines(struct tacho_text *text, unsigned lines)
{
	for (size_t i = 0; i < text->length; i++)
		if (text->bytes[i] == '\n' && !--lines)
			text->length = i + 1;
}

static struct tacho_error *print(struct watch *watch)
{
	const unsigned height = cli_terminal_height(STDOUT_FILENO);
	const bool in_place = tui_is_possible() && height > LINES_AROUND_ROWS;
	struct tacho_text_opts opts = { .colour = cli_has_colour(STDOUT_FILENO),
					.width = cli_terminal_width(STDOUT_FILENO),
					.most_rows = watch->settings->entries };
	TACHO_SCOPED(tacho_report) report = NULL;
	TACHO_LOCAL(tacho_text) out = { 0 };

	TACHO_TRY(tacho_report_new(watch->layout, watch->profile, NULL, &report));
	if (!opts.most_rows && in_place && report->tables.count)
		opts.most_rows = TACHO_MAX(height / report->tables.count, LINES_AROUND_ROWS + 1) -
				 LINES_AROUND_ROWS;
	opts.most_rows = opts.most_rows ? opts.most_rows : USUAL_ENTRIES;
	tacho_text_add(&out, in_place ? "\033[H\033[J" : watch->printed ? "\n" : "");
	if (!report->tables.count)
		add_heading(watch, report, NULL, &out);
	tacho_vec_each(table, &report->tables) {
		tacho_text_add(&out, table == report->tables.items ? "" : "\n");
		add_heading(watch, report, table, &out);
		TACHO_TRY(tacho_table_text(report, table, &opts, &out));
	}
	if (in_place && !watch->settings->entries)
		keep_lines(&out, height - 1);
	watch->printed = true;
	return cli_flush(&out);
}

/* The browser's profile must stay as it is between refreshes, so that one ages late. */
static struct tacho_error *refresh(struct watch *watch)
{
	if (watch->live.frozen) {
		TACHO_TRY(tacho_profile_skip(watch->profile));
		watch->refreshed_ns = tacho_clock_ns();
	} else {
		TACHO_TRY(watch->browser ? age(watch) : NULL);
		TACHO_TRY(tacho_profile_catch_up(watch->profile));
		take_stock(watch);
		TACHO_TRY(watch->browser ? tui_browser_reload(watch->browser) : print(watch));
		TACHO_TRY(watch->browser ? NULL : age(watch));
	}
	watch->due_ns = tacho_clock_ns() + watch->settings->delay_ns;
	tacho_machines_forget_retired(watch->stream->machines);
	return NULL;
}

static struct tacho_error *serve(struct watch *watch, int most_ms)
{
	int signal;

	if (tacho_clock_ns() >= watch->due_ns)
		TACHO_TRY(refresh(watch));
	if (!watch->browser)
		return NULL;
	TACHO_TRY(tui_browser_serve(watch->browser, watch->feed.fd, most_ms));
	return tui_browser_has_ended(watch->browser, &signal)
		       ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "the browser was closed")
		       : NULL;
}

static struct tacho_error *after_batch(void *context, struct tacho_stream *stream)
{
	(void)stream;
	return serve(context, 0);
}

static struct tacho_error *wait_for_records(void *context, struct tacho_stream *stream)
{
	struct watch *watch = context;
	struct pollfd records = { watch->feed.fd, POLLIN, 0 };
	int wait_ms;

	(void)stream;
	do {
		const uint64_t now_ns = tacho_clock_ns();
		const uint64_t left_ns = watch->due_ns - TACHO_MIN(now_ns, watch->due_ns);

		wait_ms = left_ns ? (int)(TACHO_MIN(left_ns, TACHO_NS_PER_S) / TACHO_NS_PER_MS) + 1
				  : 0;
		TACHO_TRY(serve(watch, wait_ms));
	} while (poll(&records, 1, watch->browser ? 0 : wait_ms) <= 0);
	return NULL;
}

static struct tacho_error *follow_stream(struct watch *watch)
{
	struct top_settings *settings = watch->settings;
	const struct tacho_stream_opts opts = cli_input_stream_opts(&settings->names);
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(tacho_stream_open_fd(watch->feed.fd, "the live stream", &opts, &stream));
	TACHO_TRY(tacho_layout_new(&settings->layout, &stream->recording, &watch->layout));
	TACHO_TRY(tacho_profile_new(&watch->layout->opts.profile, &watch->profile));
	if (settings->tui)
		TACHO_TRY(tui_browser_open(
			&(struct tui_browser_opts){
				tacho_text_string(&watch->title), &settings->layout, watch->layout,
				watch->profile, &settings->sources, &watch->live },
			&watch->browser));
	watch->stream = stream;
	stream->after_batch = after_batch;
	stream->before_wait = wait_for_records;
	stream->after_batch_context = watch;
	watch->due_ns = watch->refreshed_ns +
			(settings->tui ? TACHO_MIN(settings->delay_ns, FIRST_REFRESH_NS)
				       : settings->delay_ns);
	return tacho_profile_read(watch->profile, TACHO_STEAL(stream));
}

/* When the target has gone, the browser stays, so that its last moments can be looked into. */
static struct tacho_error *show_the_end(struct watch *watch)
{
	const bool has_news = samples_in(watch->profile) > watch->old_samples;
	int signal;

	watch->live.ended = true;
	take_stock(watch);
	if (!watch->browser)
		return has_news || !watch->printed ? print(watch) : NULL;
	if (watch->settings->record.recorder.duration_ns)
		return NULL;
	TACHO_TRY(tui_browser_reload(watch->browser));
	while (!tui_browser_has_ended(watch->browser, &signal))
		TACHO_TRY(tui_browser_serve(watch->browser, -1, -1));
	return NULL;
}

struct tacho_error *top_watch(struct top_settings *settings, int *out_signal)
{
	TACHO_LOCAL(watch)
	watch = { .settings = settings, .feed = TOP_FEED, .live.zero = settings->zero };

	cli_record_name_target(&settings->record, &watch.title);
	if (!settings->tui)
		TACHO_TRY(tacho_signals_open(&settings->record.recorder.signal_fd));
	TACHO_TRY(top_feed_start(&watch.feed, &settings->record.recorder));
	watch.started_ns = watch.refreshed_ns = tacho_clock_ns();

	TACHO_SCOPED(tacho_error) err = follow_stream(&watch);
	/* If the recorder failed, the stream's error is only an echo of that. */
	TACHO_TRY(top_feed_stop(&watch.feed));
	if (err && tacho_error_code(err) != TACHO_ERR_STOPPED)
		return TACHO_STEAL(err);
	if (!err)
		TACHO_TRY(show_the_end(&watch));
	*out_signal = watch.feed.outcome.signal;
	if (watch.browser)
		tui_browser_has_ended(watch.browser, out_signal);
	else
		cli_show_diagnostics(&watch.profile->diagnostics);
	return NULL;
}
