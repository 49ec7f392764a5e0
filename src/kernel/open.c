#include "kernel/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "kernel/access.h"
#include "kernel/attr_features.h"
#include "kernel/proc.h"

#define MOST_PRECISE 3

static bool raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* This and the next few return a descriptor, or minus the errno. */
static int open_exactly(const struct perf_event_attr *attr, struct tacho_event_scope scope)
{
	bool in_cgroup = scope.cgroup_fd >= 0;
	struct perf_event_attr copy = *attr; /* the kernel may write to its size */
	long fd = syscall(SYS_perf_event_open, &copy, in_cgroup ? scope.cgroup_fd : scope.tid,
			  scope.cpu, scope.leader_fd,
			  PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
	int result = fd < 0 ? -errno : (int)fd;

	return result == -EMFILE && raise_file_limit() ? open_exactly(attr, scope) : result;
}

static bool is_rejected(int result)
{
	return result == -EINVAL || result == -EOPNOTSUPP;
}

static bool is_absent(int result)
{
	return result == -ENOENT || result == -ENXIO || result == -ENODEV;
}

static bool is_denied(int result)
{
	return result == -EACCES || result == -EPERM;
}

static int open_at_best_precision(struct perf_event_attr *attr, bool may_lower,
				  struct tacho_event_scope scope)
{
	if (may_lower)
		attr->precise_ip = MOST_PRECISE;
	for (;; attr->precise_ip--) {
		int result = open_exactly(attr, scope);

		if (result >= 0 || !may_lower || !attr->precise_ip)
			return result;
	}
}

static int open_leniently(struct tacho_live_event *event, struct tacho_event_scope scope)
{
	struct perf_event_attr attr = event->attr;
	int result = open_at_best_precision(&attr, event->most_precise, scope);

	if ((result == -EINVAL || result == -E2BIG) && tacho_attr_drop_missing(&attr))
		result = open_at_best_precision(&attr, event->most_precise, scope);
	/* PMUs that cannot filter refuse exclude_guest; Apple's, which sees no guests, needs it. */
	if (attr.exclude_guest ? is_rejected(result)
			       : result == -EOPNOTSUPP && !attr.exclude_host) {
		attr.exclude_guest = !attr.exclude_guest;

		const int second = open_at_best_precision(&attr, event->most_precise, scope);
		if (!is_rejected(second))
			result = second;
	}
	if (result >= 0)
		event->attr = attr;
	return result;
}

static bool may_leave_kernel_out(const struct perf_event_attr *attr, struct tacho_event_scope scope)
{
	return !attr->exclude_kernel && !attr->exclude_user && scope.tid >= 0 &&
	       tacho_sysctl("perf_event_paranoid", TACHO_PARANOIA_OWN_PROGRAMS) >
		       TACHO_PARANOIA_KERNEL;
}

static bool is_cycles(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

/* An event that a PMU refuses only for its form, and that counts the same in another. */
static int open_reworded(struct tacho_live_event *event, struct tacho_event_scope scope)
{
	struct tacho_live_event other = *event;
	int result = open_leniently(event, scope);

	if (result == -ENOENT && other.native_config) {
		other.attr.type = (uint32_t)(other.attr.config >> PERF_PMU_TYPE_SHIFT);
		other.attr.config = other.native_config;
		other.native_config = 0;
	} else if (result == -EOPNOTSUPP && !other.attr.exclude_guest && !other.attr.exclude_host) {
		other.attr.exclude_guest = 1; /* Apple's PMU cannot count in guests */
	} else {
		return result;
	}

	const int second = other.attr.exclude_guest ? open_leniently(&other, scope)
						    : open_reworded(&other, scope);
	if (second >= 0)
		*event = other;
	return second >= 0 || is_denied(second) ? second : result;
}

static int open_with_fallbacks(struct tacho_live_event *event, struct tacho_event_scope scope)
{
	struct perf_event_attr *attr = &event->attr;
	int result = open_reworded(event, scope);

	if (is_denied(result) && may_leave_kernel_out(attr, scope)) {
		attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
		event->user_only = true;
		result = open_reworded(event, scope);
	}
	/* Linux 7.3 takes kernel frames for a privilege, even of an event that cannot have any. */
	if (is_denied(result) && attr->exclude_kernel &&
	    attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel) {
		attr->exclude_callchain_kernel = 1;
		result = open_reworded(event, scope);
	}
	if ((is_absent(result) || result == -EOPNOTSUPP) && event->or_clock && is_cycles(attr)) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->precise_ip = 0;
		event->most_precise = false;
		result = open_leniently(event, scope);
	}
	return result;
}

static enum tacho_paranoia paranoia_for(const struct perf_event_attr *attr,
					struct tacho_event_scope scope)
{
	if (scope.tid < 0 && attr->type == PERF_TYPE_TRACEPOINT &&
	    attr->sample_type & PERF_SAMPLE_RAW)
		return TACHO_PARANOIA_RAW_TRACEPOINTS;
	if (scope.tid < 0)
		return TACHO_PARANOIA_CPUS;
	return attr->exclude_kernel && !(attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
		       ? TACHO_PARANOIA_OWN_PROGRAMS
		       : TACHO_PARANOIA_KERNEL;
}

static struct tacho_error *explain_denial(const struct perf_event_attr *attr,
					  struct tacho_event_scope scope)
{
	TACHO_TRY(tacho_access_check_syscall());
	TACHO_TRY(tacho_access_check_paranoia(paranoia_for(attr, scope)));
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW)
		TACHO_TRY(tacho_access_check_paranoia(TACHO_PARANOIA_RAW_TRACEPOINTS));
	if (scope.tid > 0 && !tacho_access_privileged())
		return tacho_error_new(TACHO_ERR_DENIED, "run as root",
				       "thread %d is another user's, or may not be traced",
				       scope.tid);
	return tacho_error_new(
		TACHO_ERR_DENIED,
		"run as root, with CAP_SYS_ADMIN; failing that, see whether SELinux, "
		"AppArmor or kernel lockdown logged a denial",
		"the kernel refused permission");
}

static struct tacho_error *explain_rejection(const struct perf_event_attr *attr,
					     struct tacho_event_scope scope)
{
	const struct {
		bool applies;
		const char *cause, *remedy;
	} reasons[] = {
		{ attr->freq && (long)attr->sample_freq >
					tacho_sysctl("perf_event_max_sample_rate", INT32_MAX),
		  "the frequency is above kernel.perf_event_max_sample_rate",
		  "lower -F, or raise that limit with sysctl" },
		{ attr->sample_type & PERF_SAMPLE_BRANCH_STACK,
		  "these branch records are not supported here",
		  "branch stacks need a hardware event, on a CPU with LBR, BRS or BRBE" },
		{ attr->precise_ip, "this precision is not supported here",
		  "use fewer 'p' modifiers, or 'P' for the highest precision available" },
		{ attr->type == PERF_TYPE_BREAKPOINT, "the CPU does not support this breakpoint",
		  "use an aligned address, a length of 1, 2, 4 or 8, and :w, :rw or :x" },
		{ scope.leader_fd >= 0, "it does not fit in its group",
		  "make the group smaller, or add the modifier :W to let it split" },
		{ attr->type >= PERF_TYPE_MAX && scope.tid >= 0, "its PMU refuses these settings",
		  "many PMUs only count whole CPUs, and without modifiers: try 'stat -a'" },
		{ true, "the kernel refuses these settings",
		  "try it without modifiers, or with 'stat', as some events cannot be sampled" },
	};
	size_t i = 0;

	while (!reasons[i].applies)
		i++;
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, reasons[i].remedy, "%s", reasons[i].cause);
}

