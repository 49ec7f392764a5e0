/* Histograms, against a sorted array of the same values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/histogram.h"

#define VALUES 1000

static int by_value(const void *a, const void *b)
{
	return TACHO_CMP(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void test_percentiles_of_merged_halves(void **state)
{
	TACHO_LOCAL(tacho_histogram) all = { 0 };
	TACHO_LOCAL(tacho_histogram) half = { 0 };
	uint64_t values[VALUES], total = 0;

	(void)state;
	for (uint64_t i = 0; i < VALUES; i++) {
		values[i] = tacho_hash_mix(1, i) >> (20 + (i + 20) % 44);
		total += values[i];
		assert_true(tacho_histogram_add(i < VALUES / 2 ? &all : &half, values[i]));
	}
	assert_true(tacho_histogram_merge(&all, &half));
	qsort(values, VALUES, sizeof(*values), by_value);
	assert_int_equal(all.count, VALUES);
	assert_int_equal(all.total, total);
	assert_int_equal(tacho_histogram_percentile(&all, 0), values[0]);
	assert_int_equal(tacho_histogram_percentile(&all, 100), values[VALUES - 1]);
	for (int rank = 1; rank <= VALUES; rank++) {
		const uint64_t value = values[rank - 1];

		assert_in_range(tacho_histogram_percentile(&all, rank / 10.0), value - value / 250,
				value + value / 250);
	}
}

static void test_bins_cover_the_whole_range(void **state)
{
	static const uint64_t values[] = { 1024, 0, UINT64_MAX, 1023, 2047, 1 };
	TACHO_LOCAL(tacho_histogram) histogram = { 0 };
	struct tacho_histogram_bin bins[TACHO_MAX_HISTOGRAM_BINS];

	(void)state;
	assert_int_equal(tacho_histogram_bins(&histogram, bins), 0);
	assert_int_equal(tacho_histogram_percentile(&histogram, 50), 0);
	for (size_t i = 0; i < TACHO_COUNT(values); i++)
		assert_true(tacho_histogram_add(&histogram, values[i]));
	assert_int_equal(tacho_histogram_bins(&histogram, bins), TACHO_MAX_HISTOGRAM_BINS);
	for (size_t bin = 0; bin < TACHO_MAX_HISTOGRAM_BINS; bin++) {
		uint64_t count = 0;

		for (size_t i = 0; i < TACHO_COUNT(values); i++)
			count += values[i] >= bins[bin].low && values[i] <= bins[bin].high;
		assert_int_equal(bins[bin].count, count);
		assert_int_equal(bins[bin].low, bin ? bins[bin - 1].high + 1 : 0);
	}
	assert_int_equal(bins[TACHO_MAX_HISTOGRAM_BINS - 1].high, UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_percentiles_of_merged_halves),
		cmocka_unit_test(test_bins_cover_the_whole_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
