/* Giving each event of a group a counter, as far as the tables tell. */
#ifndef TACHO_EVENT_COUNTERS_H
#define TACHO_EVENT_COUNTERS_H

#include "event/parsed.h"

#define TACHO_NO_COUNTER (-1)

/**
 * Set out[i] to the counter of events[i], or to TACHO_NO_COUNTER if it needs none.
 *
 * The error is TACHO_ERR_LIMIT, with the reason, if no assignment exists; and
 * TACHO_ERR_UNSUPPORTED if no table says what counters there are.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_counters_assign(struct tacho_catalog *catalog,
							   const struct tacho_event *const *events,
							   size_t count, int *out);

#endif
