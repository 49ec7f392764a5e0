/* The event parser as a library: factories, OProfile's syntax alone, and seeded properties. */
#include <pthread.h>

#include "event/list.h"
#include "event/spell.h"
#include "support/check.h"

#define ROUNDS 4000
#define PICK(seed, array) (array)[next_random(seed) % TACHO_COUNT(array)]

struct aggregate {
	size_t made, discarded, fail_at;
	struct tacho_catalog *catalog;
};

static struct tacho_error *create(void *state, const struct tacho_event *event)
{
	struct aggregate *aggregate = state;

	assert_int_equal(event->index, aggregate->made);
	if (event->index == aggregate->fail_at)
		return tacho_error_new(TACHO_ERR_LIMIT, NULL, "full at %s", event->name);
	aggregate->made++;
	return NULL;
}

static void discard(void *state, size_t count)
{
	((struct aggregate *)state)->discarded += count;
}

static const struct tacho_event_factory counting = { sizeof(counting), create, discard };

static struct tacho_catalog *catalog_for(const char *cpu)
{
	struct tacho_catalog *catalog;

	assert_ok(tacho_catalog_new(
		&(struct tacho_catalog_opts){ .size = sizeof(struct tacho_catalog_opts),
					      .cpu = cpu },
		&catalog));
	return catalog;
}

TEST(a_failing_factory_gets_back_what_it_made)
{
	for (size_t i = 0; i < 4; i++) {
		struct aggregate aggregate = { .fail_at = i };

		assert_fails(tacho_event_parse(NULL, "cs,{faults,p3::L2_LD},cycles:1000", 0,
					       &counting, &aggregate),
			     TACHO_ERR_LIMIT, "full at");
		assert_int_equal(aggregate.made, i);
		assert_int_equal(aggregate.discarded, i);
	}
}

TEST(a_bad_string_reaches_no_factory)
{
	struct aggregate aggregate = { .fail_at = SIZE_MAX };

	assert_fails(tacho_event_parse(NULL, "cs,faults,cycels", 0, &counting, &aggregate),
		     TACHO_ERR_NOT_FOUND, "cycles");
	assert_int_equal(aggregate.made, 0);
	assert_fails(tacho_event_parse(NULL, "cs", 0, NULL, NULL), TACHO_ERR_INVALID, "create");
}

static struct tacho_error *create_by_parsing(void *state, const struct tacho_event *event)
{
	struct aggregate *outer = state, inner = { .fail_at = SIZE_MAX };

	TACHO_TRY(tacho_event_parse(outer->catalog, "k7::RETIRED_INSTRUCTIONS,MUL", 0, &counting,
				    &inner));
	outer->made += inner.made;
	assert_string_equal(event->name, event->index ? "cs" : "L2_LD");
	return NULL;
}

TEST(a_factory_may_parse)
{
	const struct tacho_event_factory nesting = { .size = sizeof(nesting),
						     .create = create_by_parsing };
	TACHO_SCOPED(tacho_catalog) catalog = catalog_for("p3");
	struct aggregate aggregate = { .catalog = catalog };

	assert_ok(tacho_event_parse(catalog, "L2_LD,cs", 0, &nesting, &aggregate));
	assert_int_equal(aggregate.made, 4);
}

static void *parse_on_own_catalog(void *list)
{
	return tacho_event_list_parse(list, NULL, "skl::UOPS_ISSUED:ANY:c=1:i,p3::L2_LD", 0);
}

TEST(threads_parse_at_once_and_leave_no_variable_set)
{
	struct tacho_event_list *lists[4];
	pthread_t threads[TACHO_COUNT(lists)];

	for (size_t i = 0; i < TACHO_COUNT(lists); i++) {
		lists[i] = tacho_event_list_new();
		require(pthread_create(&threads[i], NULL, parse_on_own_catalog, lists[i]) == 0);
	}
	for (size_t i = 0; i < TACHO_COUNT(lists); i++) {
		void *err;

		pthread_join(threads[i], &err);
		assert_ok(err);
		assert_int_equal(tacho_event_list_at(lists[i], 0)->attr->config, 0x180010e);
		assert_string_equal(tacho_event_list_at(lists[i], 1)->name, "p3::L2_LD");
		tacho_event_list_free(lists[i]);
	}
	assert_null(getenv("LIBPFM_ENCODE_INACTIVE"));
}

