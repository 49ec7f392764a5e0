/* A wait's sample as a profile shows it: at the call that blocked, and with its waker's stack. */
#ifndef TACHO_PROFILE_WAITS_H
#define TACHO_PROFILE_WAITS_H

#include "profile/hand_offs.h"
#include "profile/profile.h"

/** For one thread. All zeros is ready for use. */
struct tacho_shown_wait {
	struct tacho_sample sample; /* stands in for the recorded one */
	struct tacho_wait wait;	    /* with wakers, a lock's is its longest holder */
	bool is_skipped;	    /* a later piece stands for this one */
	bool from_memory; /* its stack was not sampled, but read while the thread was blocked */
	struct tacho_chain waker_chain; /* empty unless the options ask for wakers */

	struct tacho_record record;
	struct tacho_addresses words, stored_words, waker_words;
};

void tacho_shown_wait_fini(struct tacho_shown_wait *shown);

TACHO_MUST_CHECK struct tacho_error *tacho_shown_wait_set(struct tacho_shown_wait *shown,
							  const struct tacho_profile_opts *opts,
							  const struct tacho_hand_offs *hand_offs,
							  const struct tacho_sample *sample,
							  const struct tacho_view *view);

/* The labels of the frames that options add to a wait's stack. These may append nothing. */

void tacho_shown_wait_cause(const struct tacho_shown_wait *shown, const struct tacho_view *view,
			    struct tacho_text *out);
void tacho_shown_wait_waker(const struct tacho_shown_wait *shown, const struct tacho_view *view,
			    struct tacho_text *out);

#endif
