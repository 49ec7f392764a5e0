/* The distribution of durations: count, total, extremes and percentiles, in bounded memory. */
#ifndef TACHO_BASE_HISTOGRAM_H
#define TACHO_BASE_HISTOGRAM_H

#include "base/vec.h"

/** All zeros is empty. The count, total and extremes are exact. */
struct tacho_histogram {
	uint64_t count, total, min, max;
	uint32_t first_bucket;
	TACHO_VEC(uint64_t) buckets; /* log-linear, from that of `min` to that of `max` */
};

/** The values from `low` to `high`, both included. */
struct tacho_histogram_bin {
	uint64_t low, high, count;
};

#define TACHO_MAX_HISTOGRAM_BINS 65

void tacho_histogram_fini(struct tacho_histogram *histogram);

/** False without memory, which leaves it as it was. */
bool tacho_histogram_add(struct tacho_histogram *histogram, uint64_t value);

/** Add all the values of `from`. False without memory. */
bool tacho_histogram_merge(struct tacho_histogram *histogram, const struct tacho_histogram *from);

static inline double tacho_histogram_mean(const struct tacho_histogram *histogram)
{
	return histogram->count ? (double)histogram->total / (double)histogram->count : 0;
}

/** The least value that `percent` of the values do not exceed, within 0.4%; 0 if it is empty. */
uint64_t tacho_histogram_percentile(const struct tacho_histogram *histogram, double percent);

/** Count the values by powers of two, from the bin of `min` to that of `max`. Returns how many. */
size_t tacho_histogram_bins(const struct tacho_histogram *histogram,
			    struct tacho_histogram_bin out[static TACHO_MAX_HISTOGRAM_BINS]);

#endif
