#include "capture/levels.h"

#include <math.h>

#include "format/recording.h"

#define OTHER_SAMPLE_BYTES 512
/* Each level is one more event for every thread and CPU, so it must make this much difference. */
#define MIN_STEP 2
#define MAX_STEP 8

size_t tacho_ring_capacity(size_t ring_size, uint32_t stack_bytes)
{
	return (ring_size - 1) /
	       TACHO_MIN((size_t)stack_bytes + OTHER_SAMPLE_BYTES, (size_t)TACHO_MAX_RECORD_SIZE);
}

static struct tacho_level level_for(const struct tacho_levels_opts *opts, uint32_t stack_bytes,
				    uint32_t wait_ms)
{
	const uint64_t capacity = tacho_ring_capacity(opts->ring_size, stack_bytes);
	const uint64_t safe = opts->flexible_rate ? capacity * 1000 / wait_ms : UINT32_MAX;
	const uint32_t frequency = (uint32_t)TACHO_MAX(TACHO_MIN(safe, opts->frequency), 1);

	return (struct tacho_level){ frequency, stack_bytes,
				     (uint32_t)TACHO_MIN(capacity * 1000 / frequency, UINT32_MAX) };
}

static bool is_as_good(struct tacho_level known, struct tacho_level other)
{
	return known.stack_bytes >= other.stack_bytes &&
	       known.frequency * MIN_STEP > other.frequency &&
	       (uint64_t)known.lasts_ms * MIN_STEP > other.lasts_ms;
}

static void offer(struct tacho_levels *levels, struct tacho_level level)
{
	for (size_t i = 0; i < levels->count; i++)
		if (is_as_good(levels->items[i], level))
			return;
	if (levels->count < TACHO_MAX_LEVELS)
		levels->items[levels->count++] = level;
}

struct tacho_levels tacho_levels_make(const struct tacho_levels_opts *opts)
{
	const struct tacho_level quiet = level_for(opts, opts->stack_bytes, opts->shortest_wait_ms);
	const struct tacho_level crowded =
		level_for(opts, opts->stack_bytes, opts->longest_wait_ms);
	struct tacho_levels levels = { { quiet }, 1, opts->frequency };
	const bool can_shorten = opts->stack_bytes >= MIN_STEP * TACHO_SHORT_COPY_BYTES;

	if (quiet.lasts_ms < opts->longest_wait_ms) {
		if (crowded.frequency < quiet.frequency)
			levels.items[levels.count++] = crowded;
		if (can_shorten)
			offer(&levels,
			      level_for(opts, TACHO_SHORT_COPY_BYTES, opts->longest_wait_ms));
	}
	if (can_shorten && quiet.frequency * MIN_STEP <= opts->frequency)
		offer(&levels, level_for(opts, TACHO_SHORT_COPY_BYTES, opts->shortest_wait_ms));
	if (quiet.frequency <= MAX_STEP * crowded.frequency)
		return levels;

	const uint32_t middle_ms = (uint32_t)sqrt((double)quiet.lasts_ms * crowded.lasts_ms);
	offer(&levels, level_for(opts, opts->stack_bytes, middle_ms));
	if (can_shorten)
		offer(&levels, level_for(opts, TACHO_SHORT_COPY_BYTES, middle_ms));
	return levels;
}

static bool is_better(struct tacho_level a, struct tacho_level b, uint32_t wait_ms)
{
	if (a.lasts_ms < wait_ms || b.lasts_ms < wait_ms)
		return TACHO_MIN(a.lasts_ms, wait_ms) > b.lasts_ms;
	return a.frequency != b.frequency ? a.frequency > b.frequency
					  : a.stack_bytes > b.stack_bytes;
}

size_t tacho_levels_choose(const struct tacho_levels *levels, uint32_t wait_ms, bool shallow)
{
	size_t best = 0;

	for (size_t i = 1; i < levels->count; i++)
		if ((shallow || !tacho_level_is_short(levels, i)) &&
		    is_better(levels->items[i], levels->items[best], wait_ms))
			best = i;
	return best;
}
