/* tacho annotate */
#include <strings.h>

#include "annotate/browse.h"
#include "annotate/listing.h"
#include "commands.h"
#include "filter_options.h"
#include "report_options.h"
#include "tui/browser.h"

struct annotate_settings {
	struct cli_input input;
	struct tacho_profile_opts profile;
	struct tacho_source_paths source_paths;
	struct tacho_annotation_opts annotation;
	struct cli_listing_style style;
	const char *symbol;
	double percent_limit;
	enum tacho_choice group, colour;
	bool children, source, source_only, quiet, stdio, tui;
};

#define AT(member) offsetof(struct annotate_settings, member)

static void annotate_settings_fini(struct annotate_settings *settings)
{
	cli_input_fini(&settings->input);
	tacho_vec_fini(&settings->source_paths.directories);
	tacho_sources_free(settings->annotation.sources);
}

static struct tacho_error *choose(const char *value, const char *const *choices, size_t count,
				  const char *remedy, size_t *out_index)
{
	for (*out_index = 0; *out_index < count; ++*out_index)
		if (strcasecmp(value, choices[*out_index]) == 0)
			return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, remedy, "unknown value '%s'", value);
}

static struct tacho_error *set_syntax(void *intel, const char *value)
{
	static const char *const syntaxes[] = { "att", "intel" };
	size_t index;

	TACHO_TRY(choose(value, syntaxes, TACHO_COUNT(syntaxes), "give att or intel", &index));
	*(bool *)intel = index;
	return NULL;
}

static struct tacho_error *set_percent_type(void *member, const char *value)
{
	static const char *const types[] = { "local-period", "local-hits", "global-period",
					     "global-hits" };
	struct cli_listing_style *style = member;
	size_t index;

	TACHO_TRY(choose(value, types, TACHO_COUNT(types),
			 "give local-period, local-hits, global-period or global-hits", &index));
	style->global = index / 2;
	style->by_hits = index % 2;
	return NULL;
}

static const struct cli_option choice_options[] = {
	{ 's', "symbol", CLI_STRING, AT(symbol), "SYMBOL", .help = "the function to annotate" },
	{ 0, "percent-limit", CLI_CALL, AT(percent_limit), "PERCENT",
	  "hide functions below this share of their event", .call = cli_set_percent },
	CLI_FOCUS_OPTIONS(AT(profile.stack_filter)),
	{ 0 },
};

static const struct cli_option view_options[] = {
	{ 0, "children", CLI_FLAG, AT(children), .help = "charge each call with its callees" },
	{ 0, "source", CLI_FLAG, AT(source),
	  .help = "interleave source lines with the instructions (default; --no-source)" },
	{ 0, "source-only", CLI_FLAG, AT(source_only),
	  .help = "show only the source; inlined code counts for the line that calls it" },
	{ 'l', "print-line", CLI_FLAG, AT(style.line_numbers),
	  .help = "first list the hottest lines, and give sampled instructions their line" },
	{ 'n', "show-nr-samples", CLI_FLAG, AT(style.samples),
	  .help = "show numbers of samples, not percentages" },
	{ 0, "show-total-period", CLI_FLAG, AT(style.periods),
	  .help = "show sums of periods, not percentages" },
	{ 0, "group", CLI_CALL, AT(group), .help = "show all events side by side",
	  .call = cli_choose_yes },
	{ 0, "no-group", CLI_CALL, AT(group),
	  .help = "list even the events of a recorded group one by one", .call = cli_choose_no },
	{ 0, "percent-type", CLI_CALL, AT(style), "TYPE",
	  "local-period (default), local-hits, global-period or global-hits",
	  .call = set_percent_type },
	{ 'M', "disassembler-style", CLI_CALL, AT(annotation.intel_syntax), "STYLE",
	  "att (default) or intel, for x86", .call = set_syntax },
	{ 0, "asm-raw", CLI_FLAG, AT(style.raw_code), .help = "show each instruction's bytes" },
	{ 'P', "full-paths", CLI_FLAG, AT(style.full_paths), .help = "show full paths" },
	{ 0, "tui", CLI_FLAG, AT(tui),
	  .help = "open the browser at the function's code (default, on a terminal)" },
	{ 0, "stdio", CLI_FLAG, AT(stdio), .help = "print text" },
	{ 0, "stdio2", CLI_FLAG, AT(stdio), .help = "the same as --stdio" },
	{ 0, "stdio-color", CLI_CALL, AT(colour), "WHEN", "always, never or auto (default)",
	  cli_set_colour, CLI_VALUE_NEXT },
	{ 'q', "quiet", CLI_FLAG, AT(quiet), .help = "show no warnings" },
	{ 0 },
};

