/* tacho stat report */
#include "input.h"
#include "stat/session.h"

struct report {
	struct cli_input input;
	struct cli_event_settings tables;
	struct stat_shown shown;
	struct stat_output output;

	struct tacho_stream *stream;
	struct tacho_catalog *catalog;
	struct tacho_counts counts;
	struct tacho_metrics metrics;
	struct tacho_count_config config;
	bool begun, has_intervals;
};

static void report_fini(struct report *report)
{
	tacho_metrics_fini(&report->metrics);
	tacho_counts_fini(&report->counts);
	tacho_catalog_free(report->catalog);
	tacho_stream_close(report->stream);
	stat_output_fini(&report->output);
	stat_shown_fini(&report->shown);
	cli_input_fini(&report->input);
}

static void add_title(const struct tacho_recording *recording, struct tacho_text *out)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_CMDLINE);

	if (recording->pipe_form) {
		tacho_text_add(out, "'pipe'");
		return;
	}
	tacho_text_char(out, '\'');
	for (uint32_t left = tacho_cursor_u32(&cur); left && !cur.overrun; left--) {
		struct tacho_cursor word = tacho_cursor_slice(&cur, tacho_cursor_u32(&cur));

		tacho_text_printf(out, "%s%s", tacho_cursor_string(&word), left > 1 ? " " : "");
	}
	tacho_text_char(out, '\'');
}

static struct tacho_error *print(struct report *report, enum stat_span span)
{
	TACHO_LOCAL(tacho_aggregate)
	aggregate = { .counts = &report->counts,
		      .by = report->shown.by_given ? report->shown.by : report->config.by,
		      .unscaled = report->shown.no_scale || report->config.unscaled };
	const struct stat_view view = { &report->output, &aggregate, &report->metrics,
					.span = span };
	TACHO_LOCAL(tacho_text) title = { 0 };

	cli_input_done(&report->input);
	TACHO_TRY(tacho_aggregate_add(&aggregate, span == STAT_INTERVAL,
				      &report->output.diagnostics));
	if (span != STAT_INTERVAL)
		add_title(&report->stream->recording, &title);
	TACHO_TRY(span == STAT_INTERVAL ? stat_print_rows(&view)
					: stat_print_whole(&view, tacho_text_string(&title), NULL));
	return stat_output_flush(&report->output);
}

static struct tacho_error *take_round(void *context, struct tacho_count_config config, bool final)
{
	struct report *report = context;

	if (!report->begun) {
		report->metrics.whole_cpus =
			report->counts.threads.count && report->counts.threads.items[0].tid < 0;
		TACHO_TRY(tacho_metrics_add(&report->metrics,
					    tacho_text_string(&report->shown.metric_names), 0));
		TACHO_TRY(stat_output_open(&report->output));
	}
	report->begun = true;
	report->config = config;
	if (final && report->has_intervals)
		return NULL;
	report->has_intervals = !final;
	return print(report, final ? STAT_WHOLE : STAT_INTERVAL);
}

static struct tacho_error *replay(struct report *report)
{
	TACHO_TRY(cli_event_catalog(&report->tables, &report->catalog));
	report->metrics.inputs = (struct tacho_inputs){ .counts = &report->counts,
							.catalog = report->catalog,
							.diagnostics = &report->output.diagnostics,
							.replay = true };
	TACHO_TRY(stat_shown_define(&report->shown, &report->metrics));
	TACHO_TRY(cli_input_open_one(&report->input, &report->stream));
	TACHO_TRY(tacho_counts_replay(&report->counts, report->stream, take_round, report));
	if (report->has_intervals && report->shown.summary)
		TACHO_TRY(print(report, STAT_SUMMARY));

	tacho_diagnostics_copy(&report->output.diagnostics, &report->stream->diagnostics, NULL);
	return stat_output_flush(&report->output);
}

static const struct cli_command command = {
	.name = "stat report",
	.summary = "show the counts that 'stat record' stored",
	.usage = "[OPTIONS]",
	.examples = "  tacho stat report\n"
		    "  tacho stat report -i counts.data --per-socket -x,\n"
		    "  tacho stat report --metric 'faults_per_ms=page-faults/task-clock'\n",
	.groups =
		(const struct cli_group[]){
			{ "Input", cli_input_options, offsetof(struct report, input) },
			{ NULL, cli_event_options, offsetof(struct report, tables) },
			{ "What to show", stat_shown_options, offsetof(struct report, shown) },
			{ "Output", stat_output_options, offsetof(struct report, output) },
			{ 0 },
		},
	.run = stat_report,
};

int stat_report(int argc, char **argv)
{
	TACHO_LOCAL(report) report = { .output = STAT_OUTPUT_DEFAULTS };

	cli_parse(&command, argc, argv, &report, NULL);

	struct tacho_error *err = stat_output_check(&report.output);
	return err ? cli_misuse(command.name, err) : cli_fail(replay(&report));
}
