/* tacho diff */
#include <strings.h>

#include "base/file.h"
#include "commands.h"
#include "compare/gate.h"
#include "compare/markdown.h"
#include "compare/recordings.h"
#include "export/export.h"
#include "filter_options.h"
#include "profile/time_ranges.h"
#include "profile_options.h"
#include "report/diff/diff.h"
#include "report/diff/pairing.h"
#include "report_options.h"

struct diff_settings {
	struct cli_input input;
	struct tacho_difference_opts difference;
	struct cli_table_style style;
	struct cli_gate_settings gate;
	const char *flame_graph, *page;
	struct tacho_export_opts export;
	enum tacho_choice change;
	bool pair, stdio, has_comparison;
};

/* What a run holds, in the order in which it must be freed. */
struct diff_command {
	const struct diff_settings *settings;
	struct cli_changes changes; /* for --fail-above and --markdown */
	struct tacho_pairings pairings;
	struct tacho_difference *difference;
	struct tacho_profile *profile;
};

static void diff_command_fini(struct diff_command *comparison)
{
	cli_changes_fini(&comparison->changes);
	tacho_vec_fini(&comparison->pairings);
	tacho_difference_free(comparison->difference);
	tacho_profile_free(comparison->profile);
}

static struct tacho_error *parse_weights(const char *text, uint64_t out[2])
{
	TACHO_AUTOFREE char *first = strdup(text);
	char *second = first;

	if (!first)
		return tacho_error_no_memory();
	strsep(&second, ",");
	if (!second)
		return tacho_error_new(TACHO_ERR_INVALID, "write it like wdiff:1,2",
				       "wdiff needs two weights");
	TACHO_TRY(cli_parse_u64(first, UINT32_MAX, &out[0]));
	return cli_parse_u64(second, UINT32_MAX, &out[1]);
}

static struct tacho_error *set_comparison(void *member, const char *value)
{
	static const char *const names[] = {
		[TACHO_DELTA_ABS] = "delta-abs", [TACHO_DELTA] = "delta",   [TACHO_RATIO] = "ratio",
		[TACHO_WDIFF] = "wdiff",	 [TACHO_CHANGE] = "change",
	};
	struct diff_settings *settings = member;
	struct tacho_difference_opts *opts = &settings->difference;
	const size_t length = strcspn(value, ":");

	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		if (length != strlen(names[i]) || strncasecmp(value, names[i], length) != 0 ||
		    (value[length] && i != TACHO_WDIFF))
			continue;
		settings->has_comparison = true;
		opts->comparison = (enum tacho_diff_compute)i;
		return i == TACHO_WDIFF
			       ? parse_weights(value + length + !!value[length], opts->weights)
			       : NULL;
	}
	return tacho_error_new(TACHO_ERR_INVALID,
			       "use delta-abs, delta, ratio, wdiff:W1,W2 or change",
			       "cannot compute '%s'", value);
}

/* perf's -o is a number, which no page's name is. */
static struct tacho_error *set_output(void *member, const char *value)
{
	struct diff_settings *settings = member;
	const struct tacho_export_format *format = tacho_export_format_of(value);
	uint64_t order = settings->difference.order;

	if (format == &tacho_export_html)
		settings->page = value;
	else if (format == &tacho_export_svg)
		settings->flame_graph = value;
	else if (value[strspn(value, "+-0123456789")])
		return tacho_error_new(TACHO_ERR_INVALID, "end it with .html or .svg",
				       "the name %s does not say which format to write", value);
	else
		TACHO_TRY(cli_parse_u64(value, UINT_MAX, &order));
	settings->difference.order = (unsigned)order;
	return NULL;
}

#define AT(member) offsetof(struct diff_settings, member)
#define FILTER(member) AT(difference.layout.profile.filter.member)

