/* The V8 reader, in cases that no Node at hand gives, or none at a chosen moment. */
#include "base/clock.h"
#include "runtime/readers.h"
#include "support/check.h"
#include "support/fake_v8.h"

#define INTERPRETED "interpreted /a b.js:3;"
#define OPTIMIZED "inlined /a b.js:5;optimized /a b.js:4;"
#define LATER_NS (10 * TACHO_NS_PER_S)

struct v8_subject {
	struct fake_v8 v8;
	void *reader;
};

static void v8_subject_init(struct v8_subject *subject, unsigned major, unsigned minor)
{
	fake_v8_init(&subject->v8, "x86_64", major, minor);
	assert_null(tacho_v8.attach(&subject->v8.target, &subject->reader));
	assert_non_null(subject->reader);
}

static void v8_subject_fini(struct v8_subject *subject)
{
	tacho_v8.detach(subject->reader);
	fake_v8_fini(&subject->v8);
}

static void check_stack(struct v8_subject *subject, enum fake_v8_place place, uint64_t time_ns,
			const char *expected)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	struct fake_v8 *v8 = &subject->v8;

	fake_v8_walk(v8, subject->reader, v8->places[place], time_ns);
	tacho_vec_each(frame, &v8->walk.frames) {
		const uint64_t line = frame->address % (1 << TACHO_RUNTIME_LINE_BITS),
			       address = frame->address - line;
		const struct tacho_runtime_function *function =
			tacho_table_find(&v8->functions.table, &address);

		if (function)
			tacho_text_printf(&text, "%s %s:%d;", function->name, function->file,
					  (int)line);
		else if (address)
			tacho_text_printf(&text, "?;");
	}
	assert_string_equal(tacho_text_string(&text), expected);
}

static void test_each_tier_of_each_version(void **state)
{
	static const unsigned versions[][2] = { { 10, 2 }, { 11, 3 }, { 12, 4 }, { 13, 6 } };

	(void)state;
	for (size_t i = 0; i < TACHO_COUNT(versions); i++) {
		const uint64_t soon_ns = tacho_clock_ns() + LATER_NS;
		struct v8_subject subject;

		v8_subject_init(&subject, versions[i][0], versions[i][1]);
		check_stack(&subject, FAKE_V8_HANDLER, soon_ns, INTERPRETED INTERPRETED);
		check_stack(&subject, FAKE_V8_BASELINE, soon_ns, INTERPRETED INTERPRETED);
		check_stack(&subject, FAKE_V8_TURBOFAN, soon_ns, OPTIMIZED INTERPRETED);
		if (versions[i][0] >= 13)
			check_stack(&subject, FAKE_V8_MAGLEV, soon_ns, OPTIMIZED INTERPRETED);
		v8_subject_fini(&subject);
	}
}

static void test_what_cannot_be_read_is_refused_by_name(void **state)
{
	static const struct {
		const char *arch;
		unsigned major, minor;
		uint32_t tagged_size;
		const char *message;
	} cases[] = {
		{ "x86_64", 14, 1, 8, "V8 14.1 is not supported" },
		{ "x86_64", 12, 9, 8, "V8 12.9 is not supported" },
		{ "x86_64", 13, 6, 4, "pointer compression" },
		{ "aarch64", 13, 6, 8, "only on x86-64" },
	};

	(void)state;
	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		struct fake_v8 v8;
		void *reader = NULL;

		fake_v8_init(&v8, cases[i].arch, cases[i].major, cases[i].minor);
		fake_v8_put(&v8, v8.tagged_size, &cases[i].tagged_size,
			    sizeof(cases[i].tagged_size));

		struct tacho_error *err = tacho_v8.attach(&v8.target, &reader);
		assert_non_null(err);
		assert_non_null(strstr(tacho_error_cause(err), cases[i].message));
		assert_null(reader);
		tacho_error_free(err);
		fake_v8_fini(&v8);
	}
}

