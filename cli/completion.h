/* Completing a command line for a shell, from the option tables. */
#ifndef TACHO_CLI_COMPLETION_H
#define TACHO_CLI_COMPLETION_H

/**
 * Print candidates for the last of the words after "tacho", one a line; the shell keeps those that
 * fit. None means that a file's name is wanted. Returns the exit status.
 */
int cli_complete(int count, char **words);

#endif