static const struct cli_option source_options[] = {
	{ 0, "source-dir", CLI_CALL, AT(source_paths), "[OLD=]DIR",
	  "look for sources under DIR, or replace OLD with DIR in their paths; repeatable",
	  .call = cli_add_source_directory },
	{ 0, "prefix", CLI_STRING, AT(source_paths.prefix), "DIR",
	  .help = "prepend DIR to absolute source paths" },
	{ 0, "prefix-strip", CLI_UNSIGNED, AT(source_paths.prefix_strip), "N",
	  .help = "with --prefix, first strip N path components" },
	{ 0 },
};

/* The events that are shown beside one: its group, or all. */
static void find_neighbours(const struct annotate_settings *settings,
			    const struct tacho_profile *profile, uint32_t event,
			    uint32_t *out_first, uint32_t *out_count)
{
	if (settings->group == TACHO_AUTO) {
		*out_first = profile->events.items[event].leader;
		*out_count = TACHO_MAX(profile->events.items[*out_first].members, 1);
	} else {
		*out_first = settings->group == TACHO_YES ? 0 : event;
		*out_count = settings->group == TACHO_YES ? (uint32_t)profile->events.count : 1;
	}
}

static bool is_worth_listing(const struct annotate_settings *settings,
			     const struct tacho_profile *profile,
			     const struct tacho_hot_function *function)
{
	return 100.0 * (double)function->total.period >=
	       settings->percent_limit * (double)profile->events.items[function->event].all.period;
}

/* Leaves the listing without columns if the function came under an earlier event. */
static struct tacho_error *add_columns(const struct annotate_settings *settings,
				       const struct tacho_profile *profile,
				       const struct tacho_hot_functions *hot,
				       const struct tacho_hot_function *function,
				       struct cli_listing *listing)
{
	uint32_t first, count;

	find_neighbours(settings, profile, function->event, &first, &count);
	for (uint32_t event = first; event < first + count; event++) {
		const struct tacho_hot_function *found =
			event == function->event
				? function
				: tacho_hot_functions_find(hot, event, function->module,
							   function->addresses->offset);
		struct cli_listing_column column = { &profile->events.items[event],
						     .function = *function };

		if (found && event < function->event &&
		    is_worth_listing(settings, profile, found)) {
			listing->columns.count = 0;
			return NULL;
		}
		column.function.total = found ? found->total : (struct tacho_total){ 0 };
		column.function.addresses = found ? found->addresses : NULL;
		column.function.address_count = found ? found->address_count : 0;
		if (column.event->all.count && !tacho_vec_push(&listing->columns, column))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *summarise(const struct annotate_settings *settings,
				     const struct cli_listing *listing)
{
	TACHO_LOCAL(tacho_annotation) lines = { 0 };
	struct tacho_annotation_opts opts = settings->annotation;

	opts.view = TACHO_VIEW_LINES;
	TACHO_TRY(tacho_annotate(&listing->columns.items->function, &opts, &lines));
	cli_listing_summary(listing, &lines);
	return NULL;
}

static struct tacho_error *list_function(const struct annotate_settings *settings,
					 struct tacho_diagnostics *diagnostics,
					 struct cli_listing *listing)
{
	tacho_vec_each(column, &listing->columns)
		TACHO_TRY(tacho_annotate(&column->function, &settings->annotation,
					 &column->annotation));
	if (settings->style.line_numbers)
		tacho_warn_error(diagnostics, TACHO_WARN_NOT_ANNOTATED, NULL,
				 summarise(settings, listing));
	cli_listing_print(listing);
	return NULL;
}

static struct tacho_error *list_functions(const struct annotate_settings *settings,
					  struct tacho_profile *profile,
					  const struct tacho_hot_functions *hot)
{
	TACHO_LOCAL(tacho_text) out = { 0 };
	size_t listed = 0;

	tacho_vec_each(function, &hot->list) {
		TACHO_LOCAL(cli_listing) listing = { &settings->style, .out = &out };

		if (is_worth_listing(settings, profile, function))
			TACHO_TRY(add_columns(settings, profile, hot, function, &listing));
		if (!listing.columns.count)
			continue;

		struct tacho_error *err = list_function(settings, &profile->diagnostics, &listing);

		if (err && (hot->list.count == 1 || tacho_error_code(err) == TACHO_ERR_NO_MEMORY))
			return err;
		listed += !err;
		tacho_warn_error(&profile->diagnostics, TACHO_WARN_NOT_ANNOTATED, NULL, err);
		TACHO_TRY(cli_flush_if_full(&out));
	}
	if (!listed)
		return tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho report' lists the sampled functions and their shares",
			"no function with samples can be annotated");
	return cli_flush(&out);
}

static struct tacho_error *annotate(struct annotate_settings *settings,
				    struct tacho_profile *profile)
{
	TACHO_LOCAL(tacho_hot_functions) hot = { 0 };

