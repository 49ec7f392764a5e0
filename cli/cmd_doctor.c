/* tacho doctor */
#include <limits.h>
#include <sched.h>
#include <sys/sysinfo.h>

#include "base/file.h"
#include "capture/bpf/python.h"
#include "catalog/catalog.h"
#include "commands.h"
#include "event/list.h"
#include "kernel/access.h"
#include "kernel/open.h"
#include "kernel/proc.h"

#define DEFAULT_RING_BYTES (516 * UINT64_C(1024))
#define RDPMC_SETTING "/sys/bus/event_source/devices/%s/rdpmc"

static const struct perf_event_attr user_clock = { .size = sizeof(user_clock),
						   .type = PERF_TYPE_SOFTWARE,
						   .config = PERF_COUNT_SW_CPU_CLOCK,
						   .disabled = 1,
						   .exclude_kernel = 1,
						   .exclude_hv = 1 };

/* Settings can mislead, so the kernel is asked, with none of the usual fallbacks. */
static struct tacho_error *try_open(const char *name, struct perf_event_attr attr, bool whole_cpu)
{
	struct tacho_live_event event = { attr, name, .opened = true };
	const struct tacho_event_scope place = { whole_cpu ? -1 : getpid(),
						 whole_cpu ? sched_getcpu() : -1, -1, -1 };
	TACHO_AUTOCLOSE int fd = -1;

	return tacho_live_event_open(&event, place, NULL, NULL, &fd);
}

static struct tacho_error *check_own_programs(void)
{
	return try_open("cpu-clock:u", user_clock, false);
}

static struct tacho_error *check_kernel(void)
{
	struct perf_event_attr attr = user_clock;

	attr.exclude_kernel = 0;
	return try_open("cpu-clock", attr, false);
}

static struct tacho_error *check_whole_cpus(void)
{
	return try_open("cpu-clock", user_clock, true);
}

static struct tacho_error *check_hardware(void)
{
	struct perf_event_attr attr = user_clock;

	TACHO_TRY(tacho_access_check_pmu());
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	return try_open("cycles:u", attr, false);
}

static struct tacho_error *check_tracefs(void)
{
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
	const char *path;

	TACHO_TRY(list ? tacho_catalog_new(NULL, &catalog) : tacho_error_no_memory());
	TACHO_TRY(tacho_catalog_tracefs(catalog, &path));
	return tacho_event_list_parse(list, catalog, "sched:sched_switch", 0);
}

static struct tacho_error *check_tracepoint_fields(void)
{
	return tacho_access_check_paranoia(TACHO_PARANOIA_RAW_TRACEPOINTS);
}

static struct tacho_error *check_buffers(void)
{
	return tacho_access_check_locked_memory((uint64_t)get_nprocs() * DEFAULT_RING_BYTES);
}

static struct tacho_error *check_user_reads(void)
{
	char allowed[8] = "1";

	TACHO_TRY(check_hardware());
	if (tacho_sysctl("perf_user_access", 1) == 0)
		return tacho_error_new(
			TACHO_ERR_DENIED, "sudo sysctl kernel.perf_user_access=1",
			"kernel.perf_user_access is 0, so each read is a system call");
	if (!tacho_file_line(allowed, sizeof(allowed), RDPMC_SETTING, "cpu"))
		tacho_file_line(allowed, sizeof(allowed), RDPMC_SETTING, "cpu_core");
	if (!*allowed && tacho_sysctl("perf_user_access", -1) < 0)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "on AArch64, use Linux 5.17 or later",
			"this kernel does not allow it, so each read is a system call");
	if (*allowed == '0')
		return tacho_error_new(TACHO_ERR_DENIED,
				       "echo 1 | sudo tee /sys/bus/event_source/devices/cpu*/rdpmc",
				       "rdpmc is turned off, so each read is a system call");
	return NULL;
}

/* The first is what all the others need. */
static const struct check {
	const char *ability;
	struct tacho_error *(*find_obstacle)(void);
} checks[] = {
	{ "count and sample your own programs", check_own_programs },
	{ "include their time in the kernel", check_kernel },
	{ "see kernel symbols", tacho_access_check_kernel_symbols },
	{ "measure whole CPUs and cgroups (-a, -C, -G)", check_whole_cpus },
	{ "use hardware counters (cycles, instructions)", check_hardware },
	{ "read those in your program without a system call", check_user_reads },
	{ "find tracepoints", check_tracefs },
	{ "record the fields of tracepoints", check_tracepoint_fields },
	{ "lock sample buffers of the usual size", check_buffers },
};

static void add_settings(struct tacho_text *out)
{
	static const char *const names[] = { "perf_event_paranoid", "kptr_restrict",
					     "perf_event_mlock_kb", "perf_event_max_sample_rate" };

	tacho_text_add(out, "\nSettings:\n");
	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		const long value = tacho_sysctl(names[i], LONG_MIN);

		if (value != LONG_MIN)
			tacho_text_printf(out, "  kernel.%s = %ld\n", names[i], value);
	}
	tacho_text_printf(out, "  user %u, %s CAP_PERFMON or CAP_SYS_ADMIN\n", geteuid(),
			  tacho_access_privileged() ? "with" : "without");
}

static void add_detail(struct tacho_text *out, const char *label, const char *words)
{
	if (words)
		tacho_text_printf(out, "         %s: %.*s\n", label, (int)strcspn(words, "\n"),
				  words);
}

static void add_python(struct tacho_text *out)
{
	TACHO_SCOPED(tacho_error) obstacle = tacho_python_bpf_check();

	tacho_text_printf(out, "\nPython's frames are %s.\n",
			  obstacle ? "read just after each sample, and a few may be unknown"
				   : "taken with BPF, at the instant of each sample");
	if (obstacle) {
		add_detail(out, "why", tacho_error_cause(obstacle));
		add_detail(out, "fix", tacho_error_remedy(obstacle));
	}
}

static int run(int argc, char **argv)
{
	const bool colour = cli_has_colour(STDOUT_FILENO);
	TACHO_LOCAL(tacho_diagnostics) told = { 0 };
	struct tacho_text out = { 0 };
	bool usable = true;

	cli_parse(&cli_command_doctor, argc, argv, NULL, NULL);
	tacho_text_add(&out, "On this machine, this user can:\n");
	for (size_t i = 0; usable && i < TACHO_COUNT(checks); i++) {
		struct tacho_error *obstacle = checks[i].find_obstacle();
		const size_t before = told.list.count;

		tacho_text_printf(&out, "  %s%-3s%s  %s\n",
				  colour ? (obstacle ? "\033[1;31m" : "\033[32m") : "",
				  obstacle ? "no" : "yes", colour ? "\033[0m" : "",
				  checks[i].ability);
		usable = i > 0 || !obstacle;
		tacho_diagnostics_add(&told, obstacle);
		if (told.list.count > before) {
			add_detail(&out, "why", tacho_error_cause(obstacle));
			add_detail(&out, "fix", tacho_error_remedy(obstacle));
		}
	}
	if (usable)
		add_python(&out);
	add_settings(&out);
	return cli_finish(&out, NULL) || !usable;
}

const struct cli_command cli_command_doctor = {
	.name = "doctor",
	.summary = "check what can be measured here, and how to allow the rest",
	.usage = "",
	.details = "It changes nothing, and exits with 1 only if nothing can be measured.\n",
	.examples = "  tacho doctor\n",
	.run = run,
};
