/* Where `stat` writes, and in which form. */
#ifndef TACHO_CLI_STAT_OUTPUT_H
#define TACHO_CLI_STAT_OUTPUT_H

#include <locale.h>

#include "options.h"
#include "terminal.h"

/** The options, over STAT_OUTPUT_DEFAULTS, and then the state. */
struct stat_output {
	const char *separator, *path;
	unsigned fd, verbosity;
	bool json, append, quiet, big_numbers, metrics_only, clear, plain_summary, show_threads;
	bool markdown; /* so it goes to standard output by default, and has no heading */

	struct tacho_text text;
	struct tacho_diagnostics diagnostics;
	size_t diagnostics_shown;
	unsigned intervals; /* that have been printed */
	bool owns_fd, within_line;
	locale_t locale;
};

#define STAT_OUTPUT_DEFAULTS                                                                       \
	{                                                                                          \
		.fd = STDERR_FILENO, .big_numbers = true                                           \
	}

/** A group over a struct stat_output. */
extern const struct cli_option stat_output_options[];

/** Find mistakes among the options. */
TACHO_MUST_CHECK struct tacho_error *stat_output_check(struct stat_output *output);

/** Open the destination. A table's numbers follow the locale from here on. */
TACHO_MUST_CHECK struct tacho_error *stat_output_open(struct stat_output *output);
void stat_output_fini(struct stat_output *output);

static inline bool stat_output_is_table(const struct stat_output *output)
{
	return !output->json && !output->separator;
}

/** Write the text, and then the diagnostics that are new, unless a parser would meet them. */
TACHO_MUST_CHECK struct tacho_error *stat_output_flush(struct stat_output *output);

/** Whether standard error does: programs that parse -x and -j take every line for a count. */
bool stat_output_takes_messages(const struct stat_output *output);

/** Append a name, so that it stays one field in this form. In JSON it gets its quotes. */
void stat_output_name(struct stat_output *output, const char *name);

/** As stat_output_name in a table, and then blanks up to `width`. */
void stat_output_padded(struct stat_output *output, const char *name, int width);

/** Append a number at the right of `width` cells, with the locale's separators in a table. */
void stat_output_number(struct stat_output *output, double number, int width, int decimals);

/** Begin a field of a line of CSV or JSON; `key` is its name in JSON. */
void stat_output_field(struct stat_output *output, const char *key);
void stat_output_end_line(struct stat_output *output);

/** As many decimals as show three digits of a small number, and at least two. */
int stat_decimals(double number);

#endif
