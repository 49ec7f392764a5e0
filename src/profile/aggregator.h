/* The work for each sample: reduce it to integers, and add it to one worker's own table. */
#ifndef TACHO_PROFILE_AGGREGATOR_H
#define TACHO_PROFILE_AGGREGATOR_H

#include "profile/aggregator_state.h"

/** NULL without memory. */
struct tacho_aggregator *tacho_aggregator_new(const struct tacho_profile *profile, uint32_t input,
					      unsigned index);
void tacho_aggregator_free(struct tacho_aggregator *aggregator);

/** A tool's `sample`, with an aggregator as its state. */
struct tacho_error *tacho_aggregator_sample(void *state, const struct tacho_sample *sample,
					    const struct tacho_recorded_event *event,
					    const struct tacho_machine *machine);

/** The same, for a recording that has waits. */
struct tacho_error *tacho_aggregator_sample_or_wait(void *state, const struct tacho_sample *sample,
						    const struct tacho_recorded_event *event,
						    const struct tacho_machine *machine);

/** Call before reading the tables. */
TACHO_MUST_CHECK struct tacho_error *tacho_aggregator_flush(struct tacho_aggregator *aggregator);

/** Forget all that was aggregated. */
TACHO_MUST_CHECK struct tacho_error *tacho_aggregator_clear(struct tacho_aggregator *aggregator);

#endif
