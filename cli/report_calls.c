#include "report_calls.h"

#include <inttypes.h>

#include "analysis/calls.h"
#include "base/clock.h"
#include "base/json.h"
#include "terminal.h"
#include "units.h"

#define DEFAULT_SLOWEST 10
#define BAR_WIDTH 40
#define TIME_WIDTH 9
#define COUNT_WIDTH 11
#define THREAD_WIDTH 16

static const struct {
	const char *name;
	double percent;
} percentiles[] = { { "min", 0 },  { "p50", 50 },     { "p90", 90 },
		    { "p99", 99 }, { "p99.9", 99.9 }, { "max", 100 } };

static const struct {
	const char *key, *text;
} outcomes[TACHO_CALL_OUTCOMES] = {
	[TACHO_CALL_RETURNED] = { "returned", NULL },
	[TACHO_CALL_TAIL_CALL] = { "tail_call", "of them timed only up to a tail call" },
	[TACHO_CALL_NO_RETURN] = { "no_return",
				   "not timed: left by an exception, longjmp or exit" },
	[TACHO_CALL_LOST] = { "lost", "not timed: records were lost" },
	[TACHO_CALL_RUNNING] = { "running", "more still running at the end" },
};

static void add_right(struct tacho_text *out, void (*add)(struct tacho_text *, uint64_t),
		      uint64_t value, int width)
{
	TACHO_LOCAL(tacho_text) cell = { 0 };

	add(&cell, value);
	tacho_text_printf(out, " %*s", width - 1, tacho_text_string(&cell));
	out->failed |= cell.failed;
}

static void add_figures(const struct tacho_histogram *durations, struct tacho_text *out)
{
	tacho_text_printf(out, "\n%*s", TIME_WIDTH, "mean");
	for (size_t i = 0; i < TACHO_COUNT(percentiles); i++)
		tacho_text_printf(out, "%*s", TIME_WIDTH, percentiles[i].name);
	tacho_text_char(out, '\n');
	add_right(out, cli_add_time, durations->total / durations->count, TIME_WIDTH);
	for (size_t i = 0; i < TACHO_COUNT(percentiles); i++)
		add_right(out, cli_add_time,
			  tacho_histogram_percentile(durations, percentiles[i].percent),
			  TIME_WIDTH);
	tacho_text_char(out, '\n');
}

/* Any call at all gets a mark, as the rare ones are what is looked for. */
static void add_histogram(const struct tacho_histogram *durations, struct tacho_text *out)
{
	struct tacho_histogram_bin bins[TACHO_MAX_HISTOGRAM_BINS];
	const size_t count = tacho_histogram_bins(durations, bins);
	uint64_t most = 1;

	for (size_t i = 0; i < count; i++)
		most = TACHO_MAX(most, bins[i].count);
	tacho_text_printf(out, "\n%*s%*s%*s\n", TIME_WIDTH, "from", TIME_WIDTH, "to", COUNT_WIDTH,
			  "calls");
	for (const struct tacho_histogram_bin *bin = bins; bin < bins + count; bin++) {
		add_right(out, cli_add_time, bin->low, TIME_WIDTH);
		add_right(out, cli_add_time, bin->high, TIME_WIDTH);
		add_right(out, cli_add_count, bin->count, COUNT_WIDTH);
		tacho_text_add(out, bin->count ? "  " : "");
		for (uint64_t i = 0; i * most < bin->count * BAR_WIDTH; i++)
			tacho_text_add(out, cli_has_unicode() ? "█" : "#");
		tacho_text_char(out, '\n');
	}
}

static void add_slow_call(const struct tacho_slow_call *slow, bool with_input,
			  struct tacho_text *out)
{
	add_right(out, cli_add_time, tacho_span_length(slow->span), TIME_WIDTH);
	tacho_text_char(out, slow->call.outcome == TACHO_CALL_RETURNED ? ' ' : '+');
	tacho_text_printf(out, " %8" PRIu64 ".%06" PRIu64 " %8" PRId32 "  ",
			  slow->span.start_ns / TACHO_NS_PER_S,
			  slow->span.start_ns % TACHO_NS_PER_S / 1000, slow->tid);

	const size_t start = out->length;
	tacho_text_name(out, slow->thread);
	if (!out->failed)
		tacho_text_repeat(out, ' ',
				  THREAD_WIDTH - (ptrdiff_t)tacho_text_width(out->bytes + start,
									     out->length - start));
	tacho_text_char(out, ' ');
	tacho_text_name(out, slow->caller);
	if (with_input) {
		tacho_text_add(out, "  in ");
		tacho_text_name(out, slow->input);
	}
	tacho_text_char(out, '\n');
}

static void add_text(const struct tacho_function_calls *function, bool with_input,
		     struct tacho_text *out)
{
	tacho_text_name(out, function->name);
	tacho_text_add(out, ": ");
	cli_add_counted(out, function->durations.count, "call", "calls");
	if (function->durations.count) {
		tacho_text_add(out, ", ");
		cli_add_time(out, function->durations.total);
		tacho_text_add(out, " in total");
	}
	tacho_text_char(out, '\n');
	for (size_t i = 0; i < TACHO_CALL_OUTCOMES; i++) {
		if (!outcomes[i].text || !function->outcomes[i])
			continue;
		tacho_text_add(out, "  ");
		cli_add_count(out, function->outcomes[i]);
		tacho_text_printf(out, " %s\n", outcomes[i].text);
	}
	if (function->durations.count) {
		add_figures(&function->durations, out);
		add_histogram(&function->durations, out);
	}
	if (!function->slowest.count)
		return;
	tacho_text_printf(out, "\n%*s  %15s %8s  %-*s caller\n", TIME_WIDTH, "slowest", "start",
			  "tid", THREAD_WIDTH, "thread");
	tacho_vec_each(slow, &function->slowest)
		add_slow_call(slow, with_input, out);
}

