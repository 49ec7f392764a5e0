#include "count/statistics.h"

/* Welford's method, which keeps its precision where the values are large and close. */
void tacho_spread_add(struct tacho_spread *spread, double value)
{
	double distance = value - spread->mean;

	spread->mean += distance / (double)++spread->count;
	spread->squares += distance * (value - spread->mean);
}

void tacho_spread_merge(struct tacho_spread *spread, const struct tacho_spread *other)
{
	const double distance = other->mean - spread->mean, before = (double)spread->count;

	spread->count += other->count;

	const double share = other->count ? (double)other->count / (double)spread->count : 0;
	spread->mean += distance * share;
	spread->squares += other->squares + distance * distance * before * share;
}

double tacho_spread_error(const struct tacho_spread *spread)
{
	double count = (double)spread->count;

	return count < 2 ? 0 : sqrt(spread->squares / (count - 1) / count);
}

double tacho_spread_percent(const struct tacho_spread *spread)
{
	return spread->mean == 0 ? 0 : 100 * tacho_spread_error(spread) / spread->mean;
}

/* The weight within t = sqrt(freedom) tan(angle): Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double student_weight(double angle, uint64_t freedom)
{
	bool odd = freedom % 2;
	double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;

	for (uint64_t power = odd; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double tacho_student_t(double confidence, uint64_t freedom)
{
	double low = 0, high = M_PI_2;

	while (high - low > 1e-12) {
		double middle = (low + high) / 2;

		if (student_weight(middle, freedom) < confidence)
			low = middle;
		else
			high = middle;
	}
	return sqrt((double)freedom) * tan(low);
}

double tacho_normal_z(double confidence)
{
	double low = 0, high = 10;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle * M_SQRT1_2) > 1 - confidence)
			low = middle;
		else
			high = middle;
	}
	return low;
}
