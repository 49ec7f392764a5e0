/* The mean of repeated measurements, and how sure it is. */
#ifndef TACHO_COUNT_SPREAD_H
#define TACHO_COUNT_SPREAD_H

#include "base/macros.h"

/** All zeros is empty. */
struct tacho_spread {
	uint64_t count;
	double mean, squares; /* the sum of the squared distances from the mean */
};

void tacho_spread_add(struct tacho_spread *spread, double value);

/** The standard error of the mean; 0 for fewer than two values. */
double tacho_spread_error(const struct tacho_spread *spread);

/** The standard error in percent of the mean; 0 if that is 0. */
double tacho_spread_percent(const struct tacho_spread *spread);

/** The t within which, on both sides, Student's distribution has this much of its weight. */
double tacho_student_t(double confidence, uint64_t freedom);

/** One quantity, measured in pairs of runs. All zeros is empty. */
struct tacho_pairs {
	struct tacho_spread before, after, difference;
};

void tacho_pairs_add(struct tacho_pairs *pairs, double before, double after);

/**
 * Half the width of the confidence interval of the mean difference, from two pairs or more.
 *
 * `step` is the finest difference that a measurement can show. Rounding to it counts as noise, so
 * that a few equal small counts prove nothing.
 */
double tacho_pairs_margin(const struct tacho_pairs *pairs, double confidence, double step);

#endif
