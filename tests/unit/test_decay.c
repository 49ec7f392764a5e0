/* Decaying a profile: shares stay, and what nothing uses goes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "profile/profile.h"

#define PERIOD 1000

static struct tacho_profile *new_profile(void)
{
	const struct tacho_profile_opts opts = { .needs = TACHO_NEED_SYMBOL | TACHO_NEED_STACK |
							  TACHO_NEED_COMM | TACHO_NEED_THREAD };
	struct tacho_profile *profile = NULL;

	assert_null(tacho_profile_new(&opts, &profile));
	assert_true(tacho_vec_push(&profile->events, (struct tacho_profile_event){ .name = "x" }));
	return profile;
}

/* Samples of a thread that is named like its function, in which "inner" is inlined. */
static void add(struct tacho_profile *profile, const char *name, int32_t tid, uint64_t count)
{
	const struct tacho_profile_frame frames[] = {
		{ .function = tacho_profile_add_function(
			  profile, &(struct tacho_function){ .name = "inner", .inlined = true }) },
		{ .function = tacho_profile_add_function(profile,
							 &(struct tacho_function){ .name = name }),
		  .file = name },
	};
	const uint32_t holder = tacho_profile_add_frames(profile, frames, TACHO_COUNT(frames));
	const uint32_t stack[] = { holder - 1, holder };
	const struct tacho_entry_key key = {
		.frame = holder,
		.stack = tacho_strings_add(&profile->stacks, stack, sizeof(stack)),
		.comm = tacho_strings_add(&profile->strings, name, strlen(name)),
		.tid = tid,
	};

	assert_null(tacho_profile_add_entry(profile, &key,
					    (struct tacho_total){ count * PERIOD, count }, NULL));
}

/* It also checks that each entry still hangs together, and that they add up to the event. */
static uint64_t samples_of(const struct tacho_profile *profile, const char *name)
{
	uint64_t samples = 0, period = 0;

	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const char *comm = tacho_strings_at(&profile->strings, entry->key.comm);
		size_t depth;
		const uint32_t *stack = tacho_profile_stack(profile, entry->key.stack, &depth);

		assert_int_equal(depth, 2);
		assert_int_equal(stack[1], entry->key.frame);
		assert_int_equal(stack[0], profile->frames.items[stack[1]].innermost);
		assert_string_equal(tacho_profile_function(profile, stack[0])->name, "inner");
		assert_string_equal(tacho_profile_function(profile, stack[1])->name, comm);
		assert_string_equal(profile->frames.items[stack[1]].file, comm);
		assert_int_equal(entry->period, entry->count * PERIOD);
		samples += strcmp(comm, name) == 0 ? entry->count : 0;
		period += entry->period;
	}
	assert_int_equal(period, profile->events.items->all.period);
	assert_string_equal(profile->events.items->name, "x");
	return samples;
}

static void test_thin_rows_decay_as_thick_ones_do(void **state)
{
	TACHO_SCOPED(tacho_profile) profile = new_profile();

	(void)state;
	add(profile, "thick", 0, 4096);
	for (int32_t tid = 0; tid < 4096; tid++)
		add(profile, "thin", tid, 1);
	for (uint64_t expected = 4096; expected % 8 == 0;) {
		assert_null(tacho_profile_decay(profile, 7));
		expected = expected / 8 * 7;
		assert_int_equal(samples_of(profile, "thick"), expected);
		assert_int_equal(samples_of(profile, "thin"), expected);
	}
	assert_null(tacho_profile_decay(profile, 0));
	assert_int_equal(profile->entries.count, 0);
	assert_int_equal(profile->frames.count, 1);
}

static void test_it_stays_small_as_threads_come_and_go(void **state)
{
	TACHO_SCOPED(tacho_profile) profile = new_profile();
	const int32_t each_time = 20;
	char name[16];

	(void)state;
	for (int32_t tid = 1; tid <= 300 * each_time; tid++) {
		snprintf(name, sizeof(name), "job %d", tid);
		add(profile, name, tid, 1);
		if (tid % each_time == 0)
			assert_null(tacho_profile_decay(profile, 7));
	}
	assert_int_equal(samples_of(profile, "job 1"), 0);
	assert_in_range(profile->entries.count, 6 * each_time, 7 * each_time);
	assert_in_range(profile->strings.list.count, 1, profile->entries.count + 3);
	assert_in_range(profile->functions.count, 1, profile->entries.count + 2);
	assert_in_range(profile->stacks.list.count, 1, profile->entries.count + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_thin_rows_decay_as_thick_ones_do),
		cmocka_unit_test(test_it_stays_small_as_threads_come_and_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
