/* Time ranges for each thread, and profiles that are limited to them. */
#include "profile/profile.h"
#include "support/synthetic.h"

#define TIMES 200

static void add_at_random(struct tacho_thread_ranges *ranges, bool has[TIMES], uint64_t *seed)
{
	for (unsigned i = 0; i < 15; i++) {
		const uint64_t start = next_random(seed) % (TIMES - 20),
			       end = start + next_random(seed) % 20;

		assert_true(tacho_thread_ranges_add(ranges, 7, (struct tacho_span){ start, end }));
		memset(has + start, true, end - start);
	}
	tacho_thread_ranges_sort(ranges);
}

TEST(ranges_are_sets_of_times)
{
	for (uint64_t round = 1, seed = 1; round < 200; round++) {
		TACHO_LOCAL(tacho_thread_ranges) a = TACHO_THREAD_RANGES;
		TACHO_LOCAL(tacho_thread_ranges) b = TACHO_THREAD_RANGES;
		bool in_a[TIMES] = { 0 }, in_b[TIMES] = { 0 }, clipped[TIMES] = { 0 };
		struct tacho_span piece;

		add_at_random(&a, in_a, &seed);
		add_at_random(&b, in_b, &seed);
		assert_true(tacho_thread_ranges_intersect(&a, &b));
		for (struct tacho_span rest = { 50, 150 };
		     tacho_thread_ranges_clip(&a, 7, rest, &piece); rest.start_ns = piece.end_ns)
			memset(clipped + piece.start_ns, true, tacho_span_length(piece));
		for (uint64_t at = 0; at < TIMES; at++) {
			assert_int_equal(tacho_thread_ranges_have(&a, 7, at), in_a[at] && in_b[at]);
			assert_int_equal(clipped[at], in_a[at] && in_b[at] && at >= 50 && at < 150);
			assert_false(tacho_thread_ranges_have(&a, 8, at));
		}
	}
}

static struct tacho_error *add_around(void *ranges, const struct tacho_sample *sample,
				      const struct tacho_recorded_event *event,
				      const struct tacho_machine *machine)
{
	const uint64_t time_ns = sample->record->time_ns;

	(void)event;
	(void)machine;
	if (sample->weight)
		assert_true(tacho_thread_ranges_add(ranges, sample->record->tid,
						    (struct tacho_span){ time_ns, time_ns + 10 }));
	return NULL;
}

static struct tacho_error *after_heavy(const struct tacho_selector *selector,
				       struct tacho_stream *pass,
				       struct tacho_diagnostics *diagnostics,
				       struct tacho_thread_ranges *out)
{
	const struct tacho_tool tool = { .size = sizeof(tool), .sample = add_around };

	(void)selector;
	(void)diagnostics;
	return tacho_stream_run(pass, &tool, out);
}

static struct tacho_error *before(const struct tacho_selector *selector, struct tacho_stream *pass,
				  struct tacho_diagnostics *diagnostics,
				  struct tacho_thread_ranges *out)
{
	(void)pass;
	(void)diagnostics;
	assert_true(tacho_thread_ranges_add(out, 1, (struct tacho_span){ 0, selector->argument }));
	return NULL;
}

/* Two threads take turns, and the first has a heavy sample at 20 and at 60. */
static struct tacho_error *count_selected(enum synthetic_form form, uint64_t end_ns, uint64_t *out)
{
	TACHO_LOCAL(synthetic) made = { .form = form };
	TACHO_SCOPED(tacho_profile) profile = NULL;
	struct tacho_profile_opts opts = { 0 };

	synthetic_event(&made, USUAL_FIELDS | PERF_SAMPLE_WEIGHT);
	for (int32_t i = 1; i < 100; i++)
		synthetic_sample(at(&made, (uint64_t)i, 1, 1 + i % 2), PERF_RECORD_MISC_USER,
				 0x1000, PIECES(U64(i == 20 || i == 60)));
	tacho_selection_add(&opts.filter.selection,
			    (struct tacho_selector){ .option = "--heavy", .select = after_heavy });
	if (end_ns)
		tacho_selection_add(&opts.filter.selection,
				    (struct tacho_selector){ .option = "--before",
							     .select = before,
							     .argument = end_ns });
	assert_ok(tacho_profile_new(&opts, &profile));
	TACHO_TRY(tacho_profile_read(profile, synthetic_open(&made)));
	*out = profile->events.items[0].all.count;
	return NULL;
}

TEST(a_first_pass_limits_the_profile)
{
	uint64_t count = 0;

	assert_ok(count_selected(FILE_FORM, 0, &count));
	assert_int_equal(count, 10);
	assert_ok(count_selected(FILE_FORM, 63, &count));
	assert_int_equal(count, 7);
	assert_fails(count_selected(PIPE_FORM, 0, &count), TACHO_ERR_UNSUPPORTED,
		     "--heavy reads the recording twice");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_are_sets_of_times),
		cmocka_unit_test(a_first_pass_limits_the_profile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
