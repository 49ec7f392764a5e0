/* The recordings that a command reads, and the options that say where their symbols come from. */
#ifndef TACHO_CLI_INPUT_H
#define TACHO_CLI_INPUT_H

#include "format/input_files.h"
#include "options.h"
#include "stream/stream.h"

/** All zeros is the default. */
struct cli_input {
	struct tacho_input_list files;
	const char *symfs, *kallsyms, *vmlinux;
	bool force, no_demangle, debuginfod, native, no_runtimes;
	unsigned jobs;
	bool json_warnings;	  /* set by commands that were given --json */
	uint64_t progress_due_ns; /* not an option */
	bool progress_shown;
};

void cli_input_fini(struct cli_input *input);

/** -i and -f, for a struct cli_input. */
extern const struct cli_option cli_input_options[];
/** --symfs, --kallsyms, --jobs and the like, for the same struct. */
extern const struct cli_option cli_symbol_options[];

/** How many there are: with no -i, perf.data or a pipe on standard input. */
size_t cli_input_count(const struct cli_input *input);
const char *cli_input_path(const struct cli_input *input, size_t index);

struct tacho_stream_opts cli_input_stream_opts(const struct cli_input *input);

/** Open a file of any format. */
TACHO_MUST_CHECK struct tacho_error *cli_input_open_file(const char *path,
							 struct tacho_input **out);

/** Takes the file, and opens it with these options. A long run shows its progress on a terminal. */
TACHO_MUST_CHECK struct tacho_error *cli_input_open_stream(struct cli_input *input,
							   struct tacho_input *file,
							   struct tacho_stream **out);

/** Both steps. */
TACHO_MUST_CHECK struct tacho_error *cli_input_open(struct cli_input *input, const char *path,
						    struct tacho_stream **out);

/** For commands that read one recording. */
TACHO_MUST_CHECK struct tacho_error *cli_input_open_one(struct cli_input *input,
							struct tacho_stream **out);

/** Wipe any progress from the terminal, before anything else is printed. */
void cli_input_done(struct cli_input *input);

#endif
