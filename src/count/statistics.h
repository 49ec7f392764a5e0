/* The mean of repeated measurements, and how sure it is. */
#ifndef TACHO_COUNT_STATISTICS_H
#define TACHO_COUNT_STATISTICS_H

#include <math.h>

#include "base/macros.h"

/** How sure it is that every change of a comparison lies in its interval. */
#define TACHO_CONFIDENCE 0.99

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

/** The same for the normal distribution. */
double tacho_normal_z(double confidence);

/** Each test is a chance to be fooled, so they share the risk (Bonferroni's correction). */
static inline double tacho_confidence_for_each(double confidence, size_t tests)
{
	return 1 - (1 - confidence) / (double)TACHO_MAX(tests, 1);
}

struct tacho_change {
	double before, difference;
	double margin; /* half the width of the difference's interval; NAN if it is unknown */
};

/** Whether it is beyond noise. */
static inline bool tacho_change_is_real(struct tacho_change change)
{
	return fabs(change.difference) > change.margin;
}

#endif
