#include "record/waits/missed_ticks.h"

#include "base/macros.h"

/* The 10 us, and the two ends of a switch in a virtual machine. */
#define LONGEST_BRIEF_RUN_NS 25000

void tacho_missed_ticks_add_run(struct tacho_missed_ticks *missed, uint64_t run_ns)
{
	if (run_ns <= LONGEST_BRIEF_RUN_NS)
		missed->brief_ns += run_ns;
}

uint64_t tacho_missed_ticks_take(struct tacho_missed_ticks *missed, uint64_t period_ns,
				 int64_t *unsampled_ns)
{
	const uint64_t brief_ns = missed->brief_ns;

	missed->brief_ns = 0;
	if (!period_ns || brief_ns <= period_ns || *unsampled_ns <= 0)
		return 0;

	/* Delays of less than a period add up in `unsampled_ns`, until they make one. */
	const uint64_t ticks =
		TACHO_MIN((brief_ns - 1) / period_ns, (uint64_t)*unsampled_ns / period_ns);
	*unsampled_ns -= (int64_t)(ticks * period_ns);
	return ticks * period_ns;
}
