/* A measurement that `stat` has set up, and can run any number of times. */
#ifndef TACHO_CLI_STAT_SESSION_H
#define TACHO_CLI_STAT_SESSION_H

#include "count/run.h"
#include "count/stored.h"
#include "stat/rows.h"
#include "stat/settings.h"

/** Set the first two members, and leave the rest zero. It must not move. */
struct stat_session {
	struct stat_settings *settings;
	char *const *command_line; /* for a recording's header */

	struct tacho_catalog *catalog;
	struct tacho_target target;
	struct tacho_counts counts;
	struct tacho_metrics metrics;
	struct tacho_aggregate aggregate; /* of the runs so far */
	struct tacho_count_store store;
	struct tacho_control control;
	struct tacho_inheritance inheritance;
	int signal_fd;
	struct tacho_run_result result; /* of the last run */
};

void stat_session_fini(struct stat_session *session);

/** Choose the counters and the metrics. An error is a mistake of the user's. */
TACHO_MUST_CHECK struct tacho_error *stat_session_choose(struct stat_session *session);

/** Find the target, and open the control and the output. */
TACHO_MUST_CHECK struct tacho_error *stat_session_prepare(struct stat_session *session);

/** Run once, printing any intervals, and add the run to the aggregate. `argv` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *stat_session_run(struct stat_session *session,
						      char *const *argv);

struct stat_view stat_session_view(struct stat_session *session);

/** Run the two commands alternately, and print what changed. */
TACHO_MUST_CHECK struct tacho_error *stat_compare(struct stat_session *session,
						  char *const *commands);

/** All of `stat report`; returns the exit status. */
int stat_report(int argc, char **argv);

#endif
