/* The public report, and columns of the caller's own. */
#include <inttypes.h>
#include <stdio.h>

#include "base/radix.h"
#include "report/report.h"
#include "support/synthetic.h"

/* A sample for each weight, in a thread whose id is the weight's last digit. */
static struct tacho_stream *stream_of(const uint64_t *weights, size_t count)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, USUAL_FIELDS | PERF_SAMPLE_WEIGHT);
	for (size_t i = 0; i < count; i++)
		synthetic_sample(at(&made, i + 1, 1, (int32_t)(weights[i] % 10)),
				 PERF_RECORD_MISC_USER, 0x1000, PIECES(U64(weights[i])));
	return synthetic_open(&made);
}

static struct tacho_error *build(const struct tacho_column_spec *column, const char *fields,
				 struct tacho_stream *stream, struct tacho_report **out)
{
	return tacho_report_build(
		stream,
		&(struct tacho_report_opts){ .size = sizeof(struct tacho_report_opts),
					     .fields = fields,
					     .columns = &column,
					     .column_count = 1,
					     .flags = TACHO_REPORT_COLOUR },
		out);
}

static void assert_rows(const struct tacho_column_spec *column, const char *fields,
			struct tacho_stream *stream, const char *expected)
{
	TACHO_SCOPED(tacho_report) report = NULL;
	TACHO_LOCAL(tacho_text) text = { 0 };
	const char *entry;

	assert_ok(build(column, fields, stream, &report));
	for (size_t row = 0; row < tacho_report_row_count(report, 0); row++) {
		for (size_t i = 0; tacho_report_column(report, i); i++) {
			assert_ok(tacho_report_entry(report, 0, row, i, &entry));
			tacho_text_printf(&text, "%s%s", i ? " " : row ? "; " : "", entry);
		}
	}
	assert_string_equal(tacho_text_string(&text), expected);
}

#define SAMPLES(...)                                                                               \
	stream_of((const uint64_t[]){ __VA_ARGS__ },                                               \
		  TACHO_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

static uint64_t weight(void *state, const struct tacho_sample *sample)
{
	(void)state;
	return sample->weight;
}

#define WEIGHT .size = sizeof(struct tacho_column_spec), .name = "cost", .value = weight

TEST(keys_hold_over_the_whole_range)
{
	assert_rows(&(struct tacho_column_spec){ WEIGHT }, "cost,sample",
		    SAMPLES(UINT64_MAX, 0, UINT64_C(1) << 63, UINT64_C(1) << 32, 0, 1),
		    "0 2; 1 1; 4294967296 1; 9223372036854775808 1; 18446744073709551615 1");
}

TEST(sums_fall_over_the_whole_range)
{
	assert_rows(&(struct tacho_column_spec){ WEIGHT, .flags = TACHO_COLUMN_SUM }, "cost,pid",
		    SAMPLES(11, 21, UINT64_MAX, 4294967302),
		    "18446744073709551615 5::5; 4294967302 2::2; 32 1::1");
}

static int by_tens(void *calls, uint64_t a, uint64_t b)
{
	++*(unsigned *)calls;
	return TACHO_CMP(a / 10, b / 10);
}

static int by_last_hundred(void *state, uint64_t a, uint64_t b)
{
	(void)state;
	return TACHO_CMP(a % 100, b % 100);
}

static int falling(void *state, uint64_t a, uint64_t b)
{
	(void)state;
	return TACHO_CMP(b, a);
}

TEST(cmp_then_collapse_then_sort)
{
	unsigned calls = 0;
	const struct tacho_column_spec column = { WEIGHT, .state = &calls, .cmp = by_tens,
						  .collapse = by_last_hundred, .sort = falling };

	assert_rows(&column, "cost,sample", SAMPLES(10, 11, 110, 119, 20, 20, 20, 20, 20, 20, 30),
		    "30 1; 20 6; 10 4");
	assert_in_range(calls, 5, 18);
}

static void in_cycles(void *state, uint64_t value, char *text, size_t size)
{
	(void)state;
	snprintf(text, size, "%" PRIu64 " cycles\n", value);
}

static uint32_t red_if_slow(void *state, uint64_t value)
{
	(void)state;
	return value > 50 ? TACHO_COLOUR_RED : TACHO_COLOUR_NONE;
}

TEST(header_width_entry_and_colour_reach_the_text)
{
	const struct tacho_column_spec column = { WEIGHT, .header = "Cost", .width = 15,
						  .entry = in_cycles, .colour = red_if_slow };
	TACHO_SCOPED(tacho_report) report = NULL;
	const char *text;

	assert_ok(build(&column, "sample,cost", SAMPLES(99, 7, 99), &report));
	assert_ok(tacho_report_text(report, 0, &text));
	assert_non_null(strstr(text, "#      Samples  Cost           \n"));
	assert_non_null(strstr(text, "             2  \033[31m99 cycles\\x0a  \033[m\n"
				     "             1  7 cycles\\x0a   \n"));
	assert_non_null(tacho_report_event(report, 0));
	assert_null(tacho_report_event(report, 1));
	assert_fails(tacho_report_entry(report, 0, 2, 0, &text), TACHO_ERR_NOT_FOUND, "row 2");
	assert_fails(tacho_report_text(report, 1, &text), TACHO_ERR_NOT_FOUND, "table 1");
}

TEST(mistakes_are_refused)
{
	const struct tacho_column_spec good = { WEIGHT }, nameless = { .size = sizeof(good) },
				       newer = { WEIGHT, .flags = 1 << 30 };
	struct tacho_report *report;

	assert_fails(build(&good, "cots", SAMPLES(1), &report), TACHO_ERR_INVALID, "'cost'");
	assert_fails(build(&nameless, NULL, SAMPLES(1), &report), TACHO_ERR_INVALID, "its name");
	assert_fails(build(&newer, NULL, SAMPLES(1), &report), TACHO_ERR_UNSUPPORTED, "flags");
}

TEST(percentages_round_as_printf_does)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	char expected[32];

	for (uint64_t part = 0; part <= 80000; part++) {
		text.length = 0;
		tacho_percent_text(tacho_percent(part, 80000), &text);
		snprintf(expected, sizeof(expected), "%.2f%%", tacho_percent(part, 80000));
		assert_string_equal(tacho_text_string(&text), expected);
	}
}

TEST(radix_sort_is_stable)
{
	struct tacho_keyed items[500];
	uint64_t seed = 1;

	for (size_t count = 0; count < TACHO_COUNT(items); count += 7) {
		const uint64_t mask = next_random(&seed), thinner = next_random(&seed);

		for (size_t i = 0; i < count; i++)
			items[i] = (struct tacho_keyed){
				next_random(&seed) & mask & thinner >> count % 64, i
			};
		assert_true(tacho_radix_sort(items, count));
		for (size_t i = 1; i < count; i++)
			assert_true(items[i - 1].key < items[i].key ||
				    (items[i - 1].key == items[i].key &&
				     items[i - 1].value < items[i].value));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_hold_over_the_whole_range),
		cmocka_unit_test(sums_fall_over_the_whole_range),
		cmocka_unit_test(cmp_then_collapse_then_sort),
		cmocka_unit_test(header_width_entry_and_colour_reach_the_text),
		cmocka_unit_test(mistakes_are_refused),
		cmocka_unit_test(percentages_round_as_printf_does),
		cmocka_unit_test(radix_sort_is_stable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
