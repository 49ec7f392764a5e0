/* tacho report */
#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "commands.h"
#include "filter_options.h"
#include "inspect/inspect.h"
#include "report_calls.h"
#include "report_options.h"
#include "report_threads.h"
#include "tui/browser.h"

struct report_settings {
	struct cli_input input;
	struct tacho_layout_opts layout;
	struct cli_table_style style;
	struct cli_inspection inspection;
	struct tacho_source_paths sources;
	bool stdio, tui, calls;
};

static struct tacho_error *set_quantum(void *member, const char *value)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "", 1 },
		      { "ns", 1 },
		      { "us", 1000 },
		      { "ms", TACHO_NS_PER_MS },
		      { "s", TACHO_NS_PER_S } };
	char *unit;
	const double amount = strtod(value, &unit);

	for (size_t i = 0; i < TACHO_COUNT(units); i++) {
		const double ns = amount * (double)units[i].ns;

		if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && ns >= 1 &&
		    ns < 1e18) {
			*(uint64_t *)member = (uint64_t)(ns + 0.5);
			return NULL;
		}
	}
	return tacho_error_new(TACHO_ERR_INVALID,
			       "give a time such as 10ms; the units are s, ms, us and ns",
			       "invalid time quantum '%s'", value);
}

static struct tacho_error *set_socket(void *member, const char *value)
{
	struct tacho_layout_opts *opts = member;
	uint64_t socket;

	TACHO_TRY(cli_parse_u64(value, INT32_MAX, &socket));
	opts->has_socket = true;
	opts->socket = (unsigned)socket;
	return NULL;
}

static struct tacho_error *invert(void *member, const char *value)
{
	(void)value;
	return tacho_graph_parse("caller", member);
}

static struct tacho_error *drop_graph(void *member, const char *value)
{
	(void)value;
	return tacho_graph_parse("none", member);
}

#define AT(member) offsetof(struct tacho_layout_opts, member)

static const struct cli_option column_options[] = {
	{ 'F', "fields", CLI_STRING, AT(fields), "COLUMN,...",
	  .help = "the columns to show, which also order the rows; a leading + adds" },
	{ 'n', "show-nr-samples", CLI_FLAG, AT(show_count), .help = "add the number of samples" },
	{ 0, "show-total-period", CLI_FLAG, AT(show_period), .help = "add the total period" },
	{ 0, "show-cpu-utilization", CLI_FLAG, AT(show_modes),
	  .help = "add the shares in the kernel and in user space" },
	{ 0, "showcpuutilization", CLI_FLAG, AT(show_modes), .help = "its older name" },
	{ 0, "latency", CLI_FLAG, AT(latency),
	  .help = "sort by the share of elapsed time; record with --latency or --wall" },
	{ 'w', "column-widths", CLI_STRING, AT(widths), "N,...", .help = "widths; 0 is automatic" },
	{ 'H', "hierarchy", CLI_FLAG, AT(hierarchy),
	  .help = "nest the rows, one level for each sort key" },
	{ 0, "group", CLI_CALL, AT(group),
	  .help = "show events side by side (default: as recorded)", .call = cli_choose_yes },
	{ 0, "no-group", CLI_CALL, AT(group), .help = "give each event a table",
	  .call = cli_choose_no },
	{ 0, "group-sort-idx", CLI_UNSIGNED, AT(group_sort_index), "N",
	  .help = "sort by this event of the group, from 0" },
	{ 'b', "branch-stack", CLI_CALL, AT(branches),
	  .help = "count branches, not samples (default, if they were recorded)",
	  .call = cli_choose_yes },
	{ 0, "no-branch-stack", CLI_CALL, AT(branches), .help = "count samples",
	  .call = cli_choose_no },
	{ 0, "mem-mode", CLI_FLAG, AT(memory), .help = "show memory accesses, by their cost" },
	{ 0, "raw-trace", CLI_FLAG, AT(raw_trace),
	  .help = "show tracepoints by their fields, as they are stored" },
	{ 0, "time-quantum", CLI_CALL, AT(profile.time_quantum_ns), "TIME",
	  "the interval of the time sort key (default: 100ms)", .call = set_quantum },
	{ 0, "ns", CLI_FLAG, AT(nanoseconds), .help = "show times to the nanosecond" },
	{ 0 },
};

