#include "report_options.h"

#include <strings.h>

#include "terminal.h"

struct tacho_error *cli_choose_yes(void *member, const char *value)
{
	(void)value;
	*(enum tacho_choice *)member = TACHO_YES;
	return NULL;
}

struct tacho_error *cli_choose_no(void *member, const char *value)
{
	(void)value;
	*(enum tacho_choice *)member = TACHO_NO;
	return NULL;
}

struct tacho_error *cli_set_graph(void *member, const char *value)
{
	return tacho_graph_parse(value ? value : "", member);
}

struct tacho_error *cli_set_percent(void *member, const char *value)
{
	char *end;
	const double percent = strtod(value, &end);

	if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
		return tacho_error_new(TACHO_ERR_INVALID, "give a number from 0 to 100",
				       "'%s' is not a percentage", value);
	*(double *)member = percent;
	return NULL;
}

static struct tacho_error *set_percentage(void *member, const char *value)
{
	*(bool *)member = strcasecmp(value, "relative") == 0;
	if (*(bool *)member || strcasecmp(value, "absolute") == 0)
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "use relative or absolute",
			       "unknown kind of percentage '%s'", value);
}

#define AT(member) offsetof(struct tacho_layout_opts, member)

const struct cli_option cli_layout_options[] = {
	{ 's', "sort", CLI_STRING, AT(sort), "KEY,...",
	  .help = "the sort keys, which group samples into rows; a leading + adds to the default" },
	{ 0, "percent-limit", CLI_CALL, AT(percent_limit), "PERCENT", "hide rows below this share",
	  .call = cli_set_percent },
	{ 0, "percentage", CLI_CALL, AT(relative), "relative|absolute",
	  "shares of the filtered samples, or of all samples (default)", .call = set_percentage },
	{ 0, "children", CLI_CALL, AT(children), .help = "include callees in each function's share",
	  .call = cli_choose_yes },
	{ 0, "no-children", CLI_CALL, AT(children), .help = "show only each row's own share",
	  .call = cli_choose_no },
	{ 0, "inline", CLI_CALL, AT(inlines), .help = "show inlined calls as frames (default)",
	  .call = cli_choose_yes },
	{ 0, "no-inline", CLI_CALL, AT(inlines), .help = "do not show inlined calls",
	  .call = cli_choose_no },
	{ 0, "full-source-path", CLI_FLAG, AT(full_paths),
	  .help = "show source files with their paths" },
	{ 'v', "verbose", CLI_FLAG, AT(verbose),
	  .help = "show images' paths and symbols' addresses" },
	{ 0 },
};

struct tacho_error *cli_set_colour(void *member, const char *value)
{
	static const char *const words[] = {
		[TACHO_AUTO] = "auto", [TACHO_YES] = "always", [TACHO_NO] = "never"
	};

	for (size_t i = 0; i < TACHO_COUNT(words); i++) {
		if (strcasecmp(value ? value : "always", words[i]) == 0) {
			*(enum tacho_choice *)member = (enum tacho_choice)i;
			return NULL;
		}
	}
	return tacho_error_new(TACHO_ERR_INVALID, "use always, never or auto",
			       "unknown colour mode '%s'", value);
}

#define STYLE(member) offsetof(struct cli_table_style, member)

const struct cli_option cli_style_options[] = {
	{ 't', "field-separator", CLI_STRING, STYLE(separator), "TEXT",
	  .help = "separate columns with TEXT; inside a name it becomes a dot" },
	{ 'q', "quiet", CLI_FLAG, STYLE(quiet), .help = "no headers and no warnings" },
	{ 0, "stdio-color", CLI_CALL, STYLE(colour), "always|never|auto", "when to use colour",
	  .call = cli_set_colour, .takes = CLI_VALUE_NEXT },
	{ 0, "json", CLI_FLAG, STYLE(json),
	  .help = "write each row, and each warning on stderr, as a line of JSON" },
	{ 0, "csv", CLI_FLAG, STYLE(csv), .help = "write the rows as CSV" },
	{ 0 },
};

struct tacho_error *cli_text_opts(const struct cli_table_style *style, struct tacho_text_opts *out)
{
	if (style->json + style->csv + (style->separator != NULL) > 1)
		return tacho_error_new(TACHO_ERR_INVALID, "choose one",
				       "--json, --csv and -t cannot be combined");
	if (style->separator && (!*style->separator || *style->separator == '.'))
		return tacho_error_new(TACHO_ERR_INVALID, "use another separator, as in -t ,",
				       "the separator cannot be empty or a dot");
	*out = (struct tacho_text_opts){
		.separator = style->separator,
		.colour =
			style->colour ? style->colour == TACHO_YES : cli_has_colour(STDOUT_FILENO),
		.no_header = style->quiet,
		.width = cli_terminal_width(STDOUT_FILENO),
		.flush = cli_flush,
	};
	return NULL;
}

void cli_help_columns(struct tacho_text *out)
{
	const struct tacho_column *column;

	for (int figures = 0; figures < 2; figures++) {
		tacho_text_add(out, figures ? "\nFigures:\n" : "\nKeys:\n");
		for (size_t i = 0; (column = tacho_column_at(i)); i++)
			if ((column->kind == TACHO_FIGURE) == figures)
				tacho_text_printf(out, "  %-20s %s\n", column->name, column->help);
	}
}

struct laying_out {
	const struct tacho_layout_opts *opts;
	struct tacho_layout **layout;
};

static struct tacho_error *lay_out(void *context, const struct tacho_recording *recording,
				   struct tacho_profile **out)
{
	const struct laying_out *with = context;

	TACHO_TRY(tacho_layout_new(with->opts, recording, with->layout));
	return tacho_profile_new(&(*with->layout)->opts.profile, out);
}

struct tacho_error *cli_report_read(struct cli_input *input, const struct tacho_layout_opts *opts,
				    struct tacho_layout **out_layout,
				    struct tacho_profile **out_profile)
{
	TACHO_SCOPED(tacho_layout) layout = NULL;
	struct laying_out with = { opts, &layout };
	const struct cli_profile_maker maker = { lay_out, &with, tacho_layout_reads_twice(opts) };

	TACHO_TRY(cli_profile_make(input, &maker, out_profile));
	*out_layout = TACHO_STEAL(layout);
	return NULL;
}
