/* From the kernel's lock:contention_* tracepoints: how long threads waited for its locks. */
#ifndef TACHO_ANALYSIS_SPANS_LOCKS_H
#define TACHO_ANALYSIS_SPANS_LOCKS_H

#include "analysis/spans/stage.h"
#include "analysis/spans/totals.h"
#include "base/intern.h"
#include "stack/chain.h"

enum tacho_lock_grouping {
	TACHO_LOCKS_BY_STACK,
	TACHO_LOCKS_BY_THREAD,
	TACHO_LOCKS_BY_ADDRESS,
};

struct tacho_lock_opts {
	enum tacho_lock_grouping grouping;
	unsigned max_stack, stack_skip; /* frames, from the leaf, to consider and to pass over */
	uint64_t types;			/* from tacho_lock_types_parse; 0: all */
};

struct tacho_lock_row {
	uint64_t contended; /* waits that began, of which `waits` has those that ended */
	struct tacho_span_totals waits;

	/* Of its first wait. */
	const char *type; /* such as "rwsem:W" */
	const struct tacho_span_thread *thread;
	uint64_t address;
	/** The caller, or by address the lock's variable; NULL if unknown. The stream owns it. */
	const char *symbol;
	uint64_t symbol_offset;
};

/** Set `opts`, and leave the rest zero. */
struct tacho_locks {
	struct tacho_lock_opts opts;
	TACHO_VEC(struct tacho_lock_row) rows;

	/* Private. */
	struct tacho_span_stage stage;
	struct tacho_strings keys; /* by row */
	struct tacho_locations frames;
	TACHO_VEC(uint64_t) key;
};

void tacho_locks_fini(struct tacho_locks *locks);

TACHO_MUST_CHECK struct tacho_error *tacho_locks_run(struct tacho_locks *locks,
						     struct tacho_stream *stream);

/** Add to *types those of a list such as "mutex,rwsem:W". */
TACHO_MUST_CHECK struct tacho_error *tacho_lock_types_parse(const char *list, uint64_t *types);

#endif
