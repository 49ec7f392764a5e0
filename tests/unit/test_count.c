/* Counter sets, scaling, and the statistics of comparisons. */
#include <math.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <tacho/count.h>

#include "count/comparison.h"
#include "support/check.h"

/* Sanitizers fault on their own bookkeeping too. */
#define assert_faults(count, pages)                                                                \
	assert_in_range((count).value, pages, (pages) + (pages) / 4 + 20)

static __attribute__((no_sanitize("address", "thread"))) void *touch(void *pages)
{
	const size_t page = (size_t)getpagesize(), size = (uintptr_t)pages * page;
	/* Not through the C library, where ThreadSanitizer would touch a shadow of the pages. */
	volatile char *bytes = (char *)syscall(SYS_mmap, NULL, size, PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);

	madvise((void *)bytes, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		bytes[at] = 1;
	syscall(SYS_munmap, bytes, size);
	return NULL;
}

#define PAGES(count) ((void *)(uintptr_t)(count))

TEST(a_set_counts_between_starts_and_stops)
{
	struct tacho_count counts[2];
	struct tacho_counter_set *set;

	assert_ok(tacho_counter_set_open("task-clock:u,page-faults:u", NULL, &set));
	assert_int_equal(tacho_counter_set_size(set), 2);
	assert_string_equal(tacho_counter_set_name(set, 1), "page-faults:u");
	assert_null(tacho_counter_set_name(set, 2));
	assert_null(tacho_counter_set_warning(set, 0));
	for (int span = 0; span < 2; span++) {
		touch(PAGES(1000));
		assert_ok(tacho_counter_set_start(set));
		touch(PAGES(200));
		assert_ok(tacho_counter_set_stop(set));
	}
	assert_ok(tacho_counter_set_read(set, counts, 2));
	assert_faults(counts[1], 400);
	assert_true(counts[0].value > 0 && counts[0].running_ns == counts[0].enabled_ns);

	assert_ok(tacho_counter_set_reset(set));
	assert_ok(tacho_counter_set_read(set, counts, 2));
	assert_memory_equal(counts, &((struct tacho_count[2]){ 0 }), sizeof(counts));
	assert_ok(tacho_counter_set_start(set));
	touch(PAGES(100));
	assert_ok(tacho_counter_set_read(set, counts, 2));
	assert_faults(counts[1], 100);
	assert_fails(tacho_counter_set_read(set, counts, 1), TACHO_ERR_INVALID, "room for 1");
	tacho_counter_set_close(set);
}

TEST(other_threads_count_only_if_inherited)
{
	for (uint64_t flags = 0; flags <= TACHO_COUNTER_SET_INHERIT; flags++) {
		const struct tacho_counter_set_opts opts = { sizeof(opts), .flags = flags };
		struct tacho_counter_set *set;
		struct tacho_count count;
		pthread_t thread;

		assert_ok(tacho_counter_set_open("faults:u", &opts, &set));
		assert_ok(tacho_counter_set_start(set));
		assert_int_equal(pthread_create(&thread, NULL, touch, PAGES(10000)), 0);
		touch(PAGES(5000));
		pthread_join(thread, NULL);
		assert_ok(tacho_counter_set_read(set, &count, 1));
		assert_faults(count, flags ? 15000 : 5000);
		tacho_counter_set_close(set);
	}
}

TEST(a_set_refuses_what_it_cannot_count)
{
	const struct tacho_counter_set_opts newer = { sizeof(newer), .flags = 1 << 20 };
	struct tacho_counter_set *set = NULL;

	assert_fails(tacho_counter_set_open("fualts", NULL, &set), TACHO_ERR_NOT_FOUND, "faults");
	assert_fails(tacho_counter_set_open("duration_time", NULL, &set), TACHO_ERR_INVALID,
		     "task-clock");
	assert_fails(tacho_counter_set_open("faults:u,software/config=999/u", NULL, &set),
		     TACHO_ERR_UNSUPPORTED, "config=999");
	assert_fails(tacho_counter_set_open("faults", &newer, &set), TACHO_ERR_UNSUPPORTED,
		     "newer");
	assert_null(set);
	tacho_counter_set_close(NULL);
}

TEST(scaling_does_not_overflow)
{
	const uint64_t day_ns = UINT64_C(86400000000000);

	assert_int_equal(
		tacho_reading_scaled((struct tacho_reading){ 4 * day_ns, 3 * day_ns, day_ns }),
		12 * day_ns);
	assert_int_equal(tacho_reading_scaled((struct tacho_reading){ UINT64_MAX, 2, 1 }),
			 UINT64_MAX);
}

/* A thread ran for 30 on one kind of core and 10 on the other, and waited for a counter for 40. */
TEST(time_on_another_kind_of_core_is_not_scaled_up)
{
	struct tacho_counter_instance instances[] = { { .cpu = -1, .now = { 300, 80, 30 } },
						      { .cpu = -1, .now = { 50, 80, 10 } } };
	struct tacho_counter peer[] = { { .next_peer = 1, .instances = { &instances[0], 1, 1 } },
					{ .instances = { &instances[1], 1, 1 } } };
	const struct tacho_counts counts = { .counters = { peer, 2, 2 } };

	peer[0].live.attr.config = UINT64_C(4) << PERF_PMU_TYPE_SHIFT;
	peer[1].live.attr.config = UINT64_C(10) << PERF_PMU_TYPE_SHIFT;
	assert_int_equal(tacho_reading_scaled(tacho_counter_reading(&counts, &peer[0], 0, false)),
			 600);
	assert_int_equal(tacho_reading_scaled(tacho_counter_reading(&counts, &peer[1], 0, false)),
			 100);
}

TEST(students_t_agrees_with_the_tables)
{
	static const struct {
		double confidence;
		uint64_t freedom;
		double t;
	} cases[] = { { 0.95, 1, 12.706 },
		      { 0.95, 2, 4.303 },
		      { 0.99, 9, 3.250 },
		      { 0.99, 30, 2.750 },
		      { 0.999, 120, 3.373 } };

	for (size_t i = 0; i < TACHO_COUNT(cases); i++)
		assert_true(fabs(tacho_student_t(cases[i].confidence, cases[i].freedom) -
				 cases[i].t) < 0.001);
}

/* Around 1, with a spread of about 1%; one run in twenty is held up by as much as a half. */
static double noise(uint64_t *seed)
{
	double sum = 0;

	for (int i = 0; i < 12; i++)
		sum += (double)(next_random(seed) % 1000) / 1000 - 0.5;
	return 1 + sum / 100 +
	       (next_random(seed) % 20 ? 0 : (double)(next_random(seed) % 50) / 100);
}

/* In how many of 1,000 comparisons of 20 pairs the elapsed time differs, on a slowing machine. */
static int count_findings(double factor)
{
	const struct tacho_metrics none = { 0 };
	const struct tacho_counts counts = { 0 };
	uint64_t seed = 4;
	int findings = 0;

	for (int trial = 0; trial < 1000; trial++) {
		TACHO_LOCAL(tacho_comparison) comparison = { 0 };
		struct tacho_aggregate aggregate = { .counts = &counts };

		while (comparison.runs < 40) {
			aggregate.elapsed_ns.mean =
				1e9 * noise(&seed) * (1 + comparison.runs / 500.0) *
				(tacho_comparison_side(&comparison) ? factor : 1);
			assert_ok(tacho_comparison_add(&comparison, &aggregate, &none));
		}

		struct tacho_change change =
			tacho_comparison_judge(&comparison, comparison.quantities.items);
		findings += fabs(change.difference) > change.margin;
	}
	return findings;
}

TEST(comparisons_are_as_sure_as_they_say)
{
	assert_in_range(count_findings(1), 0, 20);
	assert_in_range(count_findings(1.1), 980, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_set_counts_between_starts_and_stops),
		cmocka_unit_test(other_threads_count_only_if_inherited),
		cmocka_unit_test(a_set_refuses_what_it_cannot_count),
		cmocka_unit_test(scaling_does_not_overflow),
		cmocka_unit_test(time_on_another_kind_of_core_is_not_scaled_up),
		cmocka_unit_test(students_t_agrees_with_the_tables),
		cmocka_unit_test(comparisons_are_as_sure_as_they_say),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