static const struct cli_option stack_options[] = {
	{ 'g', "call-graph", CLI_CALL, AT(graph), "FORM,PERCENT[,LIMIT],ORDER,KEY,VALUE",
	  "any of: graph, fractal, flat, folded or none; a threshold; caller or callee; function, "
	  "address or srcline; percent, period or count (default: graph,0.5,caller,function,percent)",
	  .call = cli_set_graph, .takes = CLI_VALUE_NEXT },
	{ 0, "no-call-graph", CLI_CALL, AT(graph), .help = "the same as -g none",
	  .call = drop_graph },
	{ 'G', "inverted", CLI_CALL, AT(graph), .help = "the same as -g caller", .call = invert },
	{ 'p', "parent", CLI_STRING, AT(parent), "REGEX",
	  .help = "add a column for the caller that matches" },
	{ 'x', "exclude-other", CLI_FLAG, AT(exclude_other),
	  .help = "hide samples that have no such caller" },
	{ 0 },
};

static const struct cli_option row_filters[] = {
	{ 0, "symbol-filter", CLI_STRING, AT(symbol_part), "TEXT",
	  .help = "only rows whose symbol contains TEXT" },
	{ 0, "parallelism", CLI_STRING, AT(parallelism), "LIST",
	  .help = "only samples taken while this many threads ran, such as 1 or 2-4" },
	{ 0, "socket-filter", CLI_CALL, 0, "N", "only samples on this socket", .call = set_socket },
	{ 0 },
};

static const struct cli_option output_options[] = {
	{ 0, "tui", CLI_FLAG, offsetof(struct report_settings, tui),
	  .help = "open the browser, where ? lists the keys (default, on a terminal)" },
	{ 0, "source-dir", CLI_CALL, offsetof(struct report_settings, sources), "[OLD=]DIR",
	  "where the browser looks for source files", .call = cli_add_source_directory },
	{ 0, "stdio", CLI_FLAG, offsetof(struct report_settings, stdio),
	  .help = "print the report" },
	{ 'T', "threads", CLI_FLAG, offsetof(struct report_settings, layout.profile.thread_counts),
	  .help = "also print each thread's counts, from 'record -s'" },
	{ 0, "calls", CLI_FLAG, offsetof(struct report_settings, calls),
	  .help = "print how long the calls of 'record --calls' took, and the slowest" },
	{ 0 },
};

static const struct cli_option task_options[] = {
	{ 0, "tasks", CLI_FLAG, offsetof(struct cli_inspection, tasks),
	  .help = "only show the threads, as a tree of who started whom" },
	{ 0, "mmaps", CLI_FLAG, offsetof(struct cli_inspection, mmaps),
	  .help = "the same, with each one's mappings" },
	{ 0 },
};

static void add_preamble(const struct tacho_report *report, struct tacho_text *out)
{
	const struct tacho_layout *layout = report->layout;
	const struct tacho_filter_spec *filter = &layout->opts.profile.filter;
	const char *const lists[][2] = { { "comm", filter->comms },
					 { "dso", filter->dsos },
					 { "symbol", filter->symbols } };
	uint64_t lost = 0;

	for (unsigned i = 0; i < layout->field_count; i++) {
		for (size_t k = 0; layout->fields[i].hidden && k < TACHO_COUNT(lists); k++) {
			if (strcmp(layout->fields[i].column->name, lists[k][0]) != 0)
				continue;
			tacho_text_printf(out, "# %s: ", lists[k][0]);
			tacho_text_name(out, lists[k][1]);
			tacho_text_char(out, '\n');
		}
	}
	if (filter->selection.count) {
		tacho_text_add(out, "# Only the time");
		tacho_selection_describe(&filter->selection, out);
		tacho_text_char(out, '\n');
	}
	tacho_vec_each(input, &report->profile->inputs)
		lost += input->stream ? tacho_stream_lost(input->stream) : 0;
	tacho_text_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost);
}

static bool wants_header(const struct report_settings *settings)
{
	return settings->inspection.header || settings->inspection.full_header;
}

