/* The recorder's bookkeeping for time off the CPU, in cases that a kernel seldom gives. */
#include "base/clock.h"
#include "format/decode.h"
#include "record/wall.h"
#include "support/check.h"

struct fixture {
	struct tacho_schema schema;
	struct tacho_file_totals totals;
	struct tacho_runtimes runtimes;
	struct tacho_wall_clock wall;
	struct tacho_text out;
};

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof(*f));
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .sample_type = PERF_SAMPLE_PERIOD };
	struct tacho_recorded_event *event;

	tacho_recording_init(&f->schema.stored);
	assert_null(tacho_recording_add_event(&f->schema.stored, &attr, sizeof(attr), &event));
	assert_null(tacho_recording_add_id(&f->schema.stored, event, 1));
	f->schema.sleeping = f->schema.preempted = event;
	tacho_wall_clock_init(&f->wall, &f->schema, &f->totals, &f->runtimes);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	tacho_wall_clock_fini(&f->wall);
	tacho_schema_fini(&f->schema);
	tacho_text_fini(&f->out);
	free(f);
	return 0;
}

/* o: switched out, i: in, s: sampled, f: forked, e: exec, x: exited, l: long waits are flushed. */
static void happen(struct fixture *f, char what, int32_t tid, uint64_t time_ns)
{
	const struct tacho_record record = { .type = what == 'x' ? PERF_RECORD_EXIT
								 : PERF_RECORD_FORK,
					     .pid = tid,
					     .tid = tid,
					     .time_ns = time_ns };
	const struct tacho_switch change = { .record = &record, .out = what == 'o' };
	const struct tacho_task task = { &record, tid, tid, 1, 1, time_ns };
	struct tacho_sample sample = { .record = &record };

	if (what == 'o' || what == 'i')
		assert_null(tacho_wall_clock_switch(&f->wall, &change, &f->out));
	else if (what == 'f' || what == 'x')
		assert_null(tacho_wall_clock_task(&f->wall, &task));
	else if (what == 'e')
		assert_null(tacho_wall_clock_exec(&f->wall, tid, time_ns));
	else if (what == 's')
		assert_true(tacho_wall_clock_running(&f->wall, &sample));
	else if (what == 'l')
		tacho_wall_clock_flush(&f->wall, time_ns, 2, &f->out);
}

/* Each sample is a header and a period. */
static void take_periods(struct fixture *f, struct tacho_text *digits)
{
	for (size_t at = 8; at < f->out.length; at += 16)
		tacho_text_decimal(digits, tacho_peek_word(f->out.bytes, f->out.length, at, false),
				   0, ' ');
	f->out.length = 0;
}

static void test_spans(void **state)
{
	/* A letter for each nanosecond, and then recording ends. */
	static const struct {
		const char *name, *history, *periods;
	} cases[] = {
		{ "two waits", "o..i.oi", "31" },
		{ "never woken", "o...", "4" },
		{ "a long wait in pieces", "ol.l..i", "33" },
		{ "the switch out was lost", "..i", "" },
		{ "the switch in was lost", "o..o.i", "2" },
		{ "lost, but then sampled", "o.s...l", "" },
		{ "the last switch of all", "xo...", "" },
		{ "its id is used again", "xofo.i", "2" },
		{ "another thread's exec takes its id", "xeo..i", "3" },
		{ "the wait for a first run", "f..i", "3" },
		{ "forked, but not followed", "f..l", "" },
	};
	struct fixture *f = *state;

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		TACHO_LOCAL(tacho_text) periods = { 0 };
		uint64_t time_ns = 1;

		for (const char *what = cases[i].history; *what; what++)
			happen(f, *what, (int32_t)i + 1, time_ns++);
		tacho_wall_clock_pause(&f->wall, time_ns, &f->out);
		take_periods(f, &periods);
		if (strcmp(tacho_text_string(&periods), cases[i].periods) != 0)
			fail_msg("%s: %s", cases[i].name, tacho_text_string(&periods));
	}
}

static void test_exited_threads_are_forgotten(void **state)
{
	struct fixture *f = *state;
	TACHO_LOCAL(tacho_text) periods = { 0 };

	happen(f, 'o', 1, 1);
	for (int32_t tid = 2; tid < 50000; tid++)
		happen(f, 'x', tid, (uint64_t)tid * TACHO_NS_PER_S);
	assert_in_range(f->wall.threads.count, 1, 2000);
	happen(f, 'i', 1, 1 + 50000 * TACHO_NS_PER_S);
	take_periods(f, &periods);
	assert_string_equal(tacho_text_string(&periods), "50000000000000");
}

static void test_a_sample_that_fell_due_during_a_switch(void **state)
{
	/* The period is 1000, and other samples have come 50 after a switch. */
	static const struct {
		const char *name;
		uint64_t run_ns;
		int64_t unsampled_ns;
		bool in_kernel, overlaps;
	} cases[] = {
		{ "charged more than it ran", 60, 800, true, true },
		{ "it has run that long", 60, 940, true, false },
		{ "later in the run", 100, 800, true, false },
		{ "in the program", 60, 800, false, false },
	};

	(void)state;
	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		const struct tacho_clock_tick tick = { 1000, cases[i].run_ns, cases[i].in_kernel };
		struct tacho_switch_overlap overlap = { .delay_ns = 50 };
		int64_t unsampled_ns = cases[i].unsampled_ns;

		if (tacho_switch_overlap_has(&overlap, tick, &unsampled_ns) != cases[i].overlaps)
			fail_msg("%s", cases[i].name);
		assert_int_equal(unsampled_ns - cases[i].unsampled_ns,
				 cases[i].overlaps ? 0 : -1000);
	}
}

static void test_ticks_that_brief_runs_put_off(void **state)
{
	/* The period is 100 us. */
	static const struct {
		const char *name;
		uint64_t runs, run_us, unsampled_us, missed_us;
	} cases[] = {
		{ "three periods of brief runs", 30, 10, 200, 200 },
		{ "on time", 10, 10, 200, 0 },
		{ "another CPU's timer has charged it", 30, 10, 50, 0 },
		{ "the host took the time of a long run", 1, 300, 200, 0 },
	};

	(void)state;
	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		struct tacho_missed_ticks missed = { 0 };
		int64_t unsampled_ns = (int64_t)cases[i].unsampled_us * 1000;

		for (uint64_t run = 0; run < cases[i].runs; run++)
			tacho_missed_ticks_add_run(&missed, cases[i].run_us * 1000);
		if (tacho_missed_ticks_take(&missed, 100000, &unsampled_ns) !=
		    cases[i].missed_us * 1000)
			fail_msg("%s", cases[i].name);
		assert_int_equal(unsampled_ns, (cases[i].unsampled_us - cases[i].missed_us) * 1000);
		assert_int_equal(tacho_missed_ticks_take(&missed, 100000, &unsampled_ns), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_sample_that_fell_due_during_a_switch),
		cmocka_unit_test(test_ticks_that_brief_runs_put_off),
		cmocka_unit_test_setup_teardown(test_spans, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_exited_threads_are_forgotten, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
