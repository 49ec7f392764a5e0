/* The subcommands of sched that read a recording, and their settings. */
#ifndef TACHO_CLI_SCHED_SETTINGS_H
#define TACHO_CLI_SCHED_SETTINGS_H

#include "analysis/spans/run_queues.h"
#include "presets.h"

struct sched_settings {
	struct cli_input input;
	struct tacho_run_queues queues;

	/* latency */
	const char *sort;
	bool by_thread;

	/* timehist */
	bool summary_only, with_summary;
	bool wakeups, migrations, next, state, cpu_visual, stacks;
	unsigned max_stack;
};

#define SCHED_AT(member) offsetof(struct sched_settings, member)

extern const struct cli_command sched_latency_command, sched_timehist_command;

TACHO_MUST_CHECK struct tacho_error *sched_latency(struct sched_settings *settings,
						   struct tacho_stream *stream,
						   struct tacho_text *out);
TACHO_MUST_CHECK struct tacho_error *sched_timehist(struct sched_settings *settings,
						    struct tacho_stream *stream,
						    struct tacho_text *out);

#endif