static struct tacho_error *print(const struct report_settings *settings,
				 const struct tacho_report *report,
				 const struct tacho_text_opts *opts, struct tacho_text *out)
{
	if (settings->style.json)
		return tacho_report_json(report, opts, out);
	if (settings->style.csv)
		return tacho_report_csv(report, opts, out);
	tacho_vec_each(input, &report->profile->inputs)
		if (input->stream && wants_header(settings))
			cli_print_header(input->stream, settings->inspection.full_header, out);
	if (!opts->no_header && !wants_header(settings))
		tacho_text_add(out, "# To display the perf.data header info, please use "
				    "--header/--header-only options.\n#\n");
	if (!opts->no_header)
		add_preamble(report, out);
	tacho_vec_each(table, &report->tables) {
		if (!opts->no_header) {
			tacho_table_summary(report, table, out);
			tacho_text_add(out, "#\n");
		}
		TACHO_TRY(tacho_table_text(report, table, opts, out));
		tacho_text_add(out, "\n\n");
	}
	return report->profile->opts.thread_counts ? cli_report_threads(report->profile, out)
						   : NULL;
}

static struct tacho_error *inspect(struct report_settings *settings)
{
	for (size_t i = 0; i < cli_input_count(&settings->input); i++) {
		TACHO_SCOPED(tacho_stream) stream = NULL;

		TACHO_TRY(cli_input_open(&settings->input, cli_input_path(&settings->input, i),
					 &stream));
		TACHO_TRY(cli_inspect(&settings->inspection, stream));
		if (!settings->style.quiet)
			cli_warn_stream(stream);
	}
	return NULL;
}

/* These mean nothing to the browser. */
static bool wants_text(const struct report_settings *settings)
{
	const struct cli_table_style *style = &settings->style;
	const struct tacho_graph_opts *graph = &settings->layout.graph;

	return settings->stdio || settings->calls || settings->layout.profile.thread_counts ||
	       style->json || style->csv || style->separator || style->quiet || style->colour ||
	       wants_header(settings) || cli_inspection_is_all(&settings->inspection) ||
	       graph->form == TACHO_FLAT || graph->form == TACHO_FOLDED || graph->print_limit;
}

static struct tacho_error *browse(struct report_settings *settings, struct tacho_layout *layout,
				  struct tacho_profile *profile)
{
	TACHO_LOCAL(tacho_text) title = { 0 };

	tacho_vec_each(input, &profile->inputs)
		tacho_text_printf(&title, "%s%s", title.length ? ", " : "", input->name);
	tacho_selection_describe(&profile->opts.filter.selection, &title);
	return tui_browse(&(struct tui_browser_opts){ tacho_text_string(&title), &settings->layout,
						      layout, profile,
						      .sources = &settings->sources });
}

static struct tacho_error *report(struct report_settings *settings, struct tacho_text *out)
{
	const struct tacho_filter_spec *filter = &settings->layout.profile.filter;
	TACHO_SCOPED(tacho_layout) layout = NULL;
	TACHO_SCOPED(tacho_profile) profile = NULL;
	TACHO_SCOPED(tacho_report) rows = NULL;
	struct tacho_text_opts opts;

