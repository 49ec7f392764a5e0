/* The one rule for whether a row, a frame or the total differs between two single recordings. */
#ifndef TACHO_REPORT_DIFF_NOISE_H
#define TACHO_REPORT_DIFF_NOISE_H

#include "count/statistics.h"
#include "profile/profile.h"

/* Of a total's variance as random samples: threads end between samples, and some are lost. */
#define TACHO_LEAST_SAMPLING_SHARE 0.1

/** How much chance moves the amounts of one event, from the baseline to another input. */
struct tacho_noise {
	double deviations;    /* standard ones, that a change must pass */
	double run_deviation; /* of the change from one run to the next, as a share of the amount */
	struct tacho_noise_side {
		double whole;  /* the input's amount of the event, before any filter */
		double period; /* of a sample; 0 where the event is counted and not sampled */
	} sides[2];
};

/**
 * For `tests` rows or frames that are judged together. Between two runs of one program, all of
 * them together are noise with TACHO_CONFIDENCE. It reads every entry of a --wall recording.
 */
struct tacho_noise tacho_noise_of_parts(const struct tacho_profile *profile, uint32_t event,
					uint32_t input, size_t tests);

/** For the total, which is one test, and steadier than its parts. */
struct tacho_noise tacho_noise_of_total(const struct tacho_profile *profile, uint32_t event,
					uint32_t input);

/**
 * `before` and `after` are sums of periods. Give the result to tacho_change_is_real.
 * The page judges what its user selects, so web/comparison.js has this formula too.
 */
struct tacho_change tacho_noise_judge(const struct tacho_noise *noise, uint64_t before,
				      uint64_t after);

/** What one of an input's samples weighs; 0 if it has none, or the event is counted. */
double tacho_sample_period(const struct tacho_profile *profile, uint32_t event, uint32_t input);

/** After tacho_profile_diagnose: fails if an input lacks part of its total, as a gate must. */
TACHO_MUST_CHECK struct tacho_error *tacho_check_totals(const struct tacho_profile *profile);

#endif
