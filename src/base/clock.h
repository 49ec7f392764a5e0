/* Clocks, and the times of files. */
#ifndef TACHO_BASE_CLOCK_H
#define TACHO_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define TACHO_NS_PER_MS UINT64_C(1000000)
#define TACHO_NS_PER_S UINT64_C(1000000000)

/** 0 for a time before 1970. */
static inline uint64_t tacho_timespec_ns(struct timespec time)
{
	return time.tv_sec < 0 ? 0
			       : (uint64_t)time.tv_sec * TACHO_NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t tacho_clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return tacho_timespec_ns(now);
}

static inline uint64_t tacho_clock_ns(void)
{
	return tacho_clock_read_ns(CLOCK_MONOTONIC);
}

static inline bool tacho_time_is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

#endif
