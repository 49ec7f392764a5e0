/* The mean of repeated measurements, and how sure it is. */
#ifndef TACHO_COUNT_STATISTICS_H
#define TACHO_COUNT_STATISTICS_H

#include "base/macros.h"

/** All zeros is empty. */
struct tacho_spread {
	uint64_t count;
	double mean, squares; /* the sum of the squared distances from the mean */
};

void tacho_spread_add(struct tacho_spread *spread, double value);

/** Add all the values of `other`. */
void tacho_spread_merge(struct tacho_spread *spread, const struct tacho_spread *other);

/** The standard error of the mean; 0 for fewer than two values. */
double tacho_spread_error(const struct tacho_spread *spread);

/** The standard error in percent of the mean; 0 if that is 0. */
double tacho_spread_percent(const struct tacho_spread *spread);

/** The t within which, on both sides, Student's distribution has this much of its weight. */
double tacho_student_t(double confidence, uint64_t freedom);

#endif
