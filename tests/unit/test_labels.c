/* The labels that control groups and titles give, and when a flight recorder's triggers fire. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/clock.h"
#include "kernel/process_labels.h"
#include "record/triggers.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define MS TACHO_NS_PER_MS

static void check(void (*find)(const char *, struct tacho_text *), const char *const (*cases)[2],
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		TACHO_LOCAL(tacho_text) set = { 0 };

		find(cases[i][0], &set);
		assert_string_equal(tacho_text_string(&set), cases[i][1]);
	}
}

static void test_cgroups(void **state)
{
	static const char *const cases[][2] = {
		{ "0::/\n", "" },
		{ "0::/init.scope\n", "" },
		{ "0::/system.slice/nginx.service\n", "unit=nginx.service\n" },
		{ "0::/system.slice/system-pg.slice/pg@15-main.service/sub",
		  "unit=pg@15-main.service\n" },
		{ "0::/user.slice/user@1000.service/app.slice/a.scope\n", "unit=a.scope\n" },
		{ "0::/system.slice/docker-" ID ".scope\n", "container=" ID "\n" },
		{ "0::/user@1000.service/libpod-" ID ".scope/container\n", "container=" ID "\n" },
		{ "0::/kubepods/burstable/pod12-34/" ID "\n", "container=" ID "\n" },
		{ "0::/k.slice/cri-containerd-" ID ".scope/a.service\n",
		  "container=" ID "\nunit=a.service\n" },
		{ "0::/crio-conmon-" ID ".scope\n", "unit=crio-conmon-" ID ".scope\n" },
		{ "5:cpu:/docker/" ID "\n1:name=systemd:/\n", "container=" ID "\n" },
		{ "5:cpu:/b.service\n1:name=systemd:/a.service\n0::/\n", "unit=a.service\n" },
		{ "0::/" ID "0\nnonsense\n\n", "" },
	};

	(void)state;
	check(tacho_labels_of_cgroups, cases, TACHO_COUNT(cases));
}

static void test_titles(void **state)
{
	static const char *const cases[][2] = {
		{ "postgres: walwriter ", "title=postgres: walwriter\n" },
		{ "postgres: postgres shop [local] UPDATE", "title=postgres: postgres shop\n" },
		{ "postgres: 15/main: checkpointer", "title=postgres: 15/main: checkpointer\n" },
		{ "postgres: bob shop ::1(4000) idle", "title=postgres: bob shop\n" },
		{ "nginx: worker process", "title=nginx: worker process\n" },
		{ "nginx: master process nginx -c a", "title=nginx: master process\n" },
		{ "nginx: master process objs/nginx -c a", "title=nginx: master process\n" },
		{ "gunicorn: worker [app:main]", "title=gunicorn: worker\n" },
		{ "nginx: cache manager process", "title=nginx: cache manager process\n" },
		{ "php-fpm: pool www", "title=php-fpm: pool www\n" },
		{ "worker: redis://:hunter2@db/0", "" },
		{ "job: worker 10.1.2.3:5432 token hunter2", "title=job: worker\n" },
		{ "sudo: mysql root secret", "" },
		{ "sshd: root@pts/0", "" },
		{ "sshd: /usr/sbin/sshd -D", "" },
		{ "/usr/bin/chrome --key=a: b", "" },
		{ "python3", "" },
		{ ": a", "" },
	};

	(void)state;
	check(tacho_labels_of_title, cases, TACHO_COUNT(cases));
}

/* The times, in ms, of the snapshots of a target that uses two CPUs in these seconds. */
static size_t snapshots_of(const char *busy, uint64_t interval_s, uint64_t *out)
{
	const struct tacho_trigger_opts opts = {
		{ { TACHO_TRIGGER_CPU, 1.5, TACHO_NS_PER_S, NULL } }, 1, interval_s * TACHO_NS_PER_S
	};
	struct tacho_triggers triggers = { .opts = &opts, .window_ns = 6 * TACHO_NS_PER_S };
	size_t count = 0;

	for (uint64_t ms = 0; busy[ms / 1000]; ms += 10) {
		tacho_triggers_add_cpu_time(&triggers, ms * MS,
					    (busy[ms / 1000] == '#' ? 20 : 10) * MS);
		if (ms % 100 == 0 && tacho_triggers_take_due(&triggers, ms * MS))
			out[count++] = ms;
	}
	return count;
}

static void test_cpu_triggers(void **state)
{
	uint64_t ms[8];

	(void)state;
	assert_int_equal(snapshots_of("........", 1, ms), 0);
	assert_int_equal(snapshots_of("..##......##....", 1, ms), 2);
	assert_in_range(ms[0], 4000, 5000); /* once it is over */
	assert_int_equal(snapshots_of("..##......##....", 60, ms), 1);
	assert_int_equal(snapshots_of("..##############", 5, ms), 2);
	assert_in_range(ms[0], 5000, 6000); /* while its start is still in the window */
	assert_true(ms[1] - ms[0] >= 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_cgroups),
		cmocka_unit_test(test_titles),
		cmocka_unit_test(test_cpu_triggers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
