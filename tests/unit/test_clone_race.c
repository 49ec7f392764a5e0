/* Waiting for threads that may be starting others. */
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "kernel/clone_race.h"
#include "support/check.h"

#define NEVER UINT64_MAX

static struct tacho_target start_child(bool busy)
{
	struct tacho_target target = { 0 };
	const pid_t pid = fork();

	assert_true(pid >= 0);
	if (!pid)
		for (;;)
			if (!busy)
				pause();
	assert_ok(tacho_target_set_child(&target, pid));
	return target;
}

static void end_child(const struct tacho_target *target)
{
	kill(target->threads.items[0].pid, SIGKILL);
	waitpid(target->threads.items[0].pid, NULL, 0);
}

static uint64_t cpu_ns_of(const struct tacho_target *target)
{
	struct timespec used;
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(target->threads.items[0].pid, &clock), 0);
	assert_int_equal(clock_gettime(clock, &used), 0);
	return (uint64_t)used.tv_sec * TACHO_NS_PER_S + (uint64_t)used.tv_nsec;
}

TEST(a_busy_thread_runs_on_first)
{
	TACHO_LOCAL(tacho_target) target = start_child(true);
	const uint64_t first_ns = cpu_ns_of(&target);

	assert_ok(tacho_clones_await(&target, 0, NEVER));
	const uint64_t second_ns = cpu_ns_of(&target);
	assert_ok(tacho_clones_await_all(&target, NEVER));
	const uint64_t third_ns = cpu_ns_of(&target);

	end_child(&target);
	assert_true(second_ns - first_ns >= TACHO_NS_PER_MS);
	assert_true(third_ns - second_ns >= TACHO_NS_PER_MS);
}

TEST(sleeping_and_ended_threads_hold_nothing_up)
{
	TACHO_LOCAL(tacho_target) target = start_child(false);
	const uint64_t until_ns = tacho_clock_ns() + 60 * TACHO_NS_PER_S;

	assert_ok(tacho_clones_await_all(&target, until_ns));
	end_child(&target);
	assert_ok(tacho_clones_await(&target, 0, until_ns));
	assert_true(tacho_clock_ns() < until_ns);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_busy_thread_runs_on_first),
		cmocka_unit_test(sleeping_and_ended_threads_hold_nothing_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
