#include "support/check.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/cursor.h"
#include "base/intern.h"
#include "base/json.h"
#include "base/ordered_text.h"
#include "base/pairs.h"
#include "base/pool.h"
#include "base/suggest.h"
#include "base/table.h"
#include "base/text.h"

TEST(table_keeps_entries_as_it_grows)
{
	struct entry {
		uint64_t key, hits;
	};
	TACHO_LOCAL(tacho_table) table = TACHO_TABLE(uint64_t, struct entry);

	for (uint64_t i = 0; i < 30000; i++) {
		struct entry *entry = tacho_table_get(&table, &(uint64_t){ i % 10000 << 32 });

		require(entry);
		assert_int_equal(tacho_table_id(&table, entry), i % 10000);
		assert_int_equal(entry->hits++, i / 10000);
	}
	assert_null(tacho_table_find(&table, &(uint64_t){ 1 }));
}

TEST(pairs_are_numbered_in_order_of_arrival)
{
	TACHO_LOCAL(tacho_pairs) pairs = { 0 };

	require(tacho_pairs_init(&pairs, 10));
	for (uint32_t i = 0; i < 200; i++)
		assert_int_equal(tacho_pairs_number(&pairs, i / 10 % 10, i % 10), i % 100);
	assert_int_equal(pairs.count, 100);
}

TEST(equal_strings_share_an_id)
{
	TACHO_LOCAL(tacho_strings) strings = { 0 };

	assert_int_equal(tacho_strings_add(&strings, "main", 4), 0);
	assert_int_equal(tacho_strings_add(&strings, "", 0), 1);
	assert_int_equal(tacho_strings_add(&strings, "mainly", 4), 0);
	assert_int_equal(tacho_strings_find(&strings, "mai", 3), TACHO_NO_ID);
	assert_string_equal(tacho_strings_at(&strings, 0), "main");
}

TEST(cursor_overrun_sticks)
{
	struct tacho_cursor cur = { .pos = (const unsigned char *)"\1\1\1\1abcd", .left = 8 };

	assert_int_equal(tacho_cursor_u32(&cur), 0x01010101);
	assert_null(tacho_cursor_take(&cur, UINT64_C(1) << 61, 8));
	assert_int_equal(tacho_cursor_u8(&cur), 0);
	assert_true(cur.overrun);
}

TEST(names_stay_text)
{
	static const struct {
		const char *name, *shown, *json;
	} cases[] = {
		{ "worker 1", "worker 1", "\"worker 1\"" },
		{ "a\nb\033[2J", "a\\x0ab\\x1b[2J", "\"a\\u000ab\\u001b[2J\"" },
		{ "caf\xc3\xa9", "caf\xc3\xa9", "\"caf\xc3\xa9\"" },
		{ "cut\xc3", "cut\\xc3", "\"cut\\\\xc3\"" },
		{ "\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"" },
		{ "\xff\xc0\x80", "\\xff\\xc0\\x80", "\"\\\\xff\\\\xc0\\\\x80\"" },
		{ "</script>\"", "</script>\"", "\"\\u003c/script>\\\"\"" },
	};

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		TACHO_LOCAL(tacho_text) shown = { 0 };
		TACHO_LOCAL(tacho_text) json = { 0 };

		tacho_text_name(&shown, cases[i].name);
		tacho_text_json(&json, cases[i].name);
		assert_string_equal(tacho_text_string(&shown), cases[i].shown);
		assert_string_equal(tacho_text_string(&json), cases[i].json);
	}
}

TEST(json_commas_survive_a_flush)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	struct tacho_json json = { .text = &text };

	tacho_json_open(&json, NULL, '{');
	tacho_json_open(&json, "empty", '[');
	tacho_json_close(&json, "]");
	tacho_json_key(&json, "a\"b");
	tacho_json_signed(&json, NULL, INT64_MIN);
	assert_string_equal(tacho_text_string(&text),
			    "{\"empty\":[],\"a\\\"b\":-9223372036854775808");
	text.length = 0;
	for (unsigned count = 0; count <= 2; count += 2) {
		const size_t start = tacho_json_value(&json, count ? "two" : "none")->length;

		for (unsigned i = 0; i < count; i++) {
			struct tacho_json fragment = tacho_json_fragment(&text);

			tacho_json_address(&fragment, NULL, 15 + i);
		}
		tacho_json_enclose(&json, start);
	}
	tacho_json_end_line(&json);
	tacho_json_string(&json, NULL, NULL);
	assert_string_equal(tacho_text_string(&text),
			    ",\"none\":[],\"two\":[\"0xf\",\"0x10\"]}\nnull");
}

static struct tacho_error *fail_from_job_40(void *context, size_t job, unsigned worker)
{
	((unsigned *)context)[job] = worker + 1;
	return job >= 40 ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "job %zu", job) : NULL;
}

TEST(pool_leaves_a_small_address_space_to_the_work)
{
	struct rlimit usual;

	/* So that the allocator has room for it already, as a sanitizer's can map no more. */
	tacho_pool_free(tacho_pool_new(3));
	assert_int_equal(getrlimit(RLIMIT_AS, &usual), 0);
	assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){ 200 << 20, usual.rlim_max }), 0);

	TACHO_SCOPED(tacho_pool) pool = tacho_pool_new(16);

	assert_int_equal(setrlimit(RLIMIT_AS, &usual), 0);
	assert_int_equal(tacho_pool_workers(pool), 3);
}

