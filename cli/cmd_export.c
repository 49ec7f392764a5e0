/* tacho export */
#include <sys/stat.h>

#include "commands.h"
#include "export/export.h"
#include "filter_options.h"
#include "profile/events.h"
#include "profile_options.h"
#include "record_options.h"

#define AT(member) offsetof(struct export_settings, member)

struct export_settings {
	const struct tacho_export_format *format;
	const char *output;
	uint64_t quantum_ns;
	bool no_inline;
	struct tacho_export_opts export;
	struct tacho_profile_opts profile;
	struct cli_input input;
};

static struct tacho_error *set_format(void *member, const char *name)
{
	return tacho_export_format_named(name, member);
}

static const struct cli_option options[] = {
	{ 0, "format", CLI_CALL, AT(format), "NAME",
	  "one of those below (default: by the extension of -o, else folded)", .call = set_format },
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  .help = "where to write; .gz at the end compresses it (default: standard output)" },
	{ 'e', "event", CLI_STRING, AT(export.event), "NAME",
	  .help = "only this event (default: all, each apart from the others)" },
	{ 0, "no-inline", CLI_FLAG, AT(no_inline),
	  .help = "leave out the frames of inlined calls" },
	{ 0, "title", CLI_STRING, AT(export.title), "TEXT",
	  .help = "svg, html, speedscope, firefox: the title (default: the input's name)" },
	{ 0, "time-quantum", CLI_CALL, AT(quantum_ns), "TIME",
	  "jsonl, otlp, speedscope, firefox: group samples into steps this long, such as 100ms",
	  .call = cli_parse_duration },
	{ 0, "source-dir", CLI_CALL, AT(export.sources), "[OLD=]DIR",
	  "html: look for sources under DIR, or put DIR for OLD in their paths",
	  .call = cli_add_source_directory },
	{ 0, "no-source", CLI_FLAG, AT(export.no_source),
	  .help = "html: leave the text of source files out of the page" },
	{ 0 },
};

static void list_formats(struct tacho_text *out)
{
	tacho_text_add(out, "\nFormats:\n");
	for (const struct tacho_export_format *const *at = tacho_export_formats; *at; at++)
		tacho_text_printf(out, "  %-11s %-17s %s\n", (*at)->name, (*at)->extensions[0],
				  (*at)->summary);
}

static bool is_an_input(const struct cli_input *input, const char *path)
{
	struct stat output, other;

	if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
		return false;
	for (size_t i = 0; i < cli_input_count(input); i++) {
		const char *name = cli_input_path(input, i);

		if (stat(strcmp(name, "-") == 0 ? "/dev/stdin" : name, &other) == 0 &&
		    other.st_dev == output.st_dev && other.st_ino == output.st_ino)
			return true;
	}
	return false;
}

static struct tacho_error *refuse_unused(const struct export_settings *settings)
{
	const struct {
		const char *name;
		bool given;
		enum tacho_export_takes kind;
	} choices[] = {
		{ "title", settings->export.title != NULL, TACHO_TAKES_TITLE },
		{ "time-quantum", settings->quantum_ns != 0, TACHO_TAKES_QUANTUM },
		{ "source-dir", settings->export.sources.directories.count != 0,
		  TACHO_TAKES_SOURCE },
		{ "no-source", settings->export.no_source, TACHO_TAKES_SOURCE },
	};

	for (size_t i = 0; i < TACHO_COUNT(choices); i++)
		if (choices[i].given && !(settings->format->takes & choices[i].kind))
			return tacho_error_new(TACHO_ERR_INVALID, NULL,
					       "the %s format has no use for --%s",
					       settings->format->name, choices[i].name);
	return NULL;
}

static struct tacho_error *settle(struct export_settings *settings)
{
	const bool to_stdout = strcmp(settings->output, "-") == 0;

	if (!settings->format)
		settings->format =
			to_stdout ? &tacho_export_folded : tacho_export_format_of(settings->output);

