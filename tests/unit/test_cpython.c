/* Reading CPython's frames while the thread changes them, at moments that the test chooses. */
#include "runtime/cpython/chain.h"
#include "runtime/cpython/history.h"
#include "support/check.h"

#define BASE 0x10000
#define TID 7
/* Opcodes of 3.14. */
#define SEND_GEN 197
#define CALL_PY_EXACT_ARGS 161
#define GET_AWAITABLE 71
/* Of 3.13. */
#define OLD_SEND_GEN 208
#define OLD_CALL 53
#define OLD_RETURN_VALUE 36

struct fake_frame {
	uint64_t caller, code, position, owner;
};

/* One thread, in which serve awaits fetch, which calls spin. */
struct fake_memory {
	uint64_t runtime[2], interpreter[3], state[5];
	struct fake_frame shim, serve, fetch[2], spin;
	uint8_t serve_opcode, fetch_opcode;
	uint32_t minor;
};

struct fake_python {
	struct tacho_runtime_target target;
	struct fake_memory memory;
	unsigned readings;
	void (*before_reading)(struct fake_memory *memory, unsigned reading);
};

#define AT(member) (BASE + offsetof(struct fake_memory, member))
enum {
	SERVE = 0x100,
	FETCH = 0x200,
	SPIN = 0x300
};

static size_t read_memory(const struct tacho_runtime_target *target, uint64_t address, void *out,
			  size_t size)
{
	struct fake_python *fake = (struct fake_python *)target;

	if (address - BASE + size > sizeof(fake->memory) || address < BASE)
		return 0;
	if (address == AT(state[4]))
		fake->before_reading(&fake->memory, fake->readings++);
	memcpy(out, (char *)&fake->memory + (address - BASE), size);
	return size;
}

/* Read from the frame at `from`, or with 0, from the top. */
static void check_reading(void (*before_reading)(struct fake_memory *, unsigned), uint64_t from,
			  uint64_t code, size_t count, bool moving)
{
	const struct fake_frame fetch = { AT(serve), FETCH, AT(fetch_opcode),
					  TACHO_PYTHON_OWNED_BY_GENERATOR };
	struct fake_python fake = {
		.target.read = read_memory,
		.before_reading = before_reading,
		.memory = {
			.runtime = { 0, AT(interpreter) },
			.interpreter = { 0, 0, AT(state) },
			.state = { 0, 0, AT(interpreter), TID, AT(spin) },
			.shim.owner = TACHO_PYTHON_OWNED_BY_C,
			.serve = { AT(shim), SERVE, AT(serve_opcode), TACHO_PYTHON_OWNED_BY_GENERATOR },
			.fetch = { fetch, fetch },
			.spin = { .caller = AT(fetch[0]), .code = SPIN },
			.serve_opcode = SEND_GEN,
			.fetch_opcode = CALL_PY_EXACT_ARGS,
			.minor = 14,
		},
	};
	before_reading(&fake.memory, 0);

	const struct tacho_python python = {
		.target = &fake.target,
		.runtime = AT(runtime),
		.layout = { .minor = fake.memory.minor,
			    .interpreters = 8,
			    .next_interpreter = 8,
			    .threads = 16,
			    .native_id = 24,
			    .top_frame = 32,
			    .frame_size = sizeof(struct fake_frame),
			    .caller = offsetof(struct fake_frame, caller),
			    .code = offsetof(struct fake_frame, code),
			    .position = offsetof(struct fake_frame, position),
			    .entry = offsetof(struct fake_frame, owner) },
	};
	struct tacho_python_chains chains;

	tacho_python_chains_init(&chains, &python);
	if (from)
		tacho_python_chains_read_from(&chains, from);
	else
		tacho_python_chains_read(&chains, TID);
	assert_int_equal(chains.frames.count, count);
	assert_int_equal(count ? chains.frames.items[0].code : 0, code);
	assert_int_equal(chains.moving, moving);
	tacho_python_chains_fini(&chains);
}

