/* A recorder on a thread of its own, whose records come out of a pipe. */
#ifndef TACHO_CLI_TOP_FEED_H
#define TACHO_CLI_TOP_FEED_H

#include "record/recorder.h"

/** Start with TOP_FEED. */
struct top_feed {
	int fd;				      /* to read the records from */
	struct tacho_diagnostics diagnostics; /* other threads add to it: hold its lock */
	struct tacho_recorder_outcome outcome;

	struct tacho_recorder *recorder;
	pthread_t thread;
	bool running;
	struct tacho_error *failure;
};

#define TOP_FEED ((struct top_feed){ .fd = -1 })

/** Sets the output in `opts`. Its threads take no signals. */
TACHO_MUST_CHECK struct tacho_error *top_feed_start(struct top_feed *feed,
						    struct tacho_recorder_opts *opts);

/** Stop it, if it has not ended, and close the pipe. Gives the error that ended it early. */
TACHO_MUST_CHECK struct tacho_error *top_feed_stop(struct top_feed *feed);

void top_feed_fini(struct top_feed *feed);

#endif
