/* The options that say what to sample and how to record it, for every command that records. */
#ifndef TACHO_CLI_RECORD_OPTIONS_H
#define TACHO_CLI_RECORD_OPTIONS_H

#include "event_options.h"
#include "record/recorder.h"
#include "target_options.h"

struct cli_event_choice {
	const char *events, *filter;
};

/** Start it with CLI_RECORD_SETTINGS. */
struct cli_record_settings {
	TACHO_VEC(struct cli_event_choice) choices;
	struct cli_event_settings tables;
	struct tacho_target_opts target;
	/** The options set some of it, cli_record_prepare the events and target, the caller the
	 * rest. */
	struct tacho_recorder_opts recorder;
	bool needs_clock; /* as the first event */

	/* Made by cli_record_prepare. */
	bool default_event;
	struct tacho_event_list *events;
	TACHO_VEC(const char *) filters;
	TACHO_VEC(char *) command_line;
};

#define CLI_RECORD_SETTINGS                                                                        \
	((struct cli_record_settings){ .recorder = { .sampling.clock = CLOCK_MONOTONIC,            \
						     .command_stdout = -1,                         \
						     .inheritance = tacho_inheritance_save(),      \
						     .signal_fd = -1,                              \
						     .switch_fd = -1 } })

void cli_record_settings_fini(struct cli_record_settings *settings);

/* Groups for a struct cli_record_settings. Its `target` and `tables` have groups of their own. */

/** -e, --filter, -F, -c, -g, --call-graph, --wall, -m and the like. */
extern const struct cli_option cli_sampling_options[];
/** --calls. */
extern const struct cli_option cli_record_call_options[];
/** -d, -W, -b, -j, -k, -T, -P, -R, -I and the like: more for each sample. */
extern const struct cli_option cli_sample_field_options[];
/** -D, --duration and --control. */
extern const struct cli_option cli_record_time_options[];
/** -o, -z, --max-size, -N and the like. */
extern const struct cli_option cli_record_file_options[];
/** The options of perf record that tacho refuses, or has no need of. */

/** The groups that any recording command can have, for settings at this offset in its own. */
#define CLI_RECORD_GROUPS(at)                                                                      \
	{ "What to record", cli_target_options,                                                    \
	  (at) + offsetof(struct cli_record_settings, target) },                                   \
		{ "Sampling", cli_sampling_options, (at) },                                        \
	{                                                                                          \
		"Event tables", cli_event_options,                                                 \
			(at) + offsetof(struct cli_record_settings, tables)                        \
	}

/**
 * Parse the events, and complete `recorder` but for its output and descriptors.
 *
 * `command` and `argv`, which is the subcommand's, end with NULL. With no command and no target it
 * records the whole system, as perf does.
 */
TACHO_MUST_CHECK struct tacho_error *cli_record_prepare(struct cli_record_settings *settings,
							char **command, char **argv);

/** Whether a command is what is to be sampled, there being no other target. */
bool cli_record_follows_command(const struct cli_record_settings *record);

/** Append what is sampled: the command, or such as "process 12 (nginx)". Not escaped. */
void cli_record_name_target(const struct cli_record_settings *record, struct tacho_text *out);

/** Drop the warning that the default event is a clock here, for a view that names its event. */
void cli_record_drop_routine(const struct cli_record_settings *settings,
			     struct tacho_diagnostics *diagnostics);

/** A number of bytes such as 64K, 1.5G or 100B, to a uint64_t. A bare number is of bytes. */
TACHO_MUST_CHECK struct tacho_error *cli_parse_bytes(void *member, const char *text);

/** A time such as 500ms, 2.5s, 10m, 1h or 1d, to nanoseconds. A bare number is of seconds. */
TACHO_MUST_CHECK struct tacho_error *cli_parse_duration(void *member, const char *text);

/** The values of --call-graph, -D and -m, to the members that record's options set. */
TACHO_MUST_CHECK struct tacho_error *cli_parse_stacks(void *member, const char *text);
TACHO_MUST_CHECK struct tacho_error *cli_parse_delay(void *member, const char *text);
TACHO_MUST_CHECK struct tacho_error *cli_parse_ring_size(void *member, const char *text);

/** Show the line that sums up a finished file, and what to do about any loss. */
void cli_record_summary(const struct tacho_recorded_file *file);

#endif
