#include "input.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"

#define QUIET_START_NS (400 * TACHO_NS_PER_MS)
#define PROGRESS_EVERY_NS (100 * TACHO_NS_PER_MS)
#define AT(member) offsetof(struct cli_input, member)

void cli_input_fini(struct cli_input *input)
{
	cli_input_done(input);
	tacho_input_list_fini(&input->files);
}

static struct tacho_error *add_path(void *settings, const char *path)
{
	struct cli_input *input = settings;

	return tacho_input_list_add(&input->files, path);
}

static struct tacho_error *set_existing(void *member, const char *path)
{
	if (access(path, R_OK) != 0)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "cannot read %s: %m", path);
	*(const char **)member = path;
	return NULL;
}

const struct cli_option cli_input_options[] = {
	{ 'i', "input", CLI_CALL, 0, "FILE",
	  "recordings, archives, or a directory of them; - is standard input (default: perf.data)",
	  .call = add_path, .takes = CLI_VALUE_INPUTS },
	{ 'f', "force", CLI_FLAG, AT(force), .help = "trust files that belong to another user" },
	{ 0, "no-runtimes", CLI_FLAG, AT(no_runtimes),
	  .help = "show only native frames, not those of Python, Java and JavaScript" },
	{ 0 },
};

const struct cli_option cli_symbol_options[] = {
	{ 0, "symfs", CLI_CALL, AT(symfs), "DIR", "look for the profiled files under DIR",
	  .call = set_existing },
	{ 0, "kallsyms", CLI_CALL, AT(kallsyms), "FILE",
	  "a copy of the profiled kernel's /proc/kallsyms", .call = set_existing },
	{ 'k', "vmlinux", CLI_CALL, AT(vmlinux), "FILE", "the profiled kernel's ELF file",
	  .call = set_existing },
	{ 0, "no-demangle", CLI_FLAG, AT(no_demangle),
	  .help = "show C++ and Rust symbols in their mangled form" },
	{ 0, "native", CLI_FLAG, AT(native),
	  .help = "show the interpreter's own frames too, in Python, Java and JavaScript" },
	{ 0, "debuginfod", CLI_FLAG, AT(debuginfod),
	  .help = "fetch missing debug files from the servers in DEBUGINFOD_URLS" },
	{ 0, "jobs", CLI_UNSIGNED, AT(jobs), "N",
	  .help = "threads to work on (default: one for each CPU, up to 16)" },
	{ 0 },
};

size_t cli_input_count(const struct cli_input *input)
{
	return TACHO_MAX(input->files.paths.count, 1);
}

const char *cli_input_path(const struct cli_input *input, size_t index)
{
	struct stat status;

	if (input->files.paths.count)
		return input->files.paths.items[index];
	/* Unlike perf, prefer a recording that is there: scripts often run with some pipe as input.
	 */
	if (access("perf.data", F_OK) != 0 && fstat(STDIN_FILENO, &status) == 0 &&
	    S_ISFIFO(status.st_mode))
		return "-";
	return "perf.data";
}

/* `total` is 0 if it is unknown. A download calls this on any one thread. */
static void show_progress(struct cli_input *input, const char *doing, const char *what,
			  uint64_t done, uint64_t total)
{
	TACHO_LOCAL(tacho_text) line = { 0 };
	const uint64_t now_ns = tacho_clock_ns();

	if (now_ns < input->progress_due_ns)
		return;
	input->progress_due_ns = now_ns + PROGRESS_EVERY_NS;
	input->progress_shown = true;
	tacho_text_printf(&line, "\r\033[Ktacho: %s ", doing);
	tacho_text_name(&line, what);
	tacho_text_printf(&line, ": %.1f MB", (double)done / 1e6);
	if (total)
		tacho_text_printf(&line, ", %.0f%%", 100.0 * (double)done / (double)total);
	fputs(tacho_text_string(&line), stderr);
}

static struct tacho_error *show_reading(void *input, struct tacho_stream *stream)
{
	const struct tacho_source_totals *totals = tacho_source_totals(stream->source);

	show_progress(input, "reading", basename(stream->name), totals->bytes_read,
		      totals->bytes_in_all);
	return NULL;
}

static void show_download(void *input, const char *what, uint64_t done, uint64_t total)
{
	show_progress(input, "downloading for", what, done, total);
}

struct tacho_stream_opts cli_input_stream_opts(const struct cli_input *input)
{
	return (struct tacho_stream_opts){
		.size = sizeof(struct tacho_stream_opts),
		.symfs = input->symfs,
		.kallsyms = input->kallsyms,
		.vmlinux = input->vmlinux,
		.jobs = input->jobs,
		.flags = (input->force ? TACHO_STREAM_FORCE : 0) |
			 (input->no_demangle ? TACHO_STREAM_NO_DEMANGLE : 0) |
			 (input->native ? TACHO_STREAM_NATIVE : 0) |
			 (input->no_runtimes ? TACHO_STREAM_NO_RUNTIMES : 0) |
			 (input->debuginfod ? TACHO_STREAM_DEBUGINFOD : 0),
	};
}

struct tacho_error *cli_input_open_file(const char *path, struct tacho_input **out)
{
	if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "pipe a recording in, or name a file with -i",
				       "standard input is a terminal");
	return tacho_input_open(path, out);
}

struct tacho_error *cli_input_open_stream(struct cli_input *input, struct tacho_input *file,
					  struct tacho_stream **out)
{
	const struct tacho_stream_opts opts = cli_input_stream_opts(input);

	TACHO_TRY(tacho_stream_open_input(file, &opts, out));
	if (isatty(STDERR_FILENO)) {
		input->progress_due_ns = tacho_clock_ns() + QUIET_START_NS;
		(*out)->after_batch = show_reading;
		(*out)->after_batch_context = input;
		tacho_images_set_progress((*out)->images, show_download, input);
	}
	return NULL;
}

struct tacho_error *cli_input_open(struct cli_input *input, const char *path,
				   struct tacho_stream **out)
{
	struct tacho_input *file = NULL;

	TACHO_TRY(cli_input_open_file(path, &file));
	return cli_input_open_stream(input, file, out);
}

struct tacho_error *cli_input_open_one(struct cli_input *input, struct tacho_stream **out)
{
	if (cli_input_count(input) > 1)
		return tacho_error_new(TACHO_ERR_INVALID, "run it on each file in turn",
				       "this reads one recording, not %zu", cli_input_count(input));
	return cli_input_open(input, cli_input_path(input, 0), out);
}

void cli_input_done(struct cli_input *input)
{
	if (input->progress_shown)
		fputs("\r\033[K", stderr);
	input->progress_shown = false;
}
