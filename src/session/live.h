/* A recorder that runs on a thread of its own, and whose records come through a pipe. */
#ifndef TACHO_SESSION_LIVE_H
#define TACHO_SESSION_LIVE_H

#include "record/recorder.h"
#include "stream/stream.h"

/** Set the first two members and an `fd` of -1; the others may stay zero. */
struct tacho_live {
	struct tacho_recorder_opts *opts; /* its output is set here */
	struct tacho_recorder_outcome *outcome;
	int fd; /* to read the records from */
	struct tacho_diagnostics warnings;
	bool beside_output; /* the options' own output stays, and the pipe gets a copy */
	/** Called before the recorder runs. May be NULL. */
	void (*opened)(void *context, struct tacho_live *live);
	void *context;
	struct tacho_recorder *recorder;

	/* Private. */
	int write_fd;
	struct tacho_error *failure;
	pthread_t thread;
	bool running;
};

/** Start recording, on threads that take no signals. Call tacho_live_stop even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_live_start(struct tacho_live *live,
						      const struct tacho_stream_opts *opts,
						      struct tacho_stream **out);

/** Gives the error that ended the recorder early, if any. `warnings` stay, for the caller to free.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_live_stop(struct tacho_live *live);

#endif
