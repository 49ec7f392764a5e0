/*
 * The kernel starts a thread's clock before it stamps the switch in, so that stretch is in both the
 * wait and the clock. In a virtual machine it takes microseconds. A sample that falls due in it is
 * taken as soon as interrupts are enabled, in finish_task_switch.
 */
#ifndef TACHO_RECORD_WAITS_OVERLAP_H
#define TACHO_RECORD_WAITS_OVERLAP_H

#include <stdbool.h>
#include <stdint.h>

/** Start with 0. */
struct tacho_switch_overlap {
	uint64_t delay_ns; /* about the least from a switch in to a sample */
};

/** A sample of the clock. */
struct tacho_clock_tick {
	uint64_t period_ns;
	uint64_t run_ns; /* since its thread was switched in */
	bool in_kernel;
};

/**
 * Whether a sample's time is part of a wait already. `unsampled_ns` is the thread's time on a CPU
 * until its last switch out, less its samples' periods; this takes the sample's from it, if not.
 */
bool tacho_switch_overlap_has(struct tacho_switch_overlap *overlap, struct tacho_clock_tick tick,
			      int64_t *unsampled_ns);

#endif