static void add_json_durations(const struct tacho_histogram *durations, struct tacho_json *json)
{
	struct tacho_histogram_bin bins[TACHO_MAX_HISTOGRAM_BINS];
	const size_t count = tacho_histogram_bins(durations, bins);

	tacho_json_unsigned(json, "count", durations->count);
	tacho_json_unsigned(json, "total_ns", durations->total);
	tacho_json_open(json, "percentiles_ns", '{');
	for (size_t i = 0; durations->count && i < TACHO_COUNT(percentiles); i++)
		tacho_json_unsigned(json, percentiles[i].name,
				    tacho_histogram_percentile(durations, percentiles[i].percent));
	tacho_json_close(json, "}");
	tacho_json_open(json, "histogram", '[');
	for (size_t i = 0; i < count; i++) {
		tacho_json_open(json, NULL, '{');
		tacho_json_unsigned(json, "from_ns", bins[i].low);
		tacho_json_unsigned(json, "to_ns", bins[i].high);
		tacho_json_unsigned(json, "count", bins[i].count);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

static void add_json(const struct tacho_function_calls *function, struct tacho_text *out)
{
	struct tacho_json json = { .text = out };

	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "function", function->name);
	add_json_durations(&function->durations, &json);
	tacho_json_open(&json, "outcomes", '{');
	for (size_t i = 0; i < TACHO_CALL_OUTCOMES; i++)
		tacho_json_unsigned(&json, outcomes[i].key, function->outcomes[i]);
	tacho_json_close(&json, "}");
	tacho_json_open(&json, "slowest", '[');
	tacho_vec_each(slow, &function->slowest) {
		tacho_json_open(&json, NULL, '{');
		tacho_json_unsigned(&json, "duration_ns", tacho_span_length(slow->span));
		tacho_json_unsigned(&json, "start_ns", slow->span.start_ns);
		tacho_json_signed(&json, "pid", slow->pid);
		tacho_json_signed(&json, "tid", slow->tid);
		tacho_json_string(&json, "thread", slow->thread);
		tacho_json_string(&json, "caller", slow->caller);
		tacho_json_string(&json, "outcome", outcomes[slow->call.outcome].key);
		tacho_json_string(&json, "input", slow->input);
		tacho_json_close(&json, "}");
	}
	tacho_json_close(&json, "]");
	tacho_json_end_line(&json);
}

static bool is_zero(const void *bytes, size_t size)
{
	const unsigned char *at = bytes;

	return !*at && memcmp(at, at + 1, size - 1) == 0;
}

/* Here --slowest says how many to list. The settings began as zeros, padding included. */
static struct tacho_error *take_options(const struct tacho_layout_opts *layout,
					const struct cli_table_style *style,
					struct tacho_calls *calls)
{
	struct tacho_filter_spec filter = layout->profile.filter;
	const struct tacho_selector *selector = filter.selection.selectors;
	struct tacho_layout_opts rest;

	memcpy(&rest, layout, sizeof(rest));
	memset(&rest.profile.filter, 0, sizeof(rest.profile.filter));
	if (filter.selection.count && strcmp(selector->option, TACHO_SLOWEST_OPTION) == 0) {
		calls->slowest_count = selector->argument;
		calls->only = selector->name;
		filter.selection.count--;
	}
	if (!is_zero(&rest, sizeof(rest)) || filter.selection.count || style->csv ||
	    style->separator)
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"to see where the slowest calls spent their time, use --slowest N without --calls",
			"--calls takes only filters, --slowest, --json and -q, not options for rows "
			"of samples");
	return tacho_filter_new(&filter, &calls->filter);
}

static struct tacho_error *read_inputs(struct cli_input *input, struct tacho_calls *calls,
				       struct tacho_diagnostics *diagnostics)
{
	for (size_t i = 0; i < cli_input_count(input); i++) {
		TACHO_SCOPED(tacho_stream) stream = NULL;

		TACHO_TRY(cli_input_open(input, cli_input_path(input, i), &stream));
		TACHO_TRY(tacho_calls_read(calls, stream));
		tacho_diagnostics_copy(diagnostics, &stream->diagnostics,
				       cli_input_count(input) > 1 ? stream->name : NULL);
	}
	cli_input_done(input);
	tacho_calls_diagnose(calls, diagnostics);
	return NULL;
}

struct tacho_error *cli_report_calls(struct cli_input *input,
				     const struct tacho_layout_opts *layout,
				     const struct cli_table_style *style, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_diagnostics) diagnostics = { 0 };
	TACHO_LOCAL(tacho_calls) calls = { .slowest_count = DEFAULT_SLOWEST };

	TACHO_TRY(take_options(layout, style, &calls));

	TACHO_SCOPED(tacho_filter) filter = calls.filter;
	TACHO_TRY(read_inputs(input, &calls, &diagnostics));
	tacho_vec_each(function, &calls.functions) {
		if (!style->json && function != calls.functions.items)
			tacho_text_char(out, '\n');
		if (style->json)
			add_json(function, out);
		else
			add_text(function, cli_input_count(input) > 1, out);
	}
	TACHO_TRY(cli_flush(out));
	if (!style->quiet)
		cli_show_diagnostics_as(&diagnostics, style->json);
	return NULL;
}
