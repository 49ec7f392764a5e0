/*
 * Naming a sample's Python frames without a snapshot, when the thread has already run on.
 *
 * Each eval loop keeps its instruction pointer in a register, which the sample has. That gives the
 * function and line of each run's innermost frame exactly, and before 3.11 a run has no other.
 * The callers within a run must be read from memory, and are taken only from a reading that has
 * that same function at that same address: this sample's if possible, or else an earlier one.
 */
#ifndef TACHO_RUNTIME_CPYTHON_LATE_H
#define TACHO_RUNTIME_CPYTHON_LATE_H

#include "runtime/cpython/chain.h"
#include "runtime/cpython/history.h"
#include "runtime/cpython/locals.h"

struct tacho_python_late {
	struct tacho_python_codes *codes;
	struct tacho_python_chains chains;
	struct tacho_python_history history;
	struct tacho_python_locals locals;
	/* Of the last reading of a chain. */
	uint64_t read_ns;
	int32_t read_tid;

	/* Of the sample in hand. */
	struct tacho_python_stack *stack;
	struct tacho_python_runs runs;
	unsigned readings;
};

void tacho_python_late_init(struct tacho_python_late *late, struct tacho_python_codes *codes);
void tacho_python_late_fini(struct tacho_python_late *late);

/** Give a stack's eval loops their names, with the unread mark where there is no telling. */
void tacho_python_late_name(struct tacho_python_late *late, struct tacho_python_stack *stack);

#endif