static void move_fetch(struct fake_memory *memory, unsigned reading)
{
	memory->spin.caller = reading % 2 ? AT(fetch[1]) : AT(fetch[0]);
}

static void test_a_coroutine_at_a_new_address_each_time(void **state)
{
	(void)state;
	check_reading(move_fetch, 0, SPIN, 4, true);
}

static void yield_at_times(struct fake_memory *memory, unsigned reading)
{
	memory->fetch[0].caller = reading % 2 ? 0 : AT(serve);
}

static void test_a_torn_reading_does_not_refute_a_whole_one(void **state)
{
	(void)state;
	check_reading(yield_at_times, 0, SPIN, 4, true);
}

static void return_from_spin(struct fake_memory *memory, unsigned reading)
{
	(void)reading;
	memory->fetch_opcode = GET_AWAITABLE;
}

static void await_in_fetch(struct fake_memory *memory, unsigned reading)
{
	(void)reading;
	memory->minor = 13;
	memory->serve_opcode = memory->fetch_opcode = OLD_SEND_GEN;
}

static void return_from_plain_fetch(struct fake_memory *memory, unsigned reading)
{
	await_in_fetch(memory, reading);
	memory->serve.owner = memory->fetch[0].owner = 0;
	memory->serve_opcode = OLD_CALL;
	memory->fetch_opcode = OLD_RETURN_VALUE;
}

static void test_a_function_that_has_returned_has_no_callee(void **state)
{
	(void)state;
	check_reading(return_from_plain_fetch, 0, FETCH, 3, true);
}

static void test_a_coroutine_that_has_left_its_call_has_no_callee(void **state)
{
	(void)state;
	check_reading(return_from_spin, 0, FETCH, 3, false);
	check_reading(await_in_fetch, 0, FETCH, 3, false);
}

static void finish_fetch(struct fake_memory *memory, unsigned reading)
{
	(void)reading;
	memory->fetch[0].caller = memory->fetch[0].code = 0;
}

static void test_the_caller_of_a_finished_coroutine_is_read_from_its_address(void **state)
{
	(void)state;
	check_reading(finish_fetch, 0, 0, 0, false);
	check_reading(finish_fetch, AT(serve), SERVE, 2, true);
	check_reading(finish_fetch, AT(fetch[0]), 0, 0, true);
	check_reading(finish_fetch, 8, 0, 0, true);
}

/* Whether fetch counts as lasting after so many readings of it, of which the last have spin. */
static bool lasts(unsigned readings, unsigned with_spin)
{
	struct tacho_python_history history;
	uint32_t fetch = TACHO_NO_ID, innermost = TACHO_NO_ID;

	tacho_python_history_init(&history);
	for (uint64_t i = 1; i <= readings; i++) {
		tacho_python_history_begin(&history, TID, 2 * i, 2 * i + 1);
		innermost = fetch = tacho_python_history_add(
			&history, TACHO_NO_ID, (struct tacho_python_sighting){ 0, BASE, FETCH });
		if (i + with_spin > readings)
			innermost = tacho_python_history_add(
				&history, fetch,
				(struct tacho_python_sighting){ 0, BASE + 96, SPIN });
	}

	const bool found = tacho_python_history_lasting(&history, innermost, BASE + 96) == fetch;
	tacho_python_history_fini(&history);
	return found;
}

static void test_a_streak_that_the_sample_belies_is_no_proof_of_its_callers(void **state)
{
	(void)state;
	assert_false(lasts(7, 1));
	assert_true(lasts(8, 1));
	assert_false(lasts(15, 15));
	assert_true(lasts(16, 16));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_coroutine_at_a_new_address_each_time),
		cmocka_unit_test(test_a_torn_reading_does_not_refute_a_whole_one),
		cmocka_unit_test(test_a_function_that_has_returned_has_no_callee),
		cmocka_unit_test(test_a_coroutine_that_has_left_its_call_has_no_callee),
		cmocka_unit_test(test_the_caller_of_a_finished_coroutine_is_read_from_its_address),
		cmocka_unit_test(test_a_streak_that_the_sample_belies_is_no_proof_of_its_callers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
