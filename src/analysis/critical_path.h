/*
 * The critical path: the chain of threads, each woken by the one before, that leads to the end of a
 * run. It has exactly one thread at each time, so its length is the elapsed time.
 */
#ifndef TACHO_ANALYSIS_CRITICAL_PATH_H
#define TACHO_ANALYSIS_CRITICAL_PATH_H

#include "profile/schedule.h"
#include "profile/selection.h"

/**
 * Add it to `out`, unsorted. *out_unexplained_ns is its time in sleeps that another of the threads
 * may have ended, for all that the recording says.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_critical_path_find(const struct tacho_schedule *schedule,
							      struct tacho_thread_ranges *out,
							      uint64_t *out_unexplained_ns);

/** For --critical-path. */
struct tacho_selector tacho_critical_path_selector(void);

#endif
