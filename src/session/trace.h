/* Tracing system calls as they are made. No file is written. */
#ifndef TACHO_SESSION_TRACE_H
#define TACHO_SESSION_TRACE_H

#include "analysis/spans/system_calls.h"
#include "record/recorder.h"

struct tacho_trace_opts {
	struct tacho_recorder_opts *recorder; /* its output and callbacks are set here */
	struct tacho_stream_opts stream;
	struct tacho_system_calls *calls;
	struct tacho_diagnostics *diagnostics; /* gets the warnings, at the end */

	/** Told when all that has come has been shown. */
	struct tacho_error *(*caught_up)(void *context);
	void *context;
};

/** Runs until the recorder ends, or a callback gives TACHO_ERR_STOPPED. */
TACHO_MUST_CHECK struct tacho_error *tacho_trace_run(const struct tacho_trace_opts *opts,
						     struct tacho_recorder_outcome *out);

#endif
