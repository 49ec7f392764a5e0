/*
 * If a thread's timer falls due as it leaves the CPU, the kernel sets it to 10 us of the next run.
 * A thread that always runs for about that long can put its sample off again and again.
 */
#ifndef TACHO_RECORD_WAITS_MISSED_TICKS_H
#define TACHO_RECORD_WAITS_MISSED_TICKS_H

#include <stdint.h>

/** A thread's. Start with 0. */
struct tacho_missed_ticks {
	uint64_t brief_ns; /* in such runs since its last sample */
};

void tacho_missed_ticks_add_run(struct tacho_missed_ticks *missed, uint64_t run_ns);

/**
 * At a sample: the time of the whole periods that it also stands for. That is taken from
 * `unsampled_ns`, which has lost the sample's own period already, and is never more than it.
 */
uint64_t tacho_missed_ticks_take(struct tacho_missed_ticks *missed, uint64_t period_ns,
				 int64_t *unsampled_ns);

#endif