/* Linux gives its cgroups the perf_event controller only once some other one has been enabled. */
static bool lacks_controller(struct tacho_event_scope scope)
{
	const struct perf_event_attr dummy = tacho_idle_attr(CLOCK_MONOTONIC);

	scope.leader_fd = -1;

	TACHO_AUTOCLOSE int fd = open_exactly(&dummy, scope);
	return fd == -ENOENT;
}

static struct tacho_error *explain(const struct perf_event_attr *attr,
				   struct tacho_event_scope scope, int result)
{
	static const struct {
		int errnum;
		const char *cause, *remedy;
	} known[] = {
		{ EMFILE, "too many files are open: each event takes one for each thread or CPU",
		  "measure fewer events or threads; or, as root, raise 'ulimit -n' or use -a" },
		{ ENOSPC, "the CPU has no breakpoint register left", "set fewer breakpoints" },
		{ EBUSY, "another program has exclusive use of the counters",
		  "stop the other profiler, or leave out the modifier :e" },
		{ EOVERFLOW, "the stack depth is above kernel.perf_event_max_stack",
		  "ask for fewer frames, or raise that limit with sysctl" },
		{ ENODATA, "on this CPU it needs mem-loads-aux before it in a group",
		  "use 'tacho mem record'" },
		{ E2BIG, "it needs a newer kernel, or a smaller group", NULL },
	};