	const struct tacho_export_format *format = settings->format;
	if (!format)
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"give --format, or end it with .html, .svg, .folded, .pprof, "
			".json, .speedscope.json, .jsonl, .pftrace or .otlp",
			"the name %s does not say which format to write", settings->output);

	TACHO_TRY(refuse_unused(settings));
	if (format->binary && to_stdout && isatty(STDOUT_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID, "name a file with -o, or pipe it",
				       "the %s format is binary, and the output is a terminal",
				       format->name);
	if (!to_stdout && is_an_input(&settings->input, settings->output))
		return tacho_error_new(TACHO_ERR_INVALID, "give -o another name",
				       "%s is an input, and would be lost", settings->output);

	settings->export.gzip = tacho_export_path_is_gzip(settings->output);
	settings->profile.needs = format->needs | (settings->no_inline ? 0 : TACHO_NEED_INLINE);
	settings->profile.stack_filter.no_inline = settings->no_inline;
	if (settings->quantum_ns)
		settings->profile.needs =
			(settings->profile.needs & ~(unsigned)TACHO_NEED_TIMED_SAMPLES) |
			TACHO_NEED_TIME;
	settings->profile.time_quantum_ns =
		settings->quantum_ns ? settings->quantum_ns : format->quantum_ns;
	settings->profile.merge_hybrid |=
		!settings->export.event || !tacho_event_name_has_core_kind(settings->export.event);
	settings->profile.time_steps = format->time_steps;
	return NULL;
}

static size_t sampled_events(const struct tacho_profile *profile)
{
	size_t count = 0;

	tacho_vec_each(event, &profile->events)
		count += event->kept.count != 0;
	return count;
}

static struct tacho_error *export(struct export_settings *settings)
{
	TACHO_SCOPED(tacho_profile) profile = NULL;

	TACHO_TRY(cli_profile_read(&settings->input, &settings->profile, &profile));

	const size_t events = sampled_events(profile);
	if (settings->format == &tacho_export_folded && events > 1 && !settings->export.event)
		tacho_warn(&profile->diagnostics, TACHO_WARN_EVENTS_DIFFER, NULL,
			   "for other programs, choose one with -e",
			   "there are %zu events: each line starts with its event and unit",
			   events);

	struct tacho_error *err =
		events ? tacho_export(settings->format, profile, &settings->export,
				      settings->output)
		       : tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "no sample passes the filters");
	cli_show_diagnostics(&profile->diagnostics);
	return err;
}

static int run(int argc, char **argv)
{
	struct export_settings settings = { .output = "-" };

	cli_parse(&cli_command_export, argc, argv, &settings, NULL);

	struct tacho_error *mistake = settle(&settings), *err = mistake ? NULL : export(&settings);
	cli_input_fini(&settings.input);
	tacho_vec_fini(&settings.export.sources.directories);
	return mistake ? cli_misuse("export", mistake) : cli_fail(err);
}

const struct cli_command cli_command_export = {
	.name = "export",
	.summary = "write a flame graph, a page, or a file for another program",
	.usage = "[--format NAME] [-o FILE] [-i FILE]... [OPTION...]",
	.details = "Each input is a recording or folded text. Several are added together.\n",
	.examples =
		"  tacho export -o profile.html\n"
		"  tacho export -o flame.svg --comms server\n"
		"  tacho export -o cpu.pprof -i a.data -i b.data\n"
		"  tacho export --format folded | grep malloc | tacho export -i - -o malloc.svg\n",
	.groups = (const struct cli_group[]){ { "Output", options, 0 },
					      { "Input", cli_input_options, AT(input) },
					      { "Filters", cli_filter_options, AT(profile.filter) },
					      { "Samples", cli_profile_options, AT(profile) },
					      { "Symbols", cli_symbol_options, AT(input) },
					      { 0 } },
	.more_help = list_formats,
	.run = run,
};