static const struct cli_option comparison_options[] = {
	{ 'c', "compute", CLI_CALL, 0, "HOW",
	  "delta-abs (default) or delta of the shares; ratio, wdiff:W1,W2 or change of the amounts",
	  .call = set_comparison },
	{ 0, "order", CLI_UNSIGNED, AT(difference.order), "N",
	  .help = "sort by the comparison with file N (default: 1); 0 sorts by the baseline" },
	{ 'b', "baseline-only", CLI_FLAG, AT(difference.baseline_only),
	  .help = "only rows that the baseline and another file both have" },
	{ 'p', "period", CLI_FLAG, AT(difference.show_periods), .help = "add each file's amounts" },
	{ 'F', "formula", CLI_FLAG, AT(difference.show_formula), .help = "add the calculation" },
	{ 0, "change", CLI_CALL, AT(change),
	  .help = "add the change in amount, and mark noise (default, except with -t)",
	  .call = cli_choose_yes },
	{ 0, "no-change", CLI_CALL, AT(change), .help = "show only perf's columns",
	  .call = cli_choose_no },
	{ 0, "pair", CLI_FLAG, AT(pair),
	  .help = "match a renamed main program, and versions of a library (default; --no-pair "
		  "does not)" },
	{ 'o', "output", CLI_CALL, 0, "FILE",
	  "also write the page (.html) or flame graph (.svg) of two files; -o N is --order N",
	  .call = set_output },
	{ 0, "source-dir", CLI_CALL, AT(export.sources), "[OLD=]DIR",
	  "for the page, look for sources under DIR, or put DIR for OLD in their paths",
	  .call = cli_add_source_directory },
	{ 0, "no-source", CLI_FLAG, AT(export.no_source),
	  .help = "leave the text of source files out of the page" },
	{ 0, "flame-graph", CLI_STRING, AT(flame_graph), "FILE",
	  .help = "also write a differential flame graph of two files, as SVG" },
	{ 'f', "force", CLI_FLAG, AT(input.force),
	  .help = "trust files that belong to another user" },
	{ 0, "stdio", CLI_FLAG, AT(stdio), .help = "print text, as is the default" },
	{ 0 },
};

/* perf diff gives -c and -C other meanings than perf report does. */
static const struct cli_option filter_options[] = {
	{ 'C', "comms", CLI_STRING, FILTER(comms), "NAME,...", .help = "only these threads" },
	{ 'd', "dsos", CLI_STRING, FILTER(dsos), "NAME,...", .help = "only these images" },
	{ 'S', "symbols", CLI_STRING, FILTER(symbols), "NAME,...", .help = "only these symbols" },
	{ 0, "pid", CLI_STRING, FILTER(pids), "PID,...", .help = "only these processes" },
	{ 0, "tid", CLI_STRING, FILTER(tids), "TID,...", .help = "only these thread ids" },
	{ 0, "cpu", CLI_STRING, FILTER(cpus), "LIST", .help = "only these CPUs" },
	{ 0, "time", CLI_STRING, FILTER(time), "RANGES[:RANGES]",
	  .help = "only these times, as in report; colons give each file its own" },
	CLI_SLOWEST_OPTION(FILTER(selection)),
	{ 0 },
};

/* When the picture's name is forgotten, the first input takes its place. That may be any text. */
static bool holds_no_picture(const char *path)
{
	struct stat status;
	char start[2];

	return tacho_export_format_of(path) != &tacho_export_svg && stat(path, &status) == 0 &&
	       S_ISREG(status.st_mode) && status.st_size &&
	       tacho_file_line(start, sizeof(start), "%s", path) && start[0] != '<';
}

static struct tacho_error *settle_time(struct tacho_difference_opts *opts)
{
	struct tacho_filter_spec *filter = &opts->layout.profile.filter;
	unsigned parts = 1;

	if (!filter->time || tacho_time_ranges_use_clock(filter->time))
		return NULL;
	for (const char *at = filter->time; *at; at++)
		parts += *at == ':';
	if (parts > 1 && parts != opts->inputs)
		return tacho_error_new(TACHO_ERR_INVALID, "give one for each file, or one for all",
				       "--time has %u parts, for %u files", parts, opts->inputs);
	if (parts > 1)
		filter->time_of_each = TACHO_STEAL(filter->time);
	return NULL;
}

static struct tacho_error *settle_gate(struct diff_settings *settings)
{
	struct tacho_difference_opts *opts = &settings->difference;
	const struct cli_table_style *style = &settings->style;

	if ((settings->gate.gate.is_set || settings->gate.markdown) && opts->inputs > 2)
		return tacho_error_new(TACHO_ERR_INVALID, "compare each with the baseline in turn",
				       "--fail-above and --markdown compare two files");
	if (!settings->gate.markdown)
		return NULL;
	if (style->json || style->csv || style->separator || settings->has_comparison ||
	    opts->show_periods || opts->show_formula || !opts->show_change ||
	    (settings->flame_graph && strcmp(settings->flame_graph, "-") == 0))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"leave out --json, --csv, -t, -c, -p, -F, --no-change and --flame-graph -",
			"--markdown has its own columns, and takes standard output");
	opts->by_change = true;
	return NULL;
}

