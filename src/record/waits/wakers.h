/* From samples of wake-ups to who woke which thread. */
#ifndef TACHO_RECORD_WAITS_WAKERS_H
#define TACHO_RECORD_WAITS_WAKERS_H

#include "base/table.h"
#include "capture/wakeups.h"
#include "machine/view.h"

struct tacho_wakers {
	struct tacho_wakeup_format format;
	uint64_t count; /* of wake-ups so far */

	/* In a pid namespace: our ids of threads, by the tracepoint's. */
	bool translates;
	struct tacho_table tids;
	struct tacho_table senders; /* the user addresses from which packets were seen to be sent */
	struct tacho_table outsiders; /* threads outside the target that have been named */
};

void tacho_wakers_init(struct tacho_wakers *wakers, const struct tacho_wakeup_format *format);
void tacho_wakers_fini(struct tacho_wakers *wakers);

/** Say that these are the same thread's. */
void tacho_wakers_learn_tid(struct tacho_wakers *wakers, int32_t kernel_tid, int32_t tid);

/** As tacho_wakeup_of, but `woken_tid` is ours. False if that is unknown. */
bool tacho_wakers_read(struct tacho_wakers *wakers, const struct tacho_sample *sample,
		       struct tacho_wakeup *out);

/**
 * Of a wake-up in a soft interrupt: whether that was delivering a packet that the running thread
 * had just sent. If the sample has no kernel frames, earlier ones from the same call decide.
 */
bool tacho_wakers_is_sending(struct tacho_wakers *wakers, const struct tacho_view *view,
			     const struct tacho_sample *sample);

/** Append a COMM record for a thread outside the target, unless this file has one. */
void tacho_wakers_name_outsider(struct tacho_wakers *wakers, const struct tacho_record *stamp,
				struct tacho_text *out);

#endif