TEST(a_list_numbers_on_and_survives_a_failure)
{
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();

	assert_ok(tacho_event_list_parse(list, NULL, "cs", 0));
	assert_fails(tacho_event_list_parse(list, NULL, "faults,cs:q", 0), TACHO_ERR_INVALID,
		     "modifier");
	assert_ok(tacho_event_list_parse(list, NULL, "pair{faults,cs/call-graph=fp/}", 0));
	assert_int_equal(tacho_event_list_count(list), 3);
	assert_null(tacho_event_list_at(list, 3));

	const struct tacho_event *last = tacho_event_list_at(list, 2);
	assert_int_equal(last->index, 2);
	assert_int_equal(last->leader, 1);
	assert_int_equal(last->group_size, 2);
	assert_string_equal(last->group_name, "pair");
	assert_string_equal(tacho_event_term(last, "call-graph"), "fp");
}

TEST(oprofile_strings_need_no_catalog)
{
	static const struct {
		const char *text;
		unsigned flags;
		uint64_t count, mask;
		const char *mask_name;
		bool given, kernel, user;
	} cases[] = {
		{ "NOVEL:3000", 0, 3000, 0, NULL, false, true, true },
		{ "NOVEL:3000:0", 0, 3000, 0, NULL, true, true, true },
		{ "NOVEL:0x10:0x0f:0", 0, 16, 15, NULL, true, false, true },
		{ "NOVEL:1:any_p:1:0", 0, 1, 0, "any_p", true, true, false },
		{ "NOVEL:1::0:0", 0, 1, 0, NULL, false, false, false },
		{ "NOVEL", TACHO_PARSE_COUNTING, 0, 0, NULL, false, true, true },
		{ "NOVEL:65:0:1", TACHO_PARSE_COUNTING, 0, 65, NULL, true, false, true },
	};
	static const char *const wrong[] = { "",	":1",	   "A",
					     "A:",	"A:x",	   "A:-1",
					     "A:1:0xZ", "A:1:0:2", "A:1:0:1:1:1",
					     "A:1,B:1", "A:1/x/",  "A::1" };
	struct tacho_oprofile_event event;

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		const char *mask_name = cases[i].mask_name;

		assert_ok(tacho_oprofile_parse(cases[i].text, cases[i].flags, &event));
		if (event.name != cases[i].text || event.name_length != strlen("NOVEL") ||
		    event.count != cases[i].count || event.mask != cases[i].mask ||
		    event.mask_given != cases[i].given || event.kernel != cases[i].kernel ||
		    event.user != cases[i].user ||
		    event.mask_name != (mask_name ? strstr(cases[i].text, mask_name) : NULL) ||
		    event.mask_name_length != (mask_name ? strlen(mask_name) : 0))
			fail_msg("%s", cases[i].text);
	}
	for (size_t i = 0; i < TACHO_COUNT(wrong); i++)
		assert_fails(tacho_oprofile_parse(wrong[i], 0, &event), TACHO_ERR_INVALID, "^");
}

static void add_some(uint64_t *seed, const char *const *parts, size_t count, struct tacho_text *out)
{
	for (size_t i = 0; i < count; i++)
		if (next_random(seed) % 4 == 0)
			tacho_text_add(out, parts[i]);
}

static void add_letters(uint64_t *seed, const char *before, struct tacho_text *out)
{
	static const char *const letters[] = { "u", "k", "h", "p", "P", "G",
					       "H", "I", "S", "D", "W", "e" };

	tacho_text_add(out, before);
	add_some(seed, letters, TACHO_COUNT(letters), out);
}

