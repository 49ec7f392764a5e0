#include "kernel/access.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "kernel/proc.h"

bool tacho_access_capable(int capability)
{
	char mask[32];

	return tacho_proc_status(0, "CapEff", mask, sizeof(mask)) &&
	       strtoull(mask, NULL, 16) >> capability & 1 && !tacho_proc_in_user_namespace();
}

bool tacho_access_privileged(void)
{
	return tacho_access_capable(CAP_PERFMON) || tacho_access_capable(CAP_SYS_ADMIN);
}

/* Debian's and Ubuntu's levels above 2 refuse every event to all without CAP_SYS_ADMIN. */
static bool is_locked_out(long level)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1 };

	if (level <= TACHO_PARANOIA_OWN_PROGRAMS)
		return false;

	TACHO_AUTOCLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 && errno == EACCES;
}

struct tacho_error *tacho_access_check_syscall(void)
{
	char mode[8];

	/* A kernel that gets this call finds fault with the NULL; a filter answers otherwise. */
	if (syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) >= 0 || errno == EFAULT)
		return NULL;

	int errnum = errno;
	if (errnum == ENOSYS && tacho_sysctl("perf_event_paranoid", LONG_MAX) == LONG_MAX)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "run on a kernel built with CONFIG_PERF_EVENTS=y; gVisor, "
				       "WSL 1 and user-mode QEMU have none",
				       "this kernel has no perf events");
	if (errnum != EACCES && tacho_proc_status(0, "Seccomp", mode, sizeof(mode)) && *mode == '2')
		return tacho_error_new(
			TACHO_ERR_DENIED,
			"start the container with --cap-add PERFMON (before Docker "
			"23, --cap-add SYS_ADMIN), or with a seccomp profile that "
			"allows perf_event_open; in a systemd unit, add "
			"SystemCallFilter=perf_event_open",
			"a seccomp filter, as containers have, blocks perf_event_open");
	return NULL;
}

static struct tacho_error *advise_privilege(struct tacho_error *err, int level, bool locked_out)
{
	/* CAP_PERFMON came with Linux 5.8. */
	const bool needs_admin =
		locked_out || tacho_sysctl("cap_last_cap", CAP_PERFMON) < CAP_PERFMON;
	const char *capability = needs_admin ? "SYS_ADMIN" : "PERFMON";
	char self[PATH_MAX];

	/* No capability that is held in a user namespace counts. */
	if (tacho_proc_in_user_namespace())
		return tacho_error_advise(
			err,
			"outside this user namespace: sudo sysctl kernel.perf_event_paranoid=%d",
			level);
	if (geteuid() == 0)
		return tacho_error_advise(err,
					  "root lacks CAP_%s here: start the container with "
					  "--cap-add %s, or on the host: sudo sysctl "
					  "kernel.perf_event_paranoid=%d",
					  capability, capability, level);
	if (needs_admin || !tacho_proc_exe_path(0, self, sizeof(self)))
		return tacho_error_advise(
			err, "sudo sysctl kernel.perf_event_paranoid=%d, or run as root", level);
	return tacho_error_advise(err,
				  "sudo sysctl kernel.perf_event_paranoid=%d, or run as root, or: "
				  "sudo setcap cap_perfmon=ep %s",
				  level, self);
}

struct tacho_error *tacho_access_check_paranoia(enum tacho_paranoia needed)
{
	static const char *const forbidden[] = { "record the fields of tracepoints",
						 "measure whole CPUs", "measure the kernel",
						 "measure anything" };
	long level = tacho_sysctl("perf_event_paranoid", LONG_MIN);
	const bool locked_out = is_locked_out(level);

	if (level <= needed || (!locked_out && tacho_access_privileged()))
		return NULL;
	return advise_privilege(
		tacho_error_new(TACHO_ERR_DENIED, NULL,
				"kernel.perf_event_paranoid is %ld, so this user may not %s", level,
				forbidden[needed - TACHO_PARANOIA_RAW_TRACEPOINTS]),
		needed, locked_out);
}

struct tacho_error *tacho_access_check_pmu(void)
{
	/* A CPU's own PMU is called "cpu", or lists the CPUs that it serves. */
	const char *sysfs = secure_getenv("SYSFS_PATH");
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/bus/event_source/devices/{cpu,cpum_cf,*/cpus}",
		 sysfs && *sysfs ? sysfs : "/sys");

	const int missing = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
	globfree(&found);
	if (!missing)
		return NULL;
	return tacho_error_new(TACHO_ERR_UNSUPPORTED,
			       "in a virtual machine, turn on its virtual PMU (QEMU: -cpu "
			       "host,pmu=on) or choose a type of instance that has one; software "
			       "events such as task-clock work without",
			       "this machine has no hardware counters (no PMU)");
}

