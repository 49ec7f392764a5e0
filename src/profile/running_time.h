/*
 * Making selected time add up. Samples only estimate how long a thread ran; the selection, less its
 * waits, says exactly. So each thread's samples are scaled to that, or if there are too few to
 * stand for it, the rest becomes "[unsampled]".
 */
#ifndef TACHO_PROFILE_RUNNING_TIME_H
#define TACHO_PROFILE_RUNNING_TIME_H

#include "profile/profile.h"

#define TACHO_UNSAMPLED "[unsampled]"

/** All zeros changes nothing. */
struct tacho_running_time {
	const struct tacho_filter *filter;
	const struct tacho_recorded_event *clock;
	uint64_t step_ns;
	struct tacho_table threads, steps;
};

void tacho_running_time_fini(struct tacho_running_time *running);

/**
 * In a first pass over an input that has waits, once the filter has its selection. `clock` is the
 * event that samples running time. What is unsampled is placed in steps of `step_ns`, if not 0.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_running_time_measure(
	struct tacho_running_time *running, const struct tacho_profile *profile, uint16_t input,
	const struct tacho_recorded_event *clock, uint64_t step_ns);

/** The period that a selected sample of the clock stands for. Any thread may ask. */
uint64_t tacho_running_time_scale(const struct tacho_running_time *running,
				  const struct tacho_sample *sample);

/** After the stream's run: add the unsampled time to one of the profile's events. */
TACHO_MUST_CHECK struct tacho_error *tacho_running_time_add_unsampled(
	const struct tacho_running_time *running, struct tacho_profile *profile, uint16_t event,
	uint16_t input);

#endif
