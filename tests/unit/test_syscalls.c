#include <sys/syscall.h>
#include <sys/utsname.h>

#include "format/syscalls.h"
#include "support/check.h"

TEST(numbers_depend_on_the_architecture)
{
	static const struct {
		const char *arch, *name;
		int number;
	} cases[] = {
		{ "x86_64", "read", 0 },	 { "x86_64", "rseq", 334 },
		{ "x86_64", "clone3", 435 },	 { "aarch64", "read", 63 },
		{ "arm64", "wait4", 260 },	 { "aarch64", "mseal", 462 },
		{ "i686", "read", 3 },		 { "i386", "futex_time64", 422 },
		{ "i686", "file_setattr", 469 },
	};

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		const struct tacho_syscalls *syscalls = tacho_syscalls_find(cases[i].arch);

		assert_string_equal(tacho_syscall_name(syscalls, cases[i].number), cases[i].name);
		assert_int_equal(tacho_syscall_number(syscalls, cases[i].name), cases[i].number);
	}
	assert_ptr_equal(tacho_syscalls_compat(tacho_syscalls_find("x86_64")),
			 tacho_syscalls_find("i686"));
}

TEST(numbers_are_this_machines)
{
	struct utsname host;

	assert_int_equal(uname(&host), 0);
	const struct tacho_syscalls *syscalls = tacho_syscalls_find(host.machine);
	assert_string_equal(tacho_syscall_name(syscalls, SYS_futex), "futex");
	assert_string_equal(tacho_syscall_name(syscalls, SYS_openat2), "openat2");
}

TEST(unknown_calls_have_no_name)
{
	static const int64_t numbers[] = { -1, 400, TACHO_SYSCALL_LIMIT, INT64_MAX, INT64_MIN };
	const struct tacho_syscalls *syscalls = tacho_syscalls_find("x86_64");

	for (size_t i = 0; i < TACHO_COUNT(numbers); i++)
		assert_null(tacho_syscall_name(syscalls, numbers[i]));
	assert_int_equal(tacho_syscall_number(tacho_syscalls_find("aarch64"), "open"), -1);
	assert_null(tacho_syscall_name(tacho_syscalls_find("s390x"), 435));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_depend_on_the_architecture),
		cmocka_unit_test(numbers_are_this_machines),
		cmocka_unit_test(unknown_calls_have_no_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