	if ((settings->style.json || settings->style.csv) &&
	    (wants_header(settings) || cli_inspection_is_all(&settings->inspection)))
		return tacho_error_new(
			TACHO_ERR_INVALID, "run report again without --json or --csv",
			"--header, --stats, --tasks, --mmaps and -D have no JSON or CSV output");
	if (settings->layout.profile.thread_counts &&
	    (settings->style.json || settings->style.csv || settings->calls ||
	     cli_inspection_is_all(&settings->inspection)))
		return tacho_error_new(TACHO_ERR_INVALID, "run 'tacho report -T' by itself",
				       "-T adds only to the text of the usual report");
	if (settings->tui && wants_text(settings))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"omit --tui, or the options for text output such as --stdio, --json and -q",
			"--tui cannot be combined with options for text output");
	if (settings->calls &&
	    (wants_header(settings) || cli_inspection_is_all(&settings->inspection)))
		return tacho_error_new(
			TACHO_ERR_INVALID, "run report once for each",
			"--calls cannot be combined with --header, --stats, --tasks, --mmaps or -D");
	if ((settings->inspection.tasks || settings->inspection.mmaps) &&
	    (tacho_filter_has_lists(filter) || filter->time || filter->cpus))
		return tacho_error_new(TACHO_ERR_INVALID, "leave out the filters",
				       "--tasks and --mmaps list every thread");
	if (cli_inspection_is_all(&settings->inspection))
		return inspect(settings);
	if (settings->calls)
		return cli_report_calls(&settings->input, &settings->layout, &settings->style, out);
	settings->tui |= !wants_text(settings) && tui_is_possible();
	if (settings->tui)
		tui_add_needs(&settings->layout);
	settings->layout.latency_as_recorded = cli_input_count(&settings->input) == 1;
	settings->input.json_warnings = settings->style.json;
	TACHO_TRY(cli_text_opts(&settings->style, &opts));
	TACHO_TRY(cli_report_read(&settings->input, &settings->layout, &layout, &profile));
	TACHO_TRY(tacho_report_new(layout, profile, NULL, &rows));

	struct tacho_error *err = tacho_report_check_filters(rows);
	if (err) {
		cli_show_diagnostics_as(&profile->diagnostics, settings->style.json);
		return err;
	}
	if (settings->tui) {
		tacho_report_free(TACHO_STEAL(rows));
		return browse(settings, layout, profile);
	}
	opts.pool = tacho_profile_pool(profile);
	TACHO_TRY(print(settings, rows, &opts, out));
	TACHO_TRY(cli_flush(out));
	/* Last, where they are seen. */
	if (!settings->style.quiet)
		cli_show_diagnostics_as(&profile->diagnostics, settings->style.json);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct report_settings settings = { 0 };
	struct tacho_text out = { 0 };
	struct cli_operands operands;

	cli_parse(&cli_command_report, argc, argv, &settings, &operands);
	if (operands.count > 1 || (operands.count && access(operands.words[0], F_OK) == 0 &&
				   strstr(operands.words[0], ".data"))) {
		cli_input_fini(&settings.input);
		return cli_misuse("report", tacho_error_new(TACHO_ERR_INVALID,
							    "to read a recording, use -i FILE",
							    "unexpected argument '%s'",
							    operands.words[operands.count - 1]));
	}
	if (operands.count)
		settings.layout.symbol_part = operands.words[0];

	struct tacho_error *err = report(&settings, &out);
	cli_input_fini(&settings.input);
	tacho_vec_fini(&settings.sources.directories);
	return cli_finish(&out, err);
}

#define IN(member) offsetof(struct report_settings, member)

const struct cli_command cli_command_report = {
	.name = "report",
	.summary = "show a recording's samples by function, thread or any other key",
	.usage = "[OPTION...] [PART_OF_SYMBOL]",
	.details =
		"On a terminal it opens the browser; --stdio prints. Several -i are merged into one profile.\n",
	.examples = "  tacho report\n"
		    "  tacho report --stdio\n"
		    "  tacho report -s dso,srcline --no-children -g none\n"
		    "  tacho report --own-code\n"
		    "  tacho report --critical-path\n"
		    "  tacho report --latency -s parallelism,symbol\n"
		    "  tacho report -F sample,symbol --comms postgres --json\n"
		    "  tacho report --calls; tacho report --slowest 1\n"
		    "  tacho report -i web1.data -i web2.data -s host,symbol\n",
	.groups =
		(const struct cli_group[]){
			{ "Input", cli_input_options, IN(input) },
			{ "Rows", cli_layout_options, IN(layout) },
			{ "Columns", column_options, IN(layout) },
			{ "Call graphs", stack_options, IN(layout) },
			{ "Filters", cli_filter_options, IN(layout.profile.filter) },
			{ NULL, row_filters, IN(layout) },
			{ "Samples", cli_profile_options, IN(layout.profile) },
			{ "Output", output_options, 0 },
			{ NULL, cli_style_options, IN(style) },
			{ "The recording itself", cli_inspection_options, IN(inspection) },
			{ NULL, task_options, IN(inspection) },
			{ "Symbols", cli_symbol_options, IN(input) },
			{ 0 } },
	.more_help = cli_help_columns,
	.run = run,
};