struct tacho_error *tacho_access_check_mounts(void)
{
	if (!tacho_proc_is_mounted())
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "mount -t proc proc /proc",
			"/proc is not mounted, so running processes and the kernel's "
			"symbols cannot be seen");
	if (access("/sys/bus", F_OK) != 0 && errno == ENOENT)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "mount -t sysfs sysfs /sys",
				       "/sys is not mounted, so PMUs and probes cannot be found");
	return NULL;
}

struct tacho_error *tacho_access_check_kernel_symbols(void)
{
	if (!tacho_proc_is_mounted())
		return tacho_access_check_mounts();

	long restriction = tacho_sysctl("kptr_restrict", 0);
	long level = tacho_sysctl("perf_event_paranoid", LONG_MIN);

	if (restriction < 2 && tacho_access_capable(CAP_SYSLOG))
		return NULL;
	if (restriction == 0 && level <= TACHO_PARANOIA_KERNEL)
		return NULL;
	if (tacho_access_capable(CAP_SYSLOG) || level <= TACHO_PARANOIA_KERNEL)
		return tacho_error_new(TACHO_ERR_DENIED, "sudo sysctl kernel.kptr_restrict=0",
				       "kernel.kptr_restrict is %ld, so kernel symbols are hidden",
				       restriction);
	return tacho_error_new(TACHO_ERR_DENIED,
			       "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
			       "kernel.kptr_restrict is %ld and kernel.perf_event_paranoid is %ld, "
			       "so kernel symbols are hidden",
			       restriction, level);
}

struct locked_limits {
	uint64_t cpus, per_cpu_kb, process_kb;
};

static struct locked_limits read_locked_limits(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return (struct locked_limits){ (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
				       (uint64_t)tacho_sysctl("perf_event_mlock_kb", 0),
				       limit.rlim_cur / 1024 };
}

static bool may_lock_anything(void)
{
	return tacho_sysctl("perf_event_paranoid", 0) < 0 || tacho_access_capable(CAP_IPC_LOCK);
}

struct tacho_error *tacho_access_explain_locked_memory(uint64_t bytes)
{
	struct locked_limits limits = read_locked_limits();
	uint64_t kb = bytes / 1024;

	if (may_lock_anything())
		return tacho_error_new(TACHO_ERR_NO_MEMORY, "choose smaller buffers with -m",
				       "there is no memory for buffers of %" PRIu64 " KiB", kb);
	return tacho_error_advise(
		tacho_error_new(TACHO_ERR_DENIED, NULL,
				"buffers of %" PRIu64 " KiB need more locked memory than is left: "
				"kernel.perf_event_mlock_kb allows each user %" PRIu64
				" KiB per CPU, and 'ulimit -l' %" PRIu64 " KiB more",
				kb, limits.per_cpu_kb, limits.process_kb),
		"sudo sysctl kernel.perf_event_mlock_kb=%" PRIu64,
		limits.per_cpu_kb + kb / limits.cpus + (uint64_t)getpagesize() / 1024);
}

struct tacho_error *tacho_access_check_locked_memory(uint64_t bytes)
{
	struct locked_limits limits = read_locked_limits();

	if (bytes / 1024 <= limits.cpus * limits.per_cpu_kb + limits.process_kb ||
	    may_lock_anything())
		return NULL;
	return tacho_access_explain_locked_memory(bytes);
}

struct tacho_error *tacho_access_explain_memory_denial(void)
{
	const long scope = tacho_sysctl("yama/ptrace_scope", 0);

	if (scope > 0 && !tacho_access_capable(CAP_SYS_PTRACE))
		return tacho_error_new(
			TACHO_ERR_DENIED,
			scope == 1   ? "let tacho start the program, or run as root"
			: scope == 2 ? "run as root"
				     : NULL,
			"kernel.yama.ptrace_scope is %ld, so its memory may not be read", scope);
	return tacho_error_new(TACHO_ERR_DENIED,
			       "run as root; in a container, add the capability SYS_PTRACE",
			       "its memory may not be read");
}