	settings->annotation.sources =
		tacho_sources_new(&settings->source_paths, &profile->diagnostics);
	if (!settings->annotation.sources)
		return tacho_error_no_memory();
	TACHO_TRY(cli_annotate_find(profile, settings->children, settings->symbol, &hot));
	return list_functions(settings, profile, &hot);
}

/* These mean nothing to the browser. */
static bool wants_text(const struct annotate_settings *settings)
{
	const struct cli_listing_style *style = &settings->style;

	return settings->stdio || settings->quiet || settings->colour ||
	       settings->group == TACHO_YES || style->line_numbers || style->raw_code ||
	       style->full_paths || style->by_hits;
}

static struct tacho_error *browse(struct annotate_settings *settings)
{
	return cli_annotate_browse(&settings->input,
				   (struct cli_annotate_browsing){
					   .layout = { .profile = settings->profile,
						       .percent_limit = settings->percent_limit },
					   .symbol = settings->symbol,
					   .sources = &settings->source_paths,
					   .start = { .annotation = settings->annotation,
						      .children = settings->children,
						      .samples = settings->style.samples,
						      .periods = settings->style.periods,
						      .of_whole = settings->style.global } });
}

static struct tacho_error *settle(struct annotate_settings *settings,
				  const struct cli_operands *operands)
{
	if (operands->count + !!settings->symbol > 1)
		return tacho_error_new(TACHO_ERR_INVALID, "quote a symbol that contains spaces",
				       "give one symbol, or none for all");
	if (settings->source_paths.prefix_strip && !settings->source_paths.prefix)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "--prefix-strip needs --prefix");
	if (settings->source_only && (!settings->source || settings->style.raw_code))
		return tacho_error_new(
			TACHO_ERR_INVALID, NULL,
			"--source-only cannot be combined with --no-source or --asm-raw");
	settings->profile.needs |= settings->children ? TACHO_NEED_STACK : 0;
	if (settings->tui && wants_text(settings))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"omit --tui, or the options for text output such as --stdio, -l and --asm-raw",
			"--tui cannot be combined with options for text output");
	if (operands->count)
		settings->symbol = operands->words[0];
	settings->style.colour =
		settings->colour ? settings->colour == TACHO_YES : cli_has_colour(STDOUT_FILENO);
	settings->annotation.view = settings->source_only ? TACHO_VIEW_SOURCE
				    : settings->source	  ? TACHO_VIEW_MIXED
							  : TACHO_VIEW_CODE;
	return NULL;
}

static int run(int argc, char **argv)
{
	TACHO_SCOPED(tacho_profile) profile = NULL;
	TACHO_LOCAL(annotate_settings)
	settings = { .profile.needs = TACHO_NEED_SYMBOL, .source = true };
	struct cli_operands operands;

	cli_parse(&cli_command_annotate, argc, argv, &settings, &operands);

	struct tacho_error *err = settle(&settings, &operands);

	if (err)
		return cli_misuse("annotate", err);
	if (settings.tui || (!wants_text(&settings) && tui_is_possible()))
		return cli_fail(browse(&settings));
	err = cli_profile_read(&settings.input, &settings.profile, &profile);
	if (err)
		return cli_fail(err);
	err = annotate(&settings, profile);
	tacho_profile_diagnose(profile);
	if (!settings.quiet)
		cli_show_diagnostics(&profile->diagnostics);
	return cli_fail(err);
}

const struct cli_command cli_command_annotate = {
	.name = "annotate",
	.summary = "show a function's samples by instruction or by source line",
	.usage = "[OPTIONS] [SYMBOL]",
	.details =
		"On a terminal it opens the browser at SYMBOL, or at the hottest function. As text and\n"
		"without SYMBOL, every function with samples is shown, the hottest first.\n",
	.examples = "  tacho annotate main\n"
		    "  tacho annotate --children --source-only main\n"
		    "  tacho annotate --stdio --source-only --percent-limit 5\n"
		    "  tacho annotate --source-dir /build/app=$HOME/app parse_line\n",
	.groups = (const struct cli_group[]){ { "Input", cli_input_options, AT(input) },
					      { "Functions", choice_options, 0 },
					      { "Samples", cli_filter_options, AT(profile.filter) },
					      { "View", view_options, 0 },
					      { "Sources", source_options, 0 },
					      { "Symbols", cli_symbol_options, AT(input) },
					      { 0 } },
	.run = run,
};
