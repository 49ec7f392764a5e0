/* A profile's findings, as the rows of the summary. */
#ifndef TACHO_CLI_RUN_ROWS_H
#define TACHO_CLI_RUN_ROWS_H

#include "analysis/elapsed.h"
#include "analysis/findings.h"
#include "annotate/sources.h"

/** The strings are safe for a terminal, and never NULL. */
struct run_row {
	double share; /* percent */
	const char *name, *detail;
	double with_callees;	       /* of a function */
	enum tacho_thread_state state; /* of a cause */
};

/** A vector. */
struct run_list {
	struct run_row *items;
	size_t count, capacity;
};

/** All zeros is empty. */
struct run_rows {
	struct run_list functions, own_functions, lines, critical, waits, path;
	struct run_list states; /* what the causes on the critical path must add up to */
	struct tacho_arena arena;
};

TACHO_MUST_CHECK struct tacho_error *run_rows_init(struct run_rows *rows,
						   const struct tacho_profile *profile,
						   const struct tacho_findings *findings,
						   const struct tacho_elapsed *elapsed,
						   const struct tacho_source_paths *source_paths);
void run_rows_fini(struct run_rows *rows);

/**
 * Add the first `count` causes of the critical path to `out`, and then a row for what is left of
 * each state. False without memory.
 */
TACHO_MUST_CHECK bool run_rows_abridge(const struct run_rows *rows, const struct run_list *causes,
				       size_t count, struct run_list *out);

#endif
