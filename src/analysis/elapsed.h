/* What a recording made with --wall says of the elapsed time. */
#ifndef TACHO_ANALYSIS_ELAPSED_H
#define TACHO_ANALYSIS_ELAPSED_H

#include "analysis/causes.h"

/** All zeros is empty. */
struct tacho_elapsed {
	uint64_t ns;
	size_t threads;
	TACHO_VEC(uint64_t) ns_by_level; /* by the number of threads that were running */

	/* The critical path, if it was asked for. */
	bool has_path;
	uint64_t ns_by_state[TACHO_THREAD_STATES];
	struct tacho_causes path;

	/** Of any thread, apart from those that the path has already. */
	struct tacho_causes waits;
	struct tacho_strings names;
};

/** Opens the recording, each time that it is called. */
struct tacho_stream_opener {
	struct tacho_error *(*open)(void *context, struct tacho_stream **out);
	void *context;
};

/** Warnings about the path go to `diagnostics`. */
TACHO_MUST_CHECK struct tacho_error *tacho_elapsed_init(struct tacho_elapsed *elapsed,
							const struct tacho_stream_opener *opener,
							bool with_path,
							struct tacho_diagnostics *diagnostics);
void tacho_elapsed_fini(struct tacho_elapsed *elapsed);

/** The time of all threads between their waits. */
uint64_t tacho_elapsed_running_ns(const struct tacho_elapsed *elapsed);

#endif