static void make_event(uint64_t *seed, struct tacho_text *out)
{
	static const char *const names[] = { "cycles",
					     "faults",
					     "cpu-clock",
					     "LLC-store-misses",
					     "user_time",
					     "r1a8",
					     "L1D:REPLACEMENT:c=1",
					     "p3::L2_LD:shared",
					     "k8::RETIRED_INSTRUCTIONS",
					     "OFFCORE_RESPONSE_0:DMND_RFO:c=2",
					     "mem:0x1000/8:w",
					     "7:9" };
	static const char *const masks[] = { "UOPS_ISSUED:ANY",
					     "FP_ARITH:SCALAR_SINGLE:SCALAR_DOUBLE", "p3::L2_ST" };
	static const char *const modifiers[] = { ":u",	      ":k=1",	    ":c=3", ":i",
						 ":period=7", ":precise=2", ":mg" };
	static const char *const fields[] = { ",umask=0x41", ",inv",	   ",cmask=200",
					      ",ldlat=5",    ",config2=9", ",config=0x10000" };
	static const char *const terms[] = { ",period=1000", ",freq=99", ",name='a,b'",
					     ",call-graph=fp", ",no-inherit" };
	static const char *const flags[] = { "", ":0", ":0:0:1", ":0:1:0", ":0:1:1" };

	switch (next_random(seed) % 5) {
	case 0:
		tacho_text_add(out, PICK(seed, names));
		add_letters(seed, ":", out);
		return;
	case 1:
		tacho_text_add(out, PICK(seed, masks));
		add_some(seed, modifiers, TACHO_COUNT(modifiers), out);
		return;
	case 2:
		tacho_text_printf(out, "%s:%u%s", next_random(seed) % 2 ? "faults" : "p3::L2_LD",
				  (unsigned)next_random(seed) | 1, PICK(seed, flags));
		return;
	case 3:
		tacho_text_printf(out, "cpu/event=%u", (unsigned)next_random(seed) % 256);
		add_some(seed, fields, TACHO_COUNT(fields), out);
		break;
	default:
		tacho_text_printf(out, "%s/stack-size=8", PICK(seed, names));
	}
	add_some(seed, terms, TACHO_COUNT(terms), out);
	add_letters(seed, "/", out);
}

static void check_spelling(struct tacho_catalog *catalog, const char *text,
			   const struct tacho_event *event)
{
	TACHO_SCOPED(tacho_event_list) again = tacho_event_list_new();
	TACHO_LOCAL(tacho_text) spelling = { 0 };

	tacho_event_spell(event, &spelling);
	assert_ok(tacho_event_list_parse(again, catalog, tacho_text_string(&spelling), 0));
	assert_int_equal(tacho_event_list_count(again), 1);

	const struct tacho_event *twin = tacho_event_list_at(again, 0);
	if (memcmp(twin->attr, event->attr, event->attr->size) != 0 || twin->kind != event->kind ||
	    twin->term_count != event->term_count)
		fail_msg("%s is not %s", tacho_text_string(&spelling), text);
}

TEST(a_printed_event_parses_to_the_same_attr)
{
	TACHO_SCOPED(tacho_catalog) catalog = catalog_for("skl");
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
		TACHO_LOCAL(tacho_text) text = { 0 };
		bool grouped = round % 3 == 0;

		tacho_text_add(&text, grouped ? "{" : "");
		make_event(&seed, &text);
		tacho_text_char(&text, ',');
		make_event(&seed, &text);
		if (grouped)
			add_letters(&seed, "}:", &text);
		assert_ok(tacho_event_list_parse(list, catalog, tacho_text_string(&text), 0));
		for (size_t i = 0; i < 2; i++)
			check_spelling(catalog, tacho_text_string(&text),
				       tacho_event_list_at(list, i));
	}
}

TEST(a_mistyped_string_gives_events_or_a_place)
{
	static const char slips[] = ":/,{}=.'* 0x-\xff";
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	const struct tacho_catalog_opts opts = { .size = sizeof(opts),
						 .cpu = "p3",
						 .tracefs = "/dev/null" };
	uint64_t seed = 2;

	assert_ok(tacho_catalog_new(&opts, &catalog));
	for (int round = 0; round < ROUNDS / 4; round++) {
		TACHO_LOCAL(tacho_text) text = { 0 };
		struct aggregate aggregate = { .fail_at = SIZE_MAX };

		make_event(&seed, &text);
		require(text.length && text.bytes);
		text.bytes[next_random(&seed) % text.length] = PICK(&seed, slips);

		TACHO_SCOPED(tacho_error) err = tacho_event_parse(catalog, tacho_text_string(&text),
								  round % 2, &counting, &aggregate);
		if (err ? aggregate.made || !strchr(tacho_error_cause(err), '^') : !aggregate.made)
			fail_msg("%s", tacho_text_string(&text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failing_factory_gets_back_what_it_made),
		cmocka_unit_test(a_bad_string_reaches_no_factory),
		cmocka_unit_test(a_factory_may_parse),
		cmocka_unit_test(threads_parse_at_once_and_leave_no_variable_set),
		cmocka_unit_test(a_list_numbers_on_and_survives_a_failure),
		cmocka_unit_test(oprofile_strings_need_no_catalog),
		cmocka_unit_test(a_printed_event_parses_to_the_same_attr),
		cmocka_unit_test(a_mistyped_string_gives_events_or_a_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
