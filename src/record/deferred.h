/*
 * Deferred callchains: the kernel sends a sample's user frames only when its thread returns to user
 * space. They are joined here, so that the file has plain callchains, which every reader knows.
 */
#ifndef TACHO_RECORD_DEFERRED_H
#define TACHO_RECORD_DEFERRED_H

#include "base/table.h"
#include "base/text.h"
#include "format/decode.h"

/** All zeros is empty. */
struct tacho_deferred_samples {
	/** Samples that wait no longer, as whole records. The caller takes them out. */
	struct tacho_text ready;

	/* Private. */
	struct tacho_table threads;
	uint64_t round;
	size_t waiting, overdue; /* threads; those that have waited since before this round */
};

void tacho_deferred_samples_fini(struct tacho_deferred_samples *deferred);

/** Keep a sample that awaits user frames, and whose callchain lies within its record. */
TACHO_MUST_CHECK struct tacho_error *tacho_deferred_samples_hold(
	struct tacho_deferred_samples *deferred, const struct tacho_sample *sample);

/** Make a thread's samples ready. Those that `frames` is not for, as if it is NULL, get none. */
void tacho_deferred_samples_release(struct tacho_deferred_samples *deferred, int32_t tid,
				    const struct tacho_deferred *frames);
void tacho_deferred_samples_release_all(struct tacho_deferred_samples *deferred);

/** A record may come one round late, and no later. */
static inline bool tacho_deferred_samples_hold_round(const struct tacho_deferred_samples *deferred)
{
	return deferred->overdue;
}

void tacho_deferred_samples_end_round(struct tacho_deferred_samples *deferred);

#endif
