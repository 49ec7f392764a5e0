/* The levels of sampling, for the rings that machines of any size allow an ordinary user. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "capture/fit.h"

#define KIB ((size_t)1024)

static uint32_t wait_ms(size_t threads, size_t cpus)
{
	return tacho_contention_wait_ms((struct tacho_contention){ true, threads, cpus });
}

static struct tacho_levels levels_of(size_t ring_size, size_t cpus, bool flexible_rate)
{
	return tacho_levels_make(&(struct tacho_levels_opts){
		ring_size, TACHO_DEFAULT_FREQUENCY, TACHO_MAX_STACK_BYTES, flexible_rate,
		wait_ms(1, cpus), wait_ms(TACHO_MAX(256, 12 * cpus), cpus) });
}

static void test_some_level_outlasts_any_crowd(void **state)
{
	static const struct {
		size_t cpus, ring_kib;
		uint32_t shallow_hz, deep_hz; /* the least, for one thread */
		size_t max_levels;
	} machines[] = {
		{ 1, 8192, 4000, 4000, 6 }, { 2, 4096, 4000, 4000, 6 }, { 4, 2048, 4000, 4000, 6 },
		{ 8, 1024, 2000, 2000, 6 }, { 16, 512, 4000, 1000, 4 }, { 64, 256, 2000, 500, 4 },
		{ 256, 256, 2000, 500, 4 },
	};

	(void)state;
	for (size_t i = 0; i < TACHO_COUNT(machines); i++) {
		const size_t cpus = machines[i].cpus;
		const struct tacho_levels levels =
			levels_of(machines[i].ring_kib * KIB, cpus, true);

		assert_in_range(levels.count, 2, machines[i].max_levels);
		for (size_t threads = 1; threads <= 256; threads++) {
			const uint32_t wait = wait_ms(threads, cpus);
			const struct tacho_level deep =
				levels.items[tacho_levels_choose(&levels, wait, false)];
			const struct tacho_level shallow =
				levels.items[tacho_levels_choose(&levels, wait, true)];

			assert_int_equal(deep.stack_bytes, TACHO_MAX_STACK_BYTES);
			assert_true(deep.lasts_ms >= wait && shallow.lasts_ms >= wait);
			assert_true(deep.frequency >= (threads > 1 ? 100 : machines[i].deep_hz));
			assert_true(shallow.frequency >=
				    (threads > 1 ? 400 : machines[i].shallow_hz));
		}
	}
}

static void test_a_given_rate_only_shortens_the_copy(void **state)
{
	const struct tacho_levels levels = levels_of(4096 * KIB, 2, false);

	(void)state;
	assert_int_equal(levels.count, 2);
	assert_int_equal(levels.items[1].frequency, TACHO_DEFAULT_FREQUENCY);
	assert_int_equal(tacho_levels_choose(&levels, wait_ms(1, 2), true), 0);
	assert_int_equal(tacho_levels_choose(&levels, wait_ms(200, 2), false), 0);
	assert_int_equal(tacho_levels_choose(&levels, wait_ms(200, 2), true), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_some_level_outlasts_any_crowd),
		cmocka_unit_test(test_a_given_rate_only_shortens_the_copy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
