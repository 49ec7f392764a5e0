/* The HotSpot reader, in cases that no JVM at hand gives. */
#include "runtime/readers.h"
#include "support/check.h"
#include "support/fake_jvm.h"

#define CALLERS "pkg.Main.interpreted pkg/Main.java:31;"
#define INLINED "pkg.Main.inlined pkg/Main.java:12;pkg.Main.compiled pkg/Main.java:21;"

static void check_stack(struct fake_process *process, void *reader, const char *expected)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	fake_process_walk(process, reader);
	tacho_vec_each(frame, &process->walk.frames) {
		const uint64_t line = frame->address % (1 << TACHO_RUNTIME_LINE_BITS),
			       address = frame->address - line;
		const struct tacho_runtime_function *function =
			tacho_table_find(&process->functions.table, &address);

		if (function)
			tacho_text_printf(&text, "%s %s:%d;", function->name, function->file,
					  (int)line);
		else if (address)
			tacho_text_printf(&text, "?;");
	}
	assert_string_equal(tacho_text_string(&text), expected);
}

static void check_jvm(const struct fake_jvm *jvm, const char *expected)
{
	struct fake_process process;
	void *reader = NULL;

	fake_process_init(&process, jvm, "x86_64");
	assert_ok(tacho_hotspot.attach(&process.target, &reader));
	require(reader);
	check_stack(&process, reader, expected);
	tacho_hotspot.detach(reader);
	fake_process_fini(&process);
}

TEST(test_each_layout_is_read)
{
	struct fake_jvm jvm;

	for (unsigned version = TACHO_JVM_OLDEST + 1; version <= TACHO_JVM_NEWEST; version++) {
		fake_jvm_init(&jvm, version);
		check_jvm(&jvm, INLINED CALLERS);
	}
}

TEST(test_what_is_unknown_is_refused_by_name)
{
	static const struct {
		unsigned version;
		const char *arch, *words;
	} cases[] = {
		{ TACHO_JVM_NEWEST + 1, "x86_64", "JDK 26 is not supported" },
		{ TACHO_JVM_OLDEST - 1, "x86_64", "JDK 10 is not supported" },
		{ 11, "x86_64", "does not describe InstanceKlass::_source_file_name_index" },
		{ 17, "aarch64", "AArch64" },
	};

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		struct fake_process process;
		struct fake_jvm jvm;
		void *reader = NULL;

		fake_jvm_init(&jvm, cases[i].version);
		fake_process_init(&process, &jvm, cases[i].arch);
		assert_fails(tacho_hotspot.attach(&process.target, &reader), TACHO_ERR_UNSUPPORTED,
			     cases[i].words);
		assert_null(reader);
	}
}

TEST(test_damage_is_marked)
{
	struct fake_jvm jvm;

	fake_jvm_init(&jvm, 17);
	jvm.methods[0].const_method = 8;
	check_jvm(&jvm, "?;pkg.Main.compiled pkg/Main.java:21;" CALLERS);

	fake_jvm_init(&jvm, 17);
	jvm.blocks[FAKE_COMPILED].used = 0;
	check_jvm(&jvm, "?;");

	fake_jvm_init(&jvm, 17);
	jvm.stack[3] = 8;
	check_jvm(&jvm, INLINED "?;");
}

TEST(test_a_class_takes_the_addresses_of_one_that_was_unloaded)
{
	struct fake_process process;
	struct fake_jvm jvm;
	void *reader = NULL;

	fake_jvm_init(&jvm, 17);
	fake_process_init(&process, &jvm, "x86_64");
	assert_ok(tacho_hotspot.attach(&process.target, &reader));
	for (size_t i = 0; i < 3; i++)
		check_stack(&process, reader, INLINED CALLERS);
	jvm.unloads.value++;
	jvm.symbols[0].body[4] = 'G';
	/* Start in the interpreted frame. */
	jvm.registers[TACHO_CFI_PC] = jvm.stack[3] + 6;
	jvm.registers[process.target.arch->fp] = jvm.stack[2];
	check_stack(&process, reader, "pkg.Gain.interpreted pkg/Main.java:31;");
	tacho_hotspot.detach(reader);
	fake_process_fini(&process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_layout_is_read),
		cmocka_unit_test(test_what_is_unknown_is_refused_by_name),
		cmocka_unit_test(test_damage_is_marked),
		cmocka_unit_test(test_a_class_takes_the_addresses_of_one_that_was_unloaded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