	if (is_denied(result) || result == -ENOSYS)
		return explain_denial(attr, scope);
	if (result == -ENOENT && scope.cgroup_fd >= 0 && lacks_controller(scope))
		return tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"enabling any controller brings it: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			"the cgroup has been removed, or lacks the perf_event controller");
	if (is_absent(result) && tacho_attr_is_hardware(attr))
		TACHO_TRY(tacho_access_check_pmu());
	if (is_absent(result))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "'tacho list' shows the available events",
				       "this machine does not support it");
	if (result == -EINVAL || result == -E2BIG)
		TACHO_TRY(tacho_attr_check_features(attr));
	if (is_rejected(result))
		return explain_rejection(attr, scope);
	for (size_t i = 0; i < TACHO_COUNT(known); i++)
		if (result == -known[i].errnum)
			return tacho_error_new(TACHO_ERR_LIMIT, known[i].remedy, "%s",
					       known[i].cause);
	return tacho_error_os(-result, "perf_event_open");
}

static void warn_because(struct tacho_diagnostics *diagnostics, enum tacho_warning_kind kind,
			 struct tacho_error *obstacle, const char *outcome)
{
	if (obstacle)
		tacho_warn_error(diagnostics, kind, NULL,
				 tacho_error_within(obstacle, "%s", outcome));
	else
		tacho_warn(diagnostics, kind, NULL, NULL, "%s", outcome);
}

/* What joins a name and one more modifier: nothing after "pmu/.../" or other modifiers. */
static const char *modifier_joint(const char *name)
{
	const char *colon = strrchr(name, ':');

	if (strchr(name, '/') && !tacho_starts_with(name, "mem:"))
		return "";
	return colon && colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")] == '\0' ? "" : ":";
}

static struct tacho_error *announce(struct tacho_live_event *event, bool became_clock,
				    struct tacho_arena *names,
				    struct tacho_diagnostics *diagnostics)
{
	const char *name = event->name;

	if (became_clock) {
		name = "cpu-clock";
		if (!event->user_only && event->attr.exclude_kernel != event->attr.exclude_user)
			name = event->attr.exclude_kernel ? "cpu-clock:u" : "cpu-clock:k";
		warn_because(diagnostics, TACHO_WARN_EVENT_FALLBACK,
			     event->by_default ? NULL : tacho_access_check_pmu(),
			     "using cpu-clock in place of cycles");
	}
	if (event->user_only) {
		name = tacho_arena_printf(names, "%s%su", name, modifier_joint(name));
		warn_because(diagnostics, TACHO_WARN_KERNEL_EXCLUDED,
			     tacho_access_check_paranoia(TACHO_PARANOIA_KERNEL),
			     "what happens in the kernel is missing");
	}
	if (!name)
		return tacho_error_no_memory();
	event->name = name;
	return NULL;
}

struct tacho_error *tacho_live_event_open(struct tacho_live_event *event,
					  struct tacho_event_scope scope, struct tacho_arena *names,
					  struct tacho_diagnostics *diagnostics, int *out_fd)
{
	struct tacho_live_event tried = *event;
	TACHO_AUTOCLOSE int fd = event->opened ? open_exactly(&tried.attr, scope)
					       : open_with_fallbacks(&tried, scope);

	*out_fd = -1;
	if (fd == -ESRCH)
		return NULL;
	/* Some PMUs cannot leave the kernel out; then the real obstacle is the permission. */
	if (is_rejected(fd) && tried.user_only && tried.attr.type >= PERF_TYPE_MAX)
		return tacho_error_within(explain_denial(&event->attr, scope), "cannot open %s",
					  event->name);
	if (fd < 0)
		return tacho_error_within(explain(&tried.attr, scope, fd), "cannot open %s",
					  event->name);
	if (!event->opened)
		TACHO_TRY(announce(&tried,
				   tacho_attr_is_clock(&tried.attr) && is_cycles(&event->attr),
				   names, diagnostics));
	*event = tried;
	event->opened = true;
	*out_fd = fd;
	fd = -1;
	return NULL;
}
