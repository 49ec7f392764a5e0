/* tacho inject */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "commands.h"
#include "input.h"
#include "inspect/inspect.h"
#include "record/inject/inject.h"

struct inject_settings {
	struct tacho_inject_opts inject;
	struct cli_input input;
	const char *path;
	bool verbose;
};

#define AT(member) offsetof(struct inject_settings, member)

static const struct cli_option options[] = {
	{ 'i', "input", CLI_STRING, AT(path), "FILE",
	  .help = "the recording (default: standard input)" },
	{ 'o', "output", CLI_STRING, AT(inject.output), "FILE",
	  .help = "where to write (default: standard output)" },
	{ 'j', "jit", CLI_FLAG, AT(inject.jit),
	  .help = "write an ELF file for each sampled function of a jitdump, and map it" },
	{ 'b', "build-ids", CLI_FLAG, AT(inject.sampled_ids),
	  .help = "add the build-ids of the files that have samples" },
	{ 0, "buildid-all", CLI_FLAG, AT(inject.all_ids),
	  .help = "add those of all the code that was mapped" },
	{ 0, "mmap2-buildid-all", CLI_FLAG, AT(inject.mmap_ids),
	  .help = "the same, and put each in its mappings too" },
	{ 'B', "mmap2-buildids", CLI_FLAG, AT(inject.mmap_ids), .help = "the same again" },
	{ 'f', "force", CLI_FLAG, AT(input.force),
	  .help = "trust files that belong to another user" },
	{ 'k', "vmlinux", CLI_STRING, AT(input.vmlinux), "FILE",
	  .help = "the profiled kernel's ELF file, for its build-id" },
	{ 'v', "verbose", CLI_FLAG, AT(verbose), .help = "say how much was added" },
	{ 0 },
};

static void do_nothing(int number)
{
	(void)number;
}

/* Ctrl-C also stops the recorder, which then ends the pipe. A second one stops this too. */
static void outlast_one_interrupt(void)
{
	struct sigaction before,
		once = { .sa_handler = do_nothing, .sa_flags = SA_RESETHAND | SA_RESTART };

	if (sigaction(SIGINT, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
}

static struct tacho_error *inject(struct inject_settings *settings)
{
	TACHO_SCOPED(tacho_input) file = NULL;
	TACHO_SCOPED(tacho_stream) stream = NULL;
	struct tacho_inject_totals totals;
	struct stat status;

	if (settings->inject.output && strcmp(settings->inject.output, "-") == 0)
		settings->inject.output = NULL;
	if (!settings->inject.output && isatty(STDOUT_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "pipe it somewhere, or name a file with -o",
				       "standard output is a terminal");
	if (settings->input.vmlinux && access(settings->input.vmlinux, R_OK) != 0)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "cannot read %s: %m",
				       settings->input.vmlinux);
	if ((strcmp(settings->path, "-") == 0 ? fstat(STDIN_FILENO, &status)
					      : stat(settings->path, &status)) == 0 &&
	    S_ISFIFO(status.st_mode))
		outlast_one_interrupt();
	TACHO_TRY(cli_input_open_file(settings->path, &file));
	/* Until a pipe ends, its jitdumps are still being written. */
	if (settings->inject.jit && !S_ISDIR(file->status.st_mode))
		TACHO_TRY(tacho_input_spool(file));
	TACHO_TRY(cli_input_open_stream(&settings->input, TACHO_STEAL(file), &stream));
	TACHO_TRY(tacho_inject(stream, &settings->inject, &totals));
	cli_warn_stream(stream);
	if (settings->verbose)
		fprintf(stderr,
			"tacho: copied %" PRIu64
			" samples; added %zu build-ids and %zu JIT functions\n",
			totals.samples, totals.build_ids, totals.jit_functions);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct inject_settings settings = { .path = "-" };

	cli_parse(&cli_command_inject, argc, argv, &settings, NULL);

	struct tacho_error *err = inject(&settings);
	cli_input_fini(&settings.input);
	return cli_fail(err);
}

const struct cli_command cli_command_inject = {
	.name = "inject",
	.summary = "copy a recording, adding build-ids or files for JIT code",
	.usage = "[-b] [--jit] [-i FILE] [-o FILE]",
	.details =
		"tacho reads jitdumps itself, so --jit is for perf and other readers. It writes\n"
		"jitted-PID-N.so beside the jitdump.\n",
	.examples = "  tacho record -k mono -g -- node --perf-prof app.js\n"
		    "  tacho inject --jit -i perf.data -o perf.jit.data\n"
		    "  perf record -o - -- make | tacho inject -b -o make.data\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};
