/*
 * A new thread copies its parent's events early in clone(), and shows in /proc only at the end. In
 * between, where the parent may be preempted, it is out of reach of all that is done to the events.
 */
#ifndef TACHO_KERNEL_CLONE_RACE_H
#define TACHO_KERNEL_CLONE_RACE_H

#include "kernel/target.h"

/**
 * Wait until the target's threads from `first` on have left any clone() that they are in now: each
 * has slept, ended, or run for longer than that call takes. Gives up at `until_ns`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_clones_await(const struct tacho_target *target,
							size_t first, uint64_t until_ns);

/** The same for all the threads that the target's processes have by now. */
TACHO_MUST_CHECK struct tacho_error *tacho_clones_await_all(const struct tacho_target *target,
							    uint64_t until_ns);

#endif
