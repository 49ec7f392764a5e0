/*
 * Unwinding on several threads, for machines with more CPUs than one thread keeps up with.
 *
 * Workers unwind the samples that are about to be taken, against the machine as it is now. Each
 * result notes the maps that it used, and counts only if they still hold when its turn comes. So
 * the records that are written do not depend on the number of workers.
 */
#ifndef TACHO_RECORD_UNWIND_WORKERS_H
#define TACHO_RECORD_UNWIND_WORKERS_H

#include "base/pool.h"
#include "capture/drain.h"
#include "record/schema.h"
#include "runtime/processes.h"
#include "stack/chain.h"

struct tacho_unwound {
	const void *record;
	uint64_t user_version, stack_used;
	struct tacho_chain chain;
};

struct tacho_unwind_workers;

/** What they read. Processes that have a runtime are left to the caller; `runtimes` may be NULL. */
struct tacho_unwind_workers_opts {
	const struct tacho_schema *schema;
	const struct tacho_machines *machines;
	const struct tacho_runtime_processes *runtimes;
	unsigned count;
};

/** NULL without memory. */
struct tacho_unwind_workers *tacho_unwind_workers_new(const struct tacho_unwind_workers_opts *opts);
void tacho_unwind_workers_free(struct tacho_unwind_workers *workers);

/** Work on the first of these records, and wait for that. *out_count is how many they took on. */
TACHO_MUST_CHECK struct tacho_error *tacho_unwind_workers_run(struct tacho_unwind_workers *workers,
							      struct tacho_due_records due,
							      size_t *out_count);

/** Call it for each of those in turn. NULL if it was not unwound; else it lasts until a run. */
const struct tacho_unwound *tacho_unwind_workers_next(struct tacho_unwind_workers *workers);

#endif
