#include "record/waits/overlap.h"

#include "base/macros.h"

#define LONGEST_DELAY_NS 50000

static bool is_prompt(struct tacho_switch_overlap *overlap, struct tacho_clock_tick tick)
{
	if (!tick.in_kernel || tick.run_ns > LONGEST_DELAY_NS)
		return false;
	/* It creeps up, so that one unusually quick sample does not set the bar for good. */
	overlap->delay_ns = overlap->delay_ns ? TACHO_MIN(tick.run_ns, overlap->delay_ns * 65 / 64)
					      : tick.run_ns;
	return tick.run_ns <= overlap->delay_ns * 3 / 2;
}

bool tacho_switch_overlap_has(struct tacho_switch_overlap *overlap, struct tacho_clock_tick tick,
			      int64_t *unsampled_ns)
{
	const int64_t period_ns = (int64_t)tick.period_ns, run_ns = (int64_t)tick.run_ns;

	if (is_prompt(overlap, tick) && *unsampled_ns + run_ns < period_ns)
		return true;
	*unsampled_ns -= period_ns;
	return false;
}
