/*
 * Who held a lock for most of a wait. The thread that ends the wait may only have been the last of
 * several that got the lock first, so each wait is divided at the releases that woke the others.
 */
#ifndef TACHO_PROFILE_HAND_OFFS_H
#define TACHO_PROFILE_HAND_OFFS_H

#include "base/intern.h"
#include "format/wait.h"
#include "stream/stream.h"

/** All zeros is empty. */
struct tacho_hand_offs {
	struct tacho_table holders; /* of the waits whose wakers did not hold the lock longest */
	struct tacho_strings stacks;
};

/** Run an unread stream. */
TACHO_MUST_CHECK struct tacho_error *tacho_hand_offs_read(struct tacho_hand_offs *hand_offs,
							  struct tacho_stream *stream);
void tacho_hand_offs_fini(struct tacho_hand_offs *hand_offs);

/**
 * Replace the waker of a thread's wait with the longest holder, at its release, if that is another.
 * Its stack lasts as long as `hand_offs`. Any thread may ask.
 */
void tacho_hand_offs_follow(const struct tacho_hand_offs *hand_offs, int32_t tid,
			    struct tacho_waker *waker);

#endif
