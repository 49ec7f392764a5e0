/* Where a thread is blocked now, read from /proc and from its memory. */
#ifndef TACHO_RECORD_BLOCKED_STACK_H
#define TACHO_RECORD_BLOCKED_STACK_H

#include "capture/signatures.h"
#include "runtime/runtimes.h"

/** All zeros is ready for use. */
struct tacho_blocked {
	struct tacho_runtimes *runtimes; /* if set, it gets the overlay of each thread */

	/* Of the latest thread. If that may not be traced, its stack is truncated to nothing. */
	uint64_t ip;
	struct tacho_addresses chain;
	enum tacho_stack_end end;
	struct tacho_wait_call call;
	struct tacho_open_file file, second_file;

	bool has_signatures;
	struct tacho_call_signature signatures[TACHO_CALL_NUMBERS];
	struct tacho_unwinder *unwinder;
	struct tacho_text stack;
};

void tacho_blocked_fini(struct tacho_blocked *blocked);

/** Find out whether a thread is blocked, and where. It is not stopped for this. */
TACHO_MUST_CHECK struct tacho_error *tacho_blocked_look(struct tacho_blocked *blocked,
							const struct tacho_view *thread,
							bool with_stack, bool *out_is_blocked);

#endif
