/* The monotonic clock, and the times of files. */
#ifndef TACHO_BASE_CLOCK_H
#define TACHO_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define TACHO_NS_PER_MS UINT64_C(1000000)
#define TACHO_NS_PER_S UINT64_C(1000000000)

static inline uint64_t tacho_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * TACHO_NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline bool tacho_time_is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

#endif
