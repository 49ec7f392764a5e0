/*
 * How long each thread was on each kind of core.
 *
 * To the kernel, a counter that waits for its turn and one whose thread is on another kind of core
 * are alike: enabled, and not running. Only the first has missed events.
 */
#ifndef TACHO_COUNT_RESIDENCY_H
#define TACHO_COUNT_RESIDENCY_H

#include <tacho/records.h>

#include "base/error.h"
#include "base/vec.h"

/** A software event that runs while one thread is on one CPU. */
struct tacho_cpu_timer {
	const char *pmu;
	int cpu, fd;
	uint64_t now_ns, mark_ns;
};

/** All zeros is empty. */
struct tacho_residency {
	TACHO_VEC(struct tacho_cpu_timer) timers; /* each thread's in turn */
	size_t per_thread;
};

void tacho_residency_fini(struct tacho_residency *residency);

/** Time the kind of core of a PMU, whose name must last, if that is not yet done. */
TACHO_MUST_CHECK struct tacho_error *tacho_residency_add_kind(struct tacho_residency *residency,
							      const char *pmu,
							      const char *cpu_list);

/** Open the timers, stopped, once every kind has been added. */
TACHO_MUST_CHECK struct tacho_error *tacho_residency_open(struct tacho_residency *residency,
							  const struct tacho_thread_entry *threads,
							  size_t count, bool inherit, bool on_exec);

void tacho_residency_switch(const struct tacho_residency *residency, bool on);
void tacho_residency_read(struct tacho_residency *residency);
void tacho_residency_mark(struct tacho_residency *residency);

/** A NULL PMU is every kind. */
uint64_t tacho_residency_ns(const struct tacho_residency *residency, const char *pmu, size_t thread,
			    bool since_mark);

#endif
