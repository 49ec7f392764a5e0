/* What a recording says about itself and holds, for people who look inside it. In perf's text. */
#ifndef TACHO_CLI_INSPECT_INSPECT_H
#define TACHO_CLI_INSPECT_INSPECT_H

#include "base/text.h"
#include "options.h"
#include "stream/stream.h"

/** All zeros asks for none of it. */
struct cli_inspection {
	bool header, header_only, full_header, stats, dump;
	bool tasks, mmaps; /* only report has options for these */
};

/** --header, --header-only, -I, --stats and -D, for a struct cli_inspection. */
extern const struct cli_option cli_inspection_options[];

/** Whether it is all that the command is to print. */
bool cli_inspection_is_all(const struct cli_inspection *asked);

/** Write what was asked for to standard output. Only if that is all may the stream have run. */
TACHO_MUST_CHECK struct tacho_error *cli_inspect(const struct cli_inspection *asked,
						 struct tacho_stream *stream);

/** Append the header as # lines; `full` adds the machine's topology. The stream need not run. */
void cli_print_header(const struct tacho_stream *stream, bool full, struct tacho_text *out);

/** Run the stream, and append how many records it has of each type and event. */
TACHO_MUST_CHECK struct tacho_error *cli_print_stats(struct tacho_stream *stream,
						     struct tacho_text *out);

/** Run the stream, and append the tree of its threads. It may write some of that out. */
TACHO_MUST_CHECK struct tacho_error *cli_print_tasks(struct tacho_stream *stream, bool with_maps,
						     struct tacho_text *out);

/** Run the stream, and write each record's bytes and fields, then the stats, to standard output. */
TACHO_MUST_CHECK struct tacho_error *cli_dump_records(struct tacho_stream *stream);

/** Show the stream's diagnostics as warnings. */
void cli_warn_stream(struct tacho_stream *stream);

/** Append ", NAME: VALUE" for each member that is not 0, with `equals` for the colon and space. */
void cli_print_attr(const struct tacho_recorded_event *event, const char *equals,
		    struct tacho_text *out);

/** Append the name of a lone event, or those of the group that it leads, in braces. */
void cli_print_group(const struct tacho_recording *recording,
		     const struct tacho_recorded_event *leader, struct tacho_text *out);

#endif