static void test_an_image_that_is_being_loaded_is_not_refused(void **state)
{
	struct fake_v8 v8;
	void *reader = NULL;

	(void)state;
	fake_v8_init(&v8, "x86_64", 13, 6);
	fake_v8_put_word(&v8, FAKE_V8_BASE, UINT64_C(0x1234567812345678));
	assert_null(tacho_v8.attach(&v8.target, &reader));
	assert_null(reader);
	fake_v8_fini(&v8);
}

static void test_a_function_in_the_place_of_another(void **state)
{
	const uint64_t before_ns = tacho_clock_ns() - TACHO_NS_PER_S,
		       after_ns = before_ns + LATER_NS;
	struct v8_subject subject;

	(void)state;
	v8_subject_init(&subject, 13, 6);
	check_stack(&subject, FAKE_V8_HANDLER, before_ns, INTERPRETED INTERPRETED);

	/* Every address is as it was. Only the script's number tells. */
	fake_v8_put(&subject.v8, subject.v8.name + 15, "replacement", 11);
	fake_v8_put_word(&subject.v8, subject.v8.script + 63, UINT64_C(2) << 32);
	/* A small heap can be collected and refilled between such a sample and its reading. */
	nanosleep(&(struct timespec){ .tv_nsec = 3 * TACHO_NS_PER_MS }, NULL);
	check_stack(&subject, FAKE_V8_HANDLER, tacho_clock_ns() - 2 * TACHO_NS_PER_MS, "?;?;");
	check_stack(&subject, FAKE_V8_HANDLER, after_ns,
		    "replacement /a b.js:3;replacement /a b.js:3;");
	check_stack(&subject, FAKE_V8_HANDLER, before_ns, "?;?;");
	v8_subject_fini(&subject);
}

static void test_a_closure_that_has_moved(void **state)
{
	const uint64_t soon_ns = tacho_clock_ns() + LATER_NS;
	const uint64_t overwritten[5] = { 0 };
	struct v8_subject subject;

	(void)state;
	v8_subject_init(&subject, 11, 3);
	fake_v8_put_word(&subject.v8, subject.v8.closure - 1, FAKE_V8_BASE); /* where it went */
	check_stack(&subject, FAKE_V8_HANDLER, soon_ns, INTERPRETED INTERPRETED);
	fake_v8_put(&subject.v8, subject.v8.closure - 1, overwritten, sizeof(overwritten));
	check_stack(&subject, FAKE_V8_HANDLER, soon_ns + 1, INTERPRETED INTERPRETED);
	v8_subject_fini(&subject);

	/* If it was never seen, only optimized code knows its function. */
	v8_subject_init(&subject, 11, 3);
	fake_v8_put(&subject.v8, subject.v8.closure - 1, overwritten, sizeof(overwritten));
	check_stack(&subject, FAKE_V8_TURBOFAN, soon_ns, OPTIMIZED "?;");
	v8_subject_fini(&subject);
}

static void test_a_source_that_contains_itself_has_no_lines(void **state)
{
	const uint64_t soon_ns = tacho_clock_ns() + LATER_NS;
	struct v8_subject subject;

	(void)state;
	v8_subject_init(&subject, 12, 4);
	fake_v8_put_word(&subject.v8, subject.v8.source + 15, subject.v8.source);
	for (unsigned i = 0; i < 4; i++)
		check_stack(&subject, FAKE_V8_HANDLER, soon_ns + i * LATER_NS, "?;?;");
	check_stack(&subject, FAKE_V8_HANDLER, soon_ns + 4 * LATER_NS,
		    "interpreted /a b.js:0;interpreted /a b.js:0;");
	v8_subject_fini(&subject);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_tier_of_each_version),
		cmocka_unit_test(test_what_cannot_be_read_is_refused_by_name),
		cmocka_unit_test(test_an_image_that_is_being_loaded_is_not_refused),
		cmocka_unit_test(test_a_function_in_the_place_of_another),
		cmocka_unit_test(test_a_closure_that_has_moved),
		cmocka_unit_test(test_a_source_that_contains_itself_has_no_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
