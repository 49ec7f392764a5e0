/* The settings of trace, and its parts. */
#ifndef TACHO_CLI_TRACE_SETTINGS_H
#define TACHO_CLI_TRACE_SETTINGS_H

#include "analysis/spans/system_calls.h"
#include "presets.h"
#include "record_options.h"

struct trace_settings {
	struct cli_input input;
	struct cli_record_settings record;
	struct tacho_system_calls calls;
	const char *output;

	bool summary_only, with_summary, errno_summary, overall;
	bool absolute_time, names, only_failures, no_paths;
	double min_duration_ms;
	uint64_t max_lines; /* 0: no limit */
	unsigned max_stack;

	/* Not options. */
	struct tacho_text text, events, raw_events, filter;
	int fd;
	bool with_thread;
	uint64_t lines;
};

/** Append the tracepoints that `trace record` records, as a list for -e. */
TACHO_MUST_CHECK struct tacho_error *trace_events_to_record(struct tacho_catalog *catalog,
							    struct tacho_text *list);

/** Choose the events and filters for a live trace, in `record`. */
TACHO_MUST_CHECK struct tacho_error *trace_events_choose(struct trace_settings *settings);

/** These two take the settings, as callbacks. */
TACHO_MUST_CHECK struct tacho_error *trace_show_call(void *context,
						     const struct tacho_system_call *call);
TACHO_MUST_CHECK struct tacho_error *trace_flush(void *context);

TACHO_MUST_CHECK struct tacho_error *trace_add_summary(struct trace_settings *settings);

#endif
