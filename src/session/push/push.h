/* Recording, and sending a profile of each interval to a store. */
#ifndef TACHO_SESSION_PUSH_PUSH_H
#define TACHO_SESSION_PUSH_PUSH_H

#include "session/live.h"
#include "session/push/sender.h"

/** The callbacks run on the calling thread. */
struct tacho_push_opts {
	struct tacho_recorder_opts *recorder; /* its output stays */
	struct tacho_sender *sender;
	uint64_t interval_ns;

	/** As in struct tacho_live. */
	void (*opened)(void *context, struct tacho_live *live);
	/** Told of each warning, once. */
	void (*warn)(void *context, const struct tacho_error *warning);
	void *context;
};

/** Until the recorder ends. The last profile is queued by then: finish the sender. */
TACHO_MUST_CHECK struct tacho_error *tacho_push_run(const struct tacho_push_opts *opts,
						    struct tacho_recorder_outcome *out);

#endif
