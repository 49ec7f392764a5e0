/* A limit on how much a cost may rise. */
#ifndef TACHO_COUNT_GATE_H
#define TACHO_COUNT_GATE_H

#include "count/statistics.h"

/** All zeros is none. */
struct tacho_gate {
	bool is_set;
	double percent;
};

/** Of several, the greatest counts. */
enum tacho_gate_verdict {
	TACHO_GATE_PASS,	 /* all of the change's interval is within the limit */
	TACHO_GATE_INCONCLUSIVE, /* the limit is in the interval */
	TACHO_GATE_FAIL,	 /* all of the interval is above the limit */
};

static inline enum tacho_gate_verdict tacho_gate_judge(struct tacho_gate gate,
						       struct tacho_change change)
{
	const double limit = change.before * gate.percent / 100;

	if (change.difference - change.margin > limit)
		return TACHO_GATE_FAIL;
	return change.difference + change.margin <= limit ? TACHO_GATE_PASS
							  : TACHO_GATE_INCONCLUSIVE;
}

#endif
