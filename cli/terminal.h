/* What the user sees: output, errors, warnings, and what the terminal can do. */
#ifndef TACHO_CLI_TERMINAL_H
#define TACHO_CLI_TERMINAL_H

#include "base/diagnostics.h"
#include "base/text.h"

#define CLI_EXIT_FAILURE 1
#define CLI_EXIT_USAGE 129 /* as perf */

/** Show and free an error; returns CLI_EXIT_FAILURE, or 0 if there is none. */
int cli_fail(struct tacho_error *err);

/** Show and free a mistake on the command line; returns CLI_EXIT_USAGE. */
int cli_misuse(const char *command, struct tacho_error *err);

/** Show a warning on stderr. */
void cli_warn(const struct tacho_error *warning);

/** Show the diagnostics as warnings, and empty the list. */
void cli_show_diagnostics(struct tacho_diagnostics *diagnostics);

/** The same two for commands with --json: if `json` is set, each warning is a line of JSON. */
void cli_warn_as(const struct tacho_error *warning, bool json);
void cli_show_diagnostics_as(struct tacho_diagnostics *diagnostics, bool json);

/** Write to stdout and empty the text. */
TACHO_MUST_CHECK struct tacho_error *cli_flush(struct tacho_text *out);

/** As cli_flush, but only once the text is large; for loops that print much. */
TACHO_MUST_CHECK struct tacho_error *cli_flush_if_full(struct tacho_text *out);

/** End a command: write and free its output, then as cli_fail. */
int cli_finish(struct tacho_text *out, struct tacho_error *err);

/** Whether fd is a terminal that shows colour, and NO_COLOR is not set. */
bool cli_has_colour(int fd);

/** The size of the terminal on fd, or 0 if it is not one. */
unsigned cli_terminal_width(int fd);
unsigned cli_terminal_height(int fd);

/** Whether the locale has lines, blocks and arrows to draw with. */
bool cli_has_unicode(void);

/** End by a signal that was held back, as perf does, so that a shell's loop stops too. */
void cli_die_of(int number);

#endif
