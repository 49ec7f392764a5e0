#include "base/histogram.h"

#include <math.h>

/* Each power of two has this many buckets, and smaller values have one each. */
#define STEP_BITS 7
#define STEPS (1U << STEP_BITS)

static unsigned bit_width(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint32_t bucket_of(uint64_t value)
{
	const unsigned shift = TACHO_MAX(bit_width(value), STEP_BITS + 1) - (STEP_BITS + 1);

	return shift * STEPS + (uint32_t)(value >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
	const unsigned shift = TACHO_MAX(bucket / STEPS, 1) - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

void tacho_histogram_fini(struct tacho_histogram *histogram)
{
	tacho_vec_fini(&histogram->buckets);
	*histogram = (struct tacho_histogram){ 0 };
}

/* Make buckets for the values from `min` to `max`, and take those as extremes. */
static bool widen(struct tacho_histogram *histogram, uint64_t min, uint64_t max)
{
	const size_t had = histogram->buckets.count;

	if (had && min >= histogram->min && max <= histogram->max)
		return true;
	min = had ? TACHO_MIN(min, histogram->min) : min;
	max = TACHO_MAX(max, histogram->max);

	const uint32_t first = bucket_of(min);
	const size_t count = bucket_of(max) - first + 1;
	const size_t below = had ? histogram->first_bucket - first : 0;
	if (!tacho_vec_reserve(&histogram->buckets, count - had))
		return false;

	uint64_t *buckets = histogram->buckets.items;
	memmove(buckets + below, buckets, had * sizeof(*buckets));
	memset(buckets, 0, below * sizeof(*buckets));
	memset(buckets + below + had, 0, (count - below - had) * sizeof(*buckets));
	histogram->buckets.count = count;
	histogram->first_bucket = first;
	histogram->min = min;
	histogram->max = max;
	return true;
}

bool tacho_histogram_add(struct tacho_histogram *histogram, uint64_t value)
{
	if (!widen(histogram, value, value))
		return false;
	histogram->buckets.items[bucket_of(value) - histogram->first_bucket]++;
	histogram->count++;
	histogram->total += value;
	return true;
}

bool tacho_histogram_merge(struct tacho_histogram *histogram, const struct tacho_histogram *from)
{
	if (from->count && !widen(histogram, from->min, from->max))
		return false;
	for (size_t i = 0; i < from->buckets.count; i++)
		histogram->buckets.items[from->first_bucket - histogram->first_bucket + i] +=
			from->buckets.items[i];
	histogram->count += from->count;
	histogram->total += from->total;
	return true;
}

uint64_t tacho_histogram_percentile(const struct tacho_histogram *histogram, double percent)
{
	/* The margin keeps 99.9% of 1,000 at 999, whichever way the product is rounded. */
	const double rank = ceil((double)histogram->count * percent / 100 * (1 - 1e-14));
	uint64_t seen = 0;

	if (rank <= 1)
		return histogram->min;
	for (uint32_t i = 0; i < histogram->buckets.count && rank < (double)histogram->count; i++) {
		const uint64_t middle = middle_of(histogram->first_bucket + i);

		seen += histogram->buckets.items[i];
		if ((double)seen >= rank)
			return TACHO_MIN(TACHO_MAX(middle, histogram->min), histogram->max);
	}
	return histogram->max;
}

size_t tacho_histogram_bins(const struct tacho_histogram *histogram,
			    struct tacho_histogram_bin out[static TACHO_MAX_HISTOGRAM_BINS])
{
	const unsigned first = bit_width(histogram->min);
	const size_t count = histogram->count ? bit_width(histogram->max) - first + 1 : 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t low = first + i ? UINT64_C(1) << (first + i - 1) : 0;

		out[i] = (struct tacho_histogram_bin){ .low = low, .high = low ? 2 * low - 1 : 0 };
	}
	for (uint32_t i = 0; i < histogram->buckets.count; i++)
		out[bit_width(middle_of(histogram->first_bucket + i)) - first].count +=
			histogram->buckets.items[i];
	return count;
}
