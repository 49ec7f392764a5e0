/*
 * The ways of sampling that a recording moves between.
 *
 * The kernel gives each sample the room of a full stack copy, however little it fills, and cannot
 * change the rate or the size for threads that have inherited an event. So each level is an event
 * of its own, and one of them is on at a time.
 */
#ifndef TACHO_CAPTURE_LEVELS_H
#define TACHO_CAPTURE_LEVELS_H

#include "base/macros.h"

#define TACHO_MAX_LEVELS 6
#define TACHO_SHORT_COPY_BYTES 16384

struct tacho_level {
	uint32_t frequency, stack_bytes;
	uint32_t lasts_ms; /* a ring that nothing drains */
};

/** The first has full copies, at the rate that the rings allow on a quiet machine. */
struct tacho_levels {
	struct tacho_level items[TACHO_MAX_LEVELS];
	size_t count;
	uint32_t wanted_frequency;
};

struct tacho_levels_opts {
	size_t ring_size;
	uint32_t frequency, stack_bytes; /* as wanted */
	bool flexible_rate;
	uint32_t shortest_wait_ms, longest_wait_ms; /* for a drainer */
};

/** How many samples with this copy a ring holds. */
size_t tacho_ring_capacity(size_t ring_size, uint32_t stack_bytes);

struct tacho_levels tacho_levels_make(const struct tacho_levels_opts *opts);

/**
 * The fastest level whose ring lasts for `wait_ms`, or else the one that lasts longest. Short
 * copies are considered only if `shallow`.
 */
size_t tacho_levels_choose(const struct tacho_levels *levels, uint32_t wait_ms, bool shallow);

static inline bool tacho_level_is_short(const struct tacho_levels *levels, size_t level)
{
	return levels->items[level].stack_bytes < levels->items[0].stack_bytes;
}

#endif
