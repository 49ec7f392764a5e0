/* A live recording as a series of profiles, in which older samples decay. */
#ifndef TACHO_SESSION_SESSION_H
#define TACHO_SESSION_SESSION_H

#include "profile/profile.h"
#include "session/live.h"

/** The front end may change `frozen` and `zero` in any callback. The session sets the rest. */
struct tacho_session_status {
	bool frozen; /* drop new samples, and do not refresh */
	bool zero;   /* keep only the latest interval */
	bool ended;
	uint64_t samples_per_second, lost;
};

/** The callbacks run on the calling thread. One that gives TACHO_ERR_STOPPED ends the session. */
struct tacho_session_opts {
	struct tacho_recorder_opts *recorder; /* the session sets its output */
	bool beside_output;		      /* these two are as in struct tacho_live */
	void (*opened)(void *context, struct tacho_live *live);
	struct tacho_stream_opts stream;
	uint64_t first_interval_ns, interval_ns;
	struct tacho_session_status *status;

	/** Make the empty profile, once the events are known. The caller frees it. */
	struct tacho_error *(*make_profile)(void *context, const struct tacho_stream *stream,
					    struct tacho_profile **out);
	/** The profile and its warnings have changed; `has_news` if samples were added. */
	struct tacho_error *(*refresh)(void *context, bool has_news);
	/**
	 * Do other work until `fd` is readable or the time is up. May be NULL; if it is set, the
	 * profile stays unchanged from one refresh to the next.
	 */
	struct tacho_error *(*idle)(void *context, int fd, int timeout_ms);
	void *context;
};

/**
 * Record, and refresh at intervals, until the recorder ends or a callback stops it. If the recorder
 * ends, there is one last refresh, with `ended` set. The recorder's threads take no signals.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_session_run(const struct tacho_session_opts *opts,
						       struct tacho_recorder_outcome *out);

#endif
