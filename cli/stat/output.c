#include "stat/output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/json.h"
#include "base/output_file.h"
#include "format/input.h"

#define AT(member) offsetof(struct stat_output, member)

const struct cli_option stat_output_options[] = {
	{ 'x', "field-separator", CLI_STRING, AT(separator), "SEP",
	  .help = "print fields with SEP between them" },
	{ 'j', "json-output", CLI_FLAG, AT(json), .help = "print one JSON object a line" },
	{ 'o', "output", CLI_STRING, AT(path), "FILE",
	  .help = "print to FILE, not to standard error" },
	{ 0, "append", CLI_FLAG, AT(append), .help = "add to the end of that file" },
	{ 0, "log-fd", CLI_UNSIGNED, AT(fd), "N", .help = "print to this descriptor" },
	{ 'B', "big-num", CLI_FLAG, AT(big_numbers),
	  .help = "group a table's digits as the locale does (default; --no-big-num)" },
	{ 0, "metric-only", CLI_FLAG, AT(metrics_only),
	  .help = "print the metrics without the counts" },
	{ 0, "interval-clear", CLI_FLAG, AT(clear),
	  .help = "clear the screen before each interval" },
	{ 0, "no-csv-summary", CLI_FLAG, AT(plain_summary),
	  .help = "with -x, do not begin the summary's lines with 'summary'" },
	{ 0, "percore-show-thread", CLI_FLAG, AT(show_threads),
	  .help = "with -A, show the sum of a 'percore' event for each CPU of the core" },
	{ 0, "quiet", CLI_FLAG, AT(quiet), .help = "print no counts and no warnings" },
	{ 0 },
};

struct tacho_error *stat_output_check(struct stat_output *output)
{
	if (output->separator && strcmp(output->separator, "\\t") == 0)
		output->separator = "\t";
	if (output->path && strcmp(output->path, "-") == 0)
		output->path = NULL;
	if (output->separator && !*output->separator)
		return tacho_error_new(TACHO_ERR_INVALID, "write it like -x,",
				       "the separator is empty");
	if (output->separator && output->json)
		return tacho_error_new(TACHO_ERR_INVALID, "give only one of them",
				       "-x and -j are different forms");
	if (output->path && output->fd != STDERR_FILENO)
		return tacho_error_new(TACHO_ERR_INVALID, "give only one of them",
				       "-o and --log-fd both say where to print");
	if (output->markdown && !output->path && output->fd == STDERR_FILENO)
		output->fd = STDOUT_FILENO;
	if (output->path || output->fd == STDERR_FILENO)
		return NULL;

	const int mode = fcntl((int)output->fd, F_GETFL);
	if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "open it in the shell, as in: --log-fd 3 3>counts.txt",
				       "descriptor %u is not open for writing", output->fd);
	return NULL;
}

static struct tacho_error *open_file(struct stat_output *output)
{
	const time_t now = time(NULL);
	char date[32];
	int fd;

	TACHO_TRY(tacho_input_protect(output->path, false));
	TACHO_TRY(tacho_log_open(output->path, output->append, &fd));
	output->fd = (unsigned)fd;
	output->owns_fd = true;
	if (!output->json && !output->markdown)
		tacho_text_printf(&output->text, "# started on %s\n", ctime_r(&now, date));
	return NULL;
}

struct tacho_error *stat_output_open(struct stat_output *output)
{
	if (stat_output_is_table(output))
		output->locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
	return output->path && !output->quiet ? open_file(output) : NULL;
}

void stat_output_fini(struct stat_output *output)
{
	if (output->owns_fd)
		close((int)output->fd);
	if (output->locale)
		freelocale(output->locale);
	tacho_text_fini(&output->text);
	tacho_diagnostics_fini(&output->diagnostics);
}

/* perf's JSON has spaces around its punctuation. */
static struct tacho_json json_writer(struct stat_output *output)
{
	return (struct tacho_json){ &output->text, output->within_line, .spaced = true };
}

bool stat_output_takes_messages(const struct stat_output *output)
{
	return output->fd != STDERR_FILENO || stat_output_is_table(output) || output->verbosity ||
	       isatty(STDERR_FILENO);
}

struct tacho_error *stat_output_flush(struct stat_output *output)
{
	const char *name = output->path ? output->path : "the counts";

	if (output->quiet) {
		output->text.length = 0;
		return NULL;
	}
	TACHO_TRY(tacho_text_flush(&output->text, (int)output->fd, name));
	while (stat_output_takes_messages(output) &&
	       output->diagnostics_shown < output->diagnostics.list.count)
		cli_warn_as(output->diagnostics.list.items[output->diagnostics_shown++],
			    output->json);
	return NULL;
}

void stat_output_name(struct stat_output *output, const char *name)
{
	TACHO_LOCAL(tacho_text) safe = { 0 };

	if (output->json) {
		tacho_text_json(&output->text, name);
		return;
	}
	tacho_text_name(&safe, name);
	output->text.failed |= safe.failed;
	for (const char *at = tacho_text_string(&safe); *at; at++) {
		if (output->separator && tacho_starts_with(at, output->separator))
			tacho_text_printf(&output->text, "\\x%02x", (unsigned char)*at);
		else
			tacho_text_char(&output->text, *at);
	}
}

void stat_output_padded(struct stat_output *output, const char *name, int width)
{
	const size_t start = output->text.length;

	tacho_text_name(&output->text, name);
	if (output->text.length > start)
		width -= (int)tacho_text_width(output->text.bytes + start,
					       output->text.length - start);
	tacho_text_repeat(&output->text, ' ', width);
}

void stat_output_number(struct stat_output *output, double number, int width, int decimals)
{
	const locale_t before = uselocale(output->locale);

	if (output->big_numbers)
		tacho_text_printf(&output->text, "%'*.*f", width, decimals, number);
	else
		tacho_text_printf(&output->text, "%*.*f", width, decimals, number);
	uselocale(before);
}

void stat_output_field(struct stat_output *output, const char *key)
{
	if (output->json) {
		struct tacho_json json = json_writer(output);

		if (!output->within_line)
			tacho_json_open(&json, NULL, '{');
		tacho_json_key(&json, key);
	} else if (output->within_line) {
		tacho_text_add(&output->text, output->separator);
	}
	output->within_line = true;
}

void stat_output_end_line(struct stat_output *output)
{
	if (output->json)
		tacho_text_add(&output->text, output->within_line ? "}" : "{}");
	tacho_text_char(&output->text, '\n');
	output->within_line = false;
}

int stat_decimals(double number)
{
	const int maximum = 12;

	return fabs(number) > 0 && fabs(number) < 0.1
		       ? TACHO_MIN(2 - (int)floor(log10(fabs(number))), maximum)
		       : 2;
}
