/* The options of `stat`. */
#ifndef TACHO_CLI_STAT_SETTINGS_H
#define TACHO_CLI_STAT_SETTINGS_H

#include "compare/gate.h"
#include "count/metrics.h"
#include "event_options.h"
#include "stat/output.h"
#include "target_options.h"

struct stat_event_option {
	const char *text, *filter;
};

/** Those that `stat report` has too. */
struct stat_shown {
	enum tacho_aggregation by;
	bool by_given;
	bool no_scale, summary;
	struct tacho_text metric_names;
	TACHO_VEC(const char *) formulas;
};

struct stat_settings {
	TACHO_VEC(struct stat_event_option) events;
	unsigned details;
	bool no_events, one_group, all_user, all_kernel, no_inherit, unmerged;
	bool ungrouped_metrics, unshared_metrics;
	const char *each_cgroup;

	unsigned runs, interval_ms, interval_count, timeout_ms;
	int delay_ms;
	bool runs_given, compare, table, sync;
	const char *before, *after, *control;

	struct cli_gate_settings gate;
	struct tacho_target_opts target;
	struct cli_event_settings tables;
	struct stat_shown shown;
	struct stat_output output;
	const char *recording; /* the path, for `stat record`; else NULL */
};

void stat_settings_fini(struct stat_settings *settings);
void stat_shown_fini(struct stat_shown *shown);

/* Groups over a struct stat_settings, and over a struct stat_shown. */
extern const struct cli_option stat_event_options[], stat_run_options[];
extern const struct cli_option stat_shown_options[];

/** Find the options that contradict each other, and fill in those that others imply. */
TACHO_MUST_CHECK struct tacho_error *stat_settings_check(struct stat_settings *settings,
							 struct cli_operands operands);

/** Define the user's metrics. */
TACHO_MUST_CHECK struct tacho_error *stat_shown_define(const struct stat_shown *shown,
						       struct tacho_metrics *metrics);

#endif
