/* A stack table's samples in a few steps of time, handed out in order, a bounded part at a time. */
#ifndef TACHO_PROFILE_STACK_STEPS_H
#define TACHO_PROFILE_STACK_STEPS_H

#include "profile/stack_table.h"

#define TACHO_STEP_BITS 9

struct tacho_stack_steps;

/**
 * Give tracks and a quantum to a table that was made with `without_samples`. With `by_thread`, each
 * input's times start at 0 and take at most `most_steps`, which fits in TACHO_STEP_BITS; otherwise
 * all times are 0. The table, the profile and the options must outlive the result.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_steps_new(
	struct tacho_stack_table *stack_table, const struct tacho_profile *profile,
	const struct tacho_stack_table_opts *opts, uint32_t most_steps,
	struct tacho_stack_steps **out);
void tacho_stack_steps_free(struct tacho_stack_steps *steps);
TACHO_DEFINE_SCOPED(tacho_stack_steps, tacho_stack_steps_free)

/** `unit` divides all of the track's periods. Its `count` is of the samples before this one. */
typedef struct tacho_error *tacho_step_visitor(void *context, const struct tacho_track *track,
					       uint64_t unit,
					       const struct tacho_stack_table_sample *sample);

/** By track, time, node and state, with those that are alike as one. Only once. */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_steps_each(struct tacho_stack_steps *steps,
							    tacho_step_visitor *visit,
							    void *context);

#endif