TEST(pool_reports_the_first_failure)
{
	TACHO_SCOPED(tacho_pool) pool = tacho_pool_new(4);
	unsigned ran[100] = { 0 };

	assert_fails(tacho_pool_run(pool, 100, fail_from_job_40, ran), TACHO_ERR_STOPPED, "job 40");
	for (size_t job = 0; job <= 40; job++)
		assert_in_range(ran[job], 1, 4);
	assert_ok(tacho_pool_run(pool, 40, fail_from_job_40, ran));
}

struct piece_log {
	size_t passed, unmade, unwritten;
	bool out_of_order;
};

static struct tacho_error *make_piece(void *context, size_t piece, unsigned worker,
				      struct tacho_text *out)
{
	const struct piece_log *log = context;

	(void)worker;
	if (piece % 37 == 0)
		usleep(500);
	tacho_text_append(out, &piece, sizeof(piece));
	return piece == log->unmade ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "unmade") : NULL;
}

static struct tacho_error *pass_on_piece(void *context, struct tacho_text *text)
{
	struct piece_log *log = context;

	log->out_of_order |= text->length != sizeof(log->passed) ||
			     memcmp(text->bytes, &log->passed, sizeof(log->passed)) != 0;
	return log->passed++ == log->unwritten
		       ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "unwritten")
		       : NULL;
}

TEST(pieces_are_passed_on_in_order_up_to_a_failure)
{
	TACHO_SCOPED(tacho_pool) pool = tacho_pool_new(4);
	struct piece_log log = { 0, SIZE_MAX, SIZE_MAX, false };
	TACHO_LOCAL(tacho_ordered_text)
	text = { .pool = pool, .make = make_piece, .pass_on = pass_on_piece, .context = &log };

	assert_ok(tacho_ordered_text_run(&text, 500));
	assert_int_equal(log.passed, 500);

	log = (struct piece_log){ 0, 74, SIZE_MAX, log.out_of_order };
	assert_fails(tacho_ordered_text_run(&text, 500), TACHO_ERR_STOPPED, "unmade");
	assert_int_equal(log.passed, 74);

	log = (struct piece_log){ 0, SIZE_MAX, 75, log.out_of_order };
	assert_fails(tacho_ordered_text_run(&text, 500), TACHO_ERR_STOPPED, "unwritten");
	assert_int_equal(log.passed, 76);
	assert_false(log.out_of_order);
}

TEST(hexadecimal_is_as_printf_has_it)
{
	TACHO_LOCAL(tacho_text) ours = { 0 }, known = { 0 };
	uint64_t seed = 3;

	for (int width = 0; width < 40; width++) {
		for (unsigned bits = 0; bits <= 64; bits++) {
			const uint64_t value = bits ? next_random(&seed) >> (64 - bits) : 0;

			tacho_text_hex(&ours, value, width, ' ');
			tacho_text_hex(&ours, value, width, '0');
			tacho_text_printf(&known, "%*" PRIx64 "%0*" PRIx64, width, value, width,
					  value);
		}
	}
	assert_string_equal(tacho_text_string(&ours), tacho_text_string(&known));
}

TEST(an_odd_byte_is_escaped_anywhere_in_a_name)
{
	static const unsigned char odd[] = { 0x1b, 0x1f, 0x7f, 0x80, 0xff };

	for (size_t length = 1; length < 50; length++) {
		for (size_t at = 0; at < length * sizeof(odd); at++) {
			TACHO_LOCAL(tacho_text) text = { 0 };
			char name[50] = "";

			memset(name, '~', length);
			name[at % length] = (char)odd[at / length];
			tacho_text_name(&text, name);
			assert_int_equal(text.length, length + strlen("\\xff") - 1);
		}
	}
}

TEST(near_names_are_suggested)
{
	struct tacho_suggest suggest = { .wanted = "smybol" };

	tacho_suggest_offer(&suggest, "dso");
	tacho_suggest_offer(&suggest, "symbols");
	tacho_suggest_offer(&suggest, "symbol");
	assert_fails(tacho_suggest_advise(&suggest, tacho_error_new(TACHO_ERR_INVALID, NULL, "no")),
		     TACHO_ERR_INVALID, "did you mean 'symbol' or 'symbols'?");
}

TEST(options_of_a_newer_caller)
{
	size_t newer[3] = { sizeof(newer), 7, 0 }, ours[2];

	assert_ok(tacho_import_struct(newer, "opts", ours, sizeof(ours)));
	assert_int_equal(ours[1], 7);
	newer[2] = 1;
	assert_fails(tacho_import_struct(newer, "opts", ours, sizeof(ours)), TACHO_ERR_UNSUPPORTED,
		     "newer libtacho");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_keeps_entries_as_it_grows),
		cmocka_unit_test(pairs_are_numbered_in_order_of_arrival),
		cmocka_unit_test(equal_strings_share_an_id),
		cmocka_unit_test(cursor_overrun_sticks),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(json_commas_survive_a_flush),
		cmocka_unit_test(pool_leaves_a_small_address_space_to_the_work),
		cmocka_unit_test(pool_reports_the_first_failure),
		cmocka_unit_test(pieces_are_passed_on_in_order_up_to_a_failure),
		cmocka_unit_test(hexadecimal_is_as_printf_has_it),
		cmocka_unit_test(an_odd_byte_is_escaped_anywhere_in_a_name),
		cmocka_unit_test(near_names_are_suggested),
		cmocka_unit_test(options_of_a_newer_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
