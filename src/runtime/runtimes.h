/* Unwinding a live sample through its process's language runtimes, for the recorder's one thread.
 */
#ifndef TACHO_RUNTIME_RUNTIMES_H
#define TACHO_RUNTIME_RUNTIMES_H

#include "runtime/processes.h"

/** A sample's overlay, until it is written. All zeros is none. */
struct tacho_live_overlay {
	struct tacho_addresses words;
	enum tacho_stack_end end;
};

struct tacho_runtimes {
	struct tacho_runtime_functions functions;
	struct tacho_runtime_processes processes;
	struct tacho_runtime_walk walk;
	struct tacho_live_overlay overlay; /* of the sample that was last unwound */
	clockid_t clock;		   /* of the samples */
	bool has_jit_reader;		   /* the process of the last sample does */
	uint64_t seen_ns;		   /* when a runtime was last mapped or sampled; 0: never */
	uint64_t hurried_ns; /* likewise, but samples count only if a reader is not patient */
	bool trusts_bpf;     /* so Python's reader is, while it meets no new function */
};

/** It must not move afterwards. */
void tacho_runtimes_init(struct tacho_runtimes *runtimes, clockid_t clock,
			 struct tacho_diagnostics *diagnostics);
void tacho_runtimes_fini(struct tacho_runtimes *runtimes);

/** As tacho_unwind, and set `overlay`. It suits a chain builder, with `runtimes` as the context. */
TACHO_MUST_CHECK struct tacho_error *tacho_runtimes_unwind(
	void *runtimes, struct tacho_unwinder *unwinder, const struct tacho_sample *sample,
	const struct tacho_view *view, struct tacho_addresses *out, enum tacho_stack_end *out_end);

/** Likewise for tacho_unwind_recovering, and a thread that is blocked now. */
TACHO_MUST_CHECK struct tacho_error *tacho_runtimes_unwind_blocked(
	struct tacho_runtimes *runtimes, struct tacho_unwinder *unwinder,
	const struct tacho_view *view, const struct tacho_registers *regs, struct tacho_bytes stack,
	struct tacho_addresses *out, enum tacho_stack_end *out_end);

/**
 * Append a sample with its overlay, if it has one, after the definitions that the file lacks.
 * False, appending no sample, if it does not fit in a record.
 */
bool tacho_runtimes_encode(struct tacho_runtimes *runtimes, const struct tacho_sample *sample,
			   const struct tacho_live_overlay *overlay, struct tacho_text *out);

#endif