static struct tacho_error *settle(struct diff_settings *settings,
				  const struct cli_operands *operands)
{
	static const char *const usual[] = { "perf.data.old", "perf.data" };
	struct tacho_difference_opts *opts = &settings->difference;
	const size_t given = (size_t)operands->count;

	if (!tacho_vec_append(&settings->input.files.paths, operands->words, given) ||
	    (given < 2 &&
	     !tacho_vec_append(&settings->input.files.paths, usual + given, 2 - given)))
		return tacho_error_no_memory();
	opts->inputs = (unsigned)settings->input.files.paths.count;
	opts->separated = settings->style.separator;
	opts->show_change = settings->change ? settings->change == TACHO_YES : !opts->separated;
	/* Programs that read a pipe get perf's order. */
	opts->by_change = !settings->has_comparison && isatty(STDOUT_FILENO) && !opts->separated &&
			  !settings->style.json && !settings->style.csv;
	opts->show_periods |= settings->style.json || settings->style.csv;
	if (opts->inputs > TACHO_MAX_COMPARED)
		return tacho_error_new(TACHO_ERR_LIMIT, "compare them in several runs",
				       "at most %d files can be compared", TACHO_MAX_COMPARED);
	if (opts->order >= opts->inputs)
		return tacho_error_new(TACHO_ERR_INVALID, "the baseline is file 0",
				       "--order %u: there are only %u files", opts->order,
				       opts->inputs);
	if ((settings->flame_graph || settings->page) && opts->inputs > 2)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "a %s compares two files",
				       settings->page ? "page" : "flame graph");
	if (!settings->page &&
	    (settings->export.no_source || settings->export.sources.directories.count))
		return tacho_error_new(TACHO_ERR_INVALID, "add -o FILE.html",
				       "--source-dir and --no-source are for the page");
	if (settings->flame_graph && holds_no_picture(settings->flame_graph))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"name the picture first: --flame-graph diff.svg BEFORE AFTER",
			"will not overwrite %s: it is not an SVG file", settings->flame_graph);
	TACHO_TRY(settle_gate(settings));
	return settle_time(opts);
}

static struct tacho_error *make_profile(void *context, const struct tacho_recording *recording,
					struct tacho_profile **out)
{
	struct diff_command *comparison = context;
	const struct diff_settings *settings = comparison->settings;

	TACHO_TRY(tacho_difference_new(&settings->difference, recording, &comparison->difference));

	struct tacho_profile_opts opts = comparison->difference->layout->opts.profile;

	if (settings->page)
		opts.needs |= TACHO_NEED_LINES;
	/* Which kind of core ran a thread is no change in the program. */
	opts.merge_hybrid = true;
	if (settings->flame_graph || settings->page) {
		opts.needs |= TACHO_FLAME_NEEDS & ~(unsigned)TACHO_NEED_NO_OFFSETS;
		opts.needs |=
			settings->difference.layout.inlines == TACHO_NO ? 0 : TACHO_NEED_INLINE;
	}
	return tacho_profile_new(&opts, out);
}

static void add_input_name(const struct diff_command *comparison, size_t input,
			   struct tacho_text *out)
{
	tacho_text_name(out, comparison->profile->inputs.items[input].name);
}

static void add_preamble(const struct diff_command *comparison,
			 const struct tacho_report_table *table, struct tacho_text *out)
{
	const unsigned inputs = comparison->difference->opts.inputs;

	tacho_text_add(out, "# Event '");
	tacho_table_title(comparison->difference->report, table, out);
	tacho_text_add(out, "'\n");
	for (unsigned input = 1; input < inputs; input++) {
		tacho_text_printf(out, inputs > 2 ? "# Total/%u: " : "# Total: ", input);
		tacho_difference_total(comparison->difference, table, input, out);
		tacho_text_char(out, '\n');
	}
	tacho_vec_each(pairing, &comparison->pairings) {
		tacho_text_add(out, "# ");
		tacho_text_name(out, pairing->name);
		tacho_text_add(out, " of ");
		add_input_name(comparison, pairing->input, out);
		tacho_text_add(out, " is shown as ");
		tacho_text_name(out, pairing->baseline_name);
		tacho_text_char(out, '\n');
	}
	for (unsigned input = 0; inputs > 2 && input < inputs; input++) {
		tacho_text_printf(out, "%s#  [%u] ", input ? "" : "#\n# Data files:\n", input);
		add_input_name(comparison, input, out);
		tacho_text_add(out, input ? "\n" : " (Baseline)\n");
	}
	if (comparison->difference->opts.show_change)
		tacho_text_add(out, "# ~ marks a change that is within noise.\n");
	tacho_text_add(out, "#\n");
}

