/* From the raw_syscalls tracepoints: each system call, with its arguments, result and duration. */
#ifndef TACHO_ANALYSIS_SPANS_SYSTEM_CALLS_H
#define TACHO_ANALYSIS_SPANS_SYSTEM_CALLS_H

#include "analysis/spans/call_type.h"
#include "analysis/spans/stage.h"
#include "analysis/spans/totals.h"
#include "base/ids.h"

struct tacho_errno_count {
	int errnum;
	uint64_t count;
};

/** One call of one thread, or of all. A call counts when it returns. */
struct tacho_call_totals {
	struct tacho_call_totals_key {
		const struct tacho_span_thread *thread; /* NULL: all */
		const struct tacho_call_type *type;
	} key;
	uint64_t calls, errors;
	struct tacho_span_totals durations; /* of the calls whose start was recorded */
	TACHO_VEC(struct tacho_errno_count) errnos;
};

struct tacho_system_call_opts {
	struct tacho_call_selection selection;
	tacho_ids hidden_pids;
	enum {
		TACHO_TOTALS_NONE,
		TACHO_TOTALS_BY_THREAD,
		TACHO_TOTALS_OVERALL
	} totals;
	/** Gets each call when it ends, and before that if another begins meanwhile. May be NULL.
	 */
	struct tacho_error *(*show)(void *context, const struct tacho_system_call *call);
	void *context;
};

/** Set `opts`, and leave the rest zero. */
struct tacho_system_calls {
	struct tacho_system_call_opts opts;
	struct tacho_table totals; /* of struct tacho_call_totals */
	uint64_t first_ns;	   /* of the selected calls */
	uint64_t events;	   /* their entries and returns */

	/* Private. */
	struct tacho_span_stage stage;
	const struct tacho_syscalls *syscalls;
	struct tacho_table types, processes;
	struct tacho_arena arena;
	TACHO_VEC(struct tacho_known_process) known;
	struct tacho_span_thread *newest; /* whose unfinished call has not been shown */
	bool follows_descriptors;
};

/** Frees the lists of its options too. */
void tacho_system_calls_fini(struct tacho_system_calls *calls);

TACHO_MUST_CHECK struct tacho_error *tacho_system_calls_run(struct tacho_system_calls *calls,
							    struct tacho_stream *stream);

/**
 * For a live recording: read the descriptors that a process has, once its calls are being recorded.
 * Any thread may, before the stream gets the first record that has a time.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_system_calls_look_at(struct tacho_system_calls *calls,
								int32_t pid);

/** Show the newest call if it is unfinished, without waiting for another to begin. */
TACHO_MUST_CHECK struct tacho_error *tacho_system_calls_show_unfinished(
	struct tacho_system_calls *calls);

/** How many entries and returns of selected calls a thread had. */
uint64_t tacho_system_calls_events_of(const struct tacho_span_thread *thread);

#endif
