/* The timed calls of a recording: how long they took, and which were the slowest. */
#ifndef TACHO_ANALYSIS_CALLS_H
#define TACHO_ANALYSIS_CALLS_H

#include "base/histogram.h"
#include "base/intern.h"
#include "format/call.h"
#include "profile/filter.h"

struct tacho_slow_call {
	struct tacho_span span;
	struct tacho_call call;
	int32_t pid, tid;
	const char *thread, *caller; /* not escaped */
	const char *input;
};

struct tacho_function_calls {
	const char *name;
	struct tacho_histogram durations; /* of those that have ended */
	uint64_t outcomes[TACHO_CALL_OUTCOMES];
	TACHO_VEC(struct tacho_slow_call) slowest; /* the slowest first */
	uint64_t threshold_ns;			   /* a shorter call cannot be among them */
};

/** Set the first three members, and leave the rest zero. */
struct tacho_calls {
	size_t slowest_count;	     /* to keep for each function */
	const char *only;	     /* one function; NULL: all */
	struct tacho_filter *filter; /* may be NULL. Its images and symbols are the callers'. */

	TACHO_VEC(struct tacho_function_calls) functions;
	struct tacho_strings names;
	uint64_t start_ns; /* of the last input, if its calls may have begun before it did */
};

void tacho_calls_fini(struct tacho_calls *calls);

/** Run a stream and add its calls. It is an error if it was not recorded with the function. */
TACHO_MUST_CHECK struct tacho_error *tacho_calls_read(struct tacho_calls *calls,
						      struct tacho_stream *stream);

/** Warn of functions without calls, and of calls whose times are missing or short. */
void tacho_calls_diagnose(const struct tacho_calls *calls, struct tacho_diagnostics *diagnostics);

#define TACHO_SLOWEST_OPTION "--slowest"

/** It keeps the time within the slowest calls of one function, or with NULL, of all together. */
struct tacho_selector tacho_slowest_selector(uint64_t count, const char *function);

#endif