static struct tacho_error *print(const struct diff_command *comparison,
				 const struct tacho_text_opts *opts, struct tacho_text *out)
{
	const struct tacho_report *report = comparison->difference->report;

	if (comparison->settings->gate.markdown) {
		cli_changes_markdown(&comparison->changes, out);
		return NULL;
	}
	if (comparison->settings->style.json)
		return tacho_report_json(report, opts, out);
	if (comparison->settings->style.csv)
		return tacho_report_csv(report, opts, out);
	tacho_vec_each(table, &report->tables) {
		tacho_text_add(out, table == report->tables.items ? "" : "\n");
		if (!opts->no_header)
			add_preamble(comparison, table, out);
		TACHO_TRY(tacho_table_text(report, table, opts, out));
	}
	return NULL;
}

static struct tacho_error *show(struct diff_command *comparison, const struct tacho_text_opts *opts)
{
	const struct diff_settings *settings = comparison->settings;
	struct tacho_profile *profile = comparison->profile;
	TACHO_LOCAL(tacho_text) out = { 0 };

	if (settings->pair)
		TACHO_TRY(tacho_profile_pair_inputs(profile, &comparison->pairings));
	TACHO_TRY(tacho_difference_compute(comparison->difference, profile));
	if (settings->gate.gate.is_set)
		TACHO_TRY(tacho_check_totals(profile));
	if (settings->gate.gate.is_set || settings->gate.markdown)
		TACHO_TRY(
			cli_changes_take_difference(&comparison->changes, comparison->difference));
	if (settings->page)
		TACHO_TRY(tacho_export_diff_page(comparison->difference, &settings->export,
						 settings->page));
	if (settings->flame_graph)
		TACHO_TRY(tacho_export_diff(profile, settings->flame_graph));
	if (settings->flame_graph && strcmp(settings->flame_graph, "-") == 0)
		return NULL;
	TACHO_TRY(print(comparison, opts, &out));
	return cli_flush(&out);
}

static struct tacho_error *compare(struct diff_settings *settings,
				   const struct tacho_text_opts *opts, int *out_status)
{
	TACHO_LOCAL(diff_command)
	comparison = { .settings = settings, .changes.gate = settings->gate.gate };
	const struct cli_profile_maker maker = {
		make_profile, &comparison, tacho_layout_reads_twice(&settings->difference.layout)
	};

	settings->input.json_warnings = settings->style.json;
	TACHO_TRY(cli_profile_make(&settings->input, &maker, &comparison.profile));

	struct tacho_error *err = show(&comparison, opts);

	if (err || !settings->style.quiet)
		cli_show_diagnostics_as(&comparison.profile->diagnostics, settings->style.json);
	TACHO_TRY(err);
	*out_status = cli_gate_status(&comparison.changes);
	if (*out_status || !settings->style.quiet)
		cli_gate_show(&comparison.changes, settings->style.json);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct diff_settings settings = { .difference = { .order = 1 }, .pair = true };
	struct cli_operands operands;
	struct tacho_text_opts opts;

	cli_parse(&cli_command_diff, argc, argv, &settings, &operands);

	struct tacho_error *err = settle(&settings, &operands);

	if (!err)
		err = cli_text_opts(&settings.style, &opts);

	int status = 0;
	if (err)
		status = cli_misuse("diff", err);
	else if (cli_fail(compare(&settings, &opts, &status)))
		status = CLI_EXIT_FAILURE;
	cli_input_fini(&settings.input);
	tacho_vec_fini(&settings.export.sources.directories);
	return status;
}

const struct cli_command cli_command_diff = {
	.name = "diff",
	.summary = "show what changed between recordings",
	.usage = "[OPTION...] [BASELINE [FILE...]]",
	.details =
		"The defaults are perf.data.old and perf.data, which two runs of 'tacho record' leave.\n"
		"'tacho report --help' lists the keys for -s; the default is dso,symbol.\n",
	.examples = "  tacho diff before.data after.data\n"
		    "  tacho diff -c change --children\n"
		    "  tacho diff --fail-above 5% --markdown before.data after.data\n"
		    "  tacho diff -s srcline --percent-limit 1\n"
		    "  tacho diff -o diff.html before.data after.data\n"
		    "  tacho diff --flame-graph diff.svg before.data after.data\n",
	.groups = (const struct cli_group[]){ { "Comparison", comparison_options, 0 },
					      { NULL, cli_gate_options, AT(gate) },
					      { "Rows", cli_layout_options, AT(difference.layout) },
					      { "Filters", filter_options, 0 },
					      { "Samples", cli_profile_options,
						AT(difference.layout.profile) },
					      { "Output", cli_style_options, AT(style) },
					      { "Symbols", cli_symbol_options, AT(input) },
					      { 0 } },
	.run = run,
};
