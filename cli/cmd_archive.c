/* tacho archive */
#include <stdio.h>

#include "base/output_file.h"
#include "commands.h"
#include "input.h"
#include "stream/write_archive.h"

struct archive_settings {
	const char *output;
	bool quiet;
	struct cli_input input;
};

static const struct cli_option options[] = {
	{ 'o', "output", CLI_STRING, offsetof(struct archive_settings, output), "FILE",
	  .help = "where to write; - is standard output (default: RECORDING.tar.zst)" },
	{ 'q', "quiet", CLI_FLAG, offsetof(struct archive_settings, quiet),
	  .help = "do not say what was written" },
	{ 0 },
};

static struct tacho_error *write_file(struct tacho_stream *stream, const char *path,
				      struct tacho_archive_totals *out)
{
	TACHO_LOCAL(tacho_draft) draft = { 0 };
	struct stat input, output;

	if (fstat(stream->input->fd, &input) == 0 && stat(path, &output) == 0 &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return tacho_error_new(TACHO_ERR_INVALID, "name another file with -o",
				       "%s is the recording itself", path);
	TACHO_TRY(tacho_input_protect(path, true));
	TACHO_TRY(tacho_draft_init(&draft, path, 0600));
	TACHO_TRY(tacho_stream_write_archive(stream, draft.fd, path, out));
	return tacho_draft_publish(&draft);
}

static const char *output_path(const struct archive_settings *settings, struct tacho_text *scratch)
{
	if (settings->output)
		return settings->output;
	tacho_text_add(scratch, cli_input_path(&settings->input, 0));
	while (scratch->length > 1 && scratch->bytes[scratch->length - 1] == '/')
		scratch->length--;
	tacho_text_add(scratch, ".tar.zst");
	return tacho_text_string(scratch);
}

static struct tacho_error *archive(struct archive_settings *settings)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	TACHO_LOCAL(tacho_text) summary = { 0 };
	struct tacho_archive_totals totals = { 0 };
	const char *path = output_path(settings, &scratch);
	const bool piped = strcmp(path, "-") == 0;

	TACHO_TRY(tacho_text_check(&scratch));
	if (piped && isatty(STDOUT_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "pipe it somewhere, or name a file with -o",
				       "standard output is a terminal");
	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	TACHO_TRY(piped ? tacho_stream_write_archive(stream, STDOUT_FILENO, "standard output",
						     &totals)
			: write_file(stream, path, &totals));
	cli_input_done(&settings->input);
	cli_show_diagnostics(&stream->diagnostics);
	if (settings->quiet || piped)
		return NULL;
	tacho_text_add(&summary, "Wrote ");
	tacho_text_name(&summary, path);
	tacho_text_printf(&summary, ": %.1f MB, with the symbols of %zu image%s.\n",
			  (double)totals.bytes / 1e6, totals.images, totals.images == 1 ? "" : "s");
	return cli_flush(&summary);
}

static int run(int argc, char **argv)
{
	struct archive_settings settings = { 0 };
	struct cli_operands operands;

	cli_parse(&cli_command_archive, argc, argv, &settings, &operands);

	struct tacho_error *err = tacho_vec_append(&settings.input.files.paths, operands.words,
						   (size_t)operands.count)
					  ? archive(&settings)
					  : tacho_error_no_memory();
	cli_input_fini(&settings.input);
	return cli_fail(err);
}

const struct cli_command cli_command_archive = {
	.name = "archive",
	.summary = "bundle a recording with the files that have its symbols",
	.usage = "[OPTIONS] [RECORDING]",
	.details =
		"The archive holds the recording, the sampled programs and libraries with their\n"
		"debug files, the kernel's symbols, and the maps of JIT compilers. Give it to any\n"
		"command with -i, on any machine; it needs no unpacking.\n",
	.examples = "  tacho archive\n"
		    "  tacho archive -o slow-start.tar.zst perf.data\n"
		    "  tacho report -i slow-start.tar.zst\n",
	.groups =
		(const struct cli_group[]){
			{ "Options", options, 0 },
			{ "Input", cli_input_options, offsetof(struct archive_settings, input) },
			{ "Symbols", cli_symbol_options, offsetof(struct archive_settings, input) },
			{ 0 },
		},
	.run = run,
};
