/* The few totals that `tacho run` counts beside its samples. */
#ifndef TACHO_CLI_RUN_COUNTERS_H
#define TACHO_CLI_RUN_COUNTERS_H

#include "kernel/target.h"

enum run_count {
	RUN_CPU_NS,
	RUN_SWITCHES,
	RUN_FAULTS,
	RUN_CYCLES,
	RUN_INSTRUCTIONS,
	RUN_COUNTS
};

struct run_totals {
	uint64_t counts[RUN_COUNTS];
	bool known[RUN_COUNTS]; /* this machine counts it, for this user */
};

struct run_counters;
struct tacho_catalog;

/** Start counting: at once, or at the exec of `child` if that is the target. */
TACHO_MUST_CHECK struct tacho_error *run_counters_open(struct tacho_catalog *catalog,
						       struct tacho_target_opts *target,
						       pid_t child, bool inherit,
						       struct run_counters **out);
void run_counters_close(struct run_counters *counters);
TACHO_DEFINE_SCOPED(run_counters, run_counters_close)

TACHO_MUST_CHECK struct tacho_error *run_counters_read(struct run_counters *counters,
						       struct run_totals *out);

#endif
