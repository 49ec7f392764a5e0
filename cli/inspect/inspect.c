#include "inspect/inspect.h"

#include "terminal.h"

#define AT(member) offsetof(struct cli_inspection, member)

const struct cli_option cli_inspection_options[] = {
	{ 0, "header", CLI_FLAG, AT(header),
	  .help = "begin with what the recording says about itself" },
	{ 0, "header-only", CLI_FLAG, AT(header_only), .help = "show only that" },
	{ 'I', "show-info", CLI_FLAG, AT(full_header),
	  .help = "as --header, with the machine's topology" },
	{ 0, "stats", CLI_FLAG, AT(stats), .help = "only count the records of each type" },
	{ 'D', "dump-raw-trace", CLI_FLAG, AT(dump),
	  .help = "only show every record's bytes and fields" },
	{ 0 },
};

bool cli_inspection_is_all(const struct cli_inspection *asked)
{
	return asked->header_only || asked->stats || asked->dump || asked->tasks || asked->mmaps;
}

struct tacho_error *cli_inspect(const struct cli_inspection *asked, struct tacho_stream *stream)
{
	TACHO_LOCAL(tacho_text) out = { 0 };

	if ((asked->tasks || asked->mmaps) && (asked->header_only || asked->stats || asked->dump))
		return tacho_error_new(
			TACHO_ERR_INVALID, "run report once for each",
			"--tasks and --mmaps cannot be combined with --header-only, --stats or -D");
	if (asked->header || asked->header_only || asked->full_header)
		cli_print_header(stream, asked->full_header, &out);
	TACHO_TRY(cli_flush(&out));
	if (asked->header_only)
		return NULL;
	if (asked->dump)
		return cli_dump_records(stream);
	if (asked->tasks || asked->mmaps)
		TACHO_TRY(cli_print_tasks(stream, asked->mmaps, &out));
	if (asked->stats)
		TACHO_TRY(cli_print_stats(stream, &out));
	return cli_flush(&out);
}

void cli_warn_stream(struct tacho_stream *stream)
{
	tacho_diagnostics_sort(&stream->diagnostics);
	cli_show_diagnostics(&stream->diagnostics);
}
