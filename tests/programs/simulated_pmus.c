/*
 * Preloaded, it gives a program the PMUs of the tree at $SYSFS_PATH, by the rules in each one's
 * file "rules"; tests/e2e/support/pmu_machines.py writes and explains them. Each call is logged as
 * a line of JSON in $SIMULATED_PMUS_LOG.
 *
 * The kernel gets a software event in place of a simulated one, and the calling thread in place of
 * a whole CPU or a cgroup.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_PMUS 16
#define MAX_RULES 256
#define MAX_FDS 4096
#define ANY UINT64_MAX

#define SLOTS 0x400
#define FIRST_SHARE 0x8000
#define LOAD_LATENCY 0x1cd
#define WHOLE_CPU_NS 100000000 /* for which any event of a whole CPU has run */
#define SHORTEST_PERIOD_NS 100000

struct pmu {
	char name[64];
	struct rule {
		char name[32];
		uint64_t key;
		double value;
	} rules[MAX_RULES];
	int rule_count;
};

struct event {
	struct perf_event_attr attr; /* as the driver sees it */
	int pid, cpu;
	const struct pmu *pmu; /* NULL: one of the kernel's own */
	uint64_t code;
	struct event *leader;
	/* Once it is open: */
	uint64_t id;
	int host_cpu;
};

static struct pmu pmus[MAX_PMUS];
static int pmu_count, fd_count;
static struct event events[MAX_FDS]; /* by descriptor */

static void load_pmu(struct pmu *pmu, char *path)
{
	FILE *file = fopen(path, "re");
	char key[32], value[32];

	while (pmu->rule_count < MAX_RULES &&
	       fscanf(file, "%31s %31s %31s", pmu->rules[pmu->rule_count].name, key, value) == 3) {
		pmu->rules[pmu->rule_count].key = strtoull(key, NULL, 0);
		pmu->rules[pmu->rule_count++].value = strtod(value, NULL);
	}
	fclose(file);
	*strrchr(path, '/') = '\0';
	snprintf(pmu->name, sizeof(pmu->name), "%s", strrchr(path, '/') + 1);
}

static void load_pmus(void)
{
	char pattern[4096];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/devices/*/rules", getenv("SYSFS_PATH"));
	if (glob(pattern, 0, NULL, &found) != 0 || found.gl_pathc > MAX_PMUS)
		abort();
	for (size_t i = 0; i < found.gl_pathc; i++)
		load_pmu(&pmus[pmu_count++], found.gl_pathv[i]);
	globfree(&found);
}

static const struct rule *rule(const struct pmu *pmu, const char *name, uint64_t key)
{
	for (const struct rule *each = pmu->rules; each < pmu->rules + pmu->rule_count; each++)
		if (strcmp(each->name, name) == 0 && (key == ANY || each->key == key))
			return each;
	return NULL;
}

static bool has(const struct pmu *pmu, const char *name)
{
	return rule(pmu, name, ANY);
}

static uint64_t setting(const struct pmu *pmu, const char *name)
{
	return has(pmu, name) ? rule(pmu, name, ANY)->key : 0;
}

static bool is_open(const struct event *event)
{
	uint64_t id;

	return event->id && ioctl((int)(event - events), PERF_EVENT_IOC_ID, &id) == 0 &&
	       id == event->id;
}

static bool is_member(const struct event *event, const struct event *leader)
{
	return event->leader == leader && event->id >= leader->id && is_open(event);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_share(const struct event *event)
{
	return event->pmu && has(event->pmu, "shares") && event->code >= FIRST_SHARE &&
	       event->code < FIRST_SHARE + 0x100 * setting(event->pmu, "shares") &&
	       !(event->code & 0xff);
}

/* How many general counters the event takes: the first of its code may have a fixed one. */
static unsigned general_counters(const struct event *event, bool *fixed_taken)
{
	const struct rule *fixed = rule(event->pmu, "fixed", event->code);

	if (is_share(event))
		return 0;
	if (fixed && !fixed_taken[fixed - event->pmu->rules]) {
		fixed_taken[fixed - event->pmu->rules] = true;
		return 0;
	}
	return fixed && event->code == SLOTS ? MAX_RULES : 1;
}

/* These checks return 0, or an errno. */
static int check_group(const struct event *event)
{
	const struct pmu *pmu = event->pmu;
	bool fixed_taken[MAX_RULES] = { false }, has_companion = false;
	unsigned used = general_counters(event, fixed_taken);

	for (const struct event *other = events; event->leader && other < events + fd_count;
	     other++) {
		if (!other->pmu || !is_member(other, event->leader) || has(other->pmu, "software"))
			continue;
		if (other->pmu != pmu || (is_share(other) && other->code == event->code))
			return has(pmu, "software") ? 0 : EINVAL;
		used += general_counters(other, fixed_taken);
		has_companion |= other->code == setting(pmu, "load_companion");
	}
	if (is_share(event) && (!event->leader || event->leader->code != SLOTS ||
				event->attr.sample_period || event->leader->attr.sample_period))
		return EINVAL;
	if (has(pmu, "load_companion") && event->code == LOAD_LATENCY && !has_companion &&
	    event->attr.sample_type & PERF_SAMPLE_DATA_SRC)
		return ENODATA;
	return has(pmu, "counters") && used > setting(pmu, "counters") ? EINVAL : 0;
}

static int check_settings(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct pmu *pmu = event->pmu;
	const uint64_t step = setting(pmu, "period_step");
	const bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			      attr->exclude_idle || attr->exclude_guest || attr->exclude_host;
	const struct {
		bool broken;
		int errnum;
	} checks[] = {
		{ has(pmu, "counts_only") && attr->sample_period, EINVAL },
		{ has(pmu, "samples_only") && !attr->sample_period, EINVAL },
		{ step && !attr->freq && attr->sample_period % step, EINVAL },
		{ has(pmu, "precision") && attr->precise_ip > setting(pmu, "precision"),
		  EOPNOTSUPP },
		{ has(pmu, "precision") && attr->precise_ip && !attr->sample_period, EINVAL },
		{ !has(pmu, "branches") && attr->sample_type & PERF_SAMPLE_BRANCH_STACK,
		  EOPNOTSUPP },
		{ has(pmu, "needs_exclude_guest") && !attr->exclude_guest, EOPNOTSUPP },
		{ has(pmu, "no_exclude_idle") && attr->exclude_idle, EOPNOTSUPP },
		{ has(pmu, "no_exclude") && excludes, EINVAL },
	};

	for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++)
		if (checks[i].broken)
			return checks[i].errnum;
	return 0;
}

static const struct pmu *pmu_of_type(uint64_t type)
{
	for (int i = 0; i < pmu_count; i++)
		if (setting(&pmus[i], "type") == type)
			return &pmus[i];
	return NULL;
}

static int try_pmu(struct event *event, const struct pmu *pmu)
{
	struct perf_event_attr *attr = &event->attr;
	const struct rule *mapped =
		rule(pmu, attr->type == PERF_TYPE_HARDWARE ? "generic" : "cache", attr->config);

	if (attr->type != setting(pmu, "type") && !has(pmu, "generic"))
		return ENOENT;
	if (has(pmu, "cpu") && event->cpu >= 0 && !rule(pmu, "cpu", event->cpu))
		return ENOENT;
	if (is_generic(attr) && !mapped)
		return ENOENT;
	event->pmu = pmu;
	event->code = is_generic(attr) ? (uint64_t)mapped->value : attr->config;
	if (attr->precise_ip && has(pmu, "precise_pmu")) {
		if (attr->precise_ip > 2)
			return EOPNOTSUPP;
		if (!rule(pmu, "precise_code", event->code))
			return ENOENT;
		attr->type = setting(pmu, "precise_pmu");
		attr->config = 0;
		return try_pmu(event, pmu_of_type(attr->type));
	}

	const int errnum = check_settings(event);
	return errnum ? errnum : check_group(event);
}

/* A generic event goes to the PMU in its upper half, else to type 4, else to the first taker. */
static int choose_pmu(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	uint64_t type = attr->type;

	if (is_generic(attr)) {
		type = attr->config >> 32 ? attr->config >> 32 : PERF_TYPE_RAW;
		attr->config &= UINT32_MAX;
	}

	const struct pmu *pmu = pmu_of_type(type);
	if (pmu && is_generic(attr) && type != PERF_TYPE_RAW && !has(pmu, "extended_type"))
		return ENOENT;
	if (pmu)
		return try_pmu(event, pmu);
	if (!is_generic(attr) && type != PERF_TYPE_RAW)
		return type < PERF_TYPE_MAX ? 0 : ENOENT;

	int errnum = ENOENT;
	for (int i = 0; errnum == ENOENT && i < pmu_count; i++)
		errnum = try_pmu(event, &pmus[i]);
	return errnum;
}

static void stand_in(const struct event *event, struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = attr->sample_period ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY;
	attr->config1 = attr->config2 = attr->precise_ip = 0;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) /* no software event has these */
		attr->config = PERF_COUNT_SW_DUMMY;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	if (attr->sample_period && rule(event->pmu, "addresses", event->code)) {
		attr->config = PERF_COUNT_SW_PAGE_FAULTS;
		attr->freq = 0;
		attr->sample_period = 1;
	} else if (attr->sample_period && !attr->freq && attr->sample_period < SHORTEST_PERIOD_NS) {
		attr->sample_period = SHORTEST_PERIOD_NS;
	}
}

static long real_syscall(long number, const long *args)
{
	static long (*real)(long, ...);

	if (!real)
		real = dlsym(RTLD_NEXT, "syscall");
	return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

static int open_on_host(struct event *event, const struct perf_event_attr *given, long leader_fd,
			long flags)
{
	uint64_t room[64] = { 0 }; /* for the larger attr of a newer program */
	struct perf_event_attr *attr = memcpy(room, given, given->size ? given->size : 64);

	if (event->pmu)
		stand_in(event, attr);
	/* Bound to the one CPU of its kind, it runs just when the real one would. */
	event->host_cpu = event->cpu;
	if (event->cpu < 0 && event->leader)
		event->host_cpu = event->leader->host_cpu;
	else if (event->cpu < 0 && event->pmu && has(event->pmu, "cpu"))
		event->host_cpu = (int)setting(event->pmu, "cpu");

	const int fd = (int)real_syscall(SYS_perf_event_open,
					 (long[6]){ (long)attr, event->pid == -1 ? 0 : event->pid,
						    event->host_cpu, leader_fd,
						    flags & ~(long)PERF_FLAG_PID_CGROUP });
	if (fd < 0)
		return -errno;
	if (fd >= MAX_FDS || ioctl(fd, PERF_EVENT_IOC_ID, &event->id) != 0)
		abort();
	event->leader = event->leader ? event->leader : &events[fd];
	events[fd] = *event;
	fd_count = fd < fd_count ? fd_count : fd + 1;
	return fd;
}

static void log_call(const struct event *event, const struct perf_event_attr *attr, int result,
		     bool by_host)
{
	const char *path = getenv("SIMULATED_PMUS_LOG");
	const int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;

	if (fd < 0)
		return;
	dprintf(fd,
		"{\"pmu\": \"%s\", \"code\": %lu, \"error\": %d, \"id\": %lu, \"leader\": %lu, "
		"\"pid\": %d, \"cpu\": %d, \"type\": %u, \"config\": %llu, \"config1\": %llu, "
		"\"period\": %llu, \"sample_type\": %llu, \"precise_ip\": %u, "
		"\"exclude_kernel\": %u, \"exclude_guest\": %u, \"by_host\": %d}\n",
		event->pmu ? event->pmu->name : "", event->code, result < 0 ? -result : 0,
		event->id, event->leader ? event->leader->id : 0, event->pid, event->cpu,
		attr->type, attr->config, attr->config1, attr->sample_period, attr->sample_type,
		(unsigned)attr->precise_ip, (unsigned)attr->exclude_kernel,
		(unsigned)attr->exclude_guest, by_host);
	close(fd);
}

static long open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader_fd,
		       long flags)
{
	struct event event = {
		.attr = *attr,
		.pid = flags & PERF_FLAG_PID_CGROUP ? -1 : pid,
		.cpu = cpu,
		.leader = leader_fd >= 0 && leader_fd < fd_count ? &events[leader_fd] : NULL,
	};

	if (!pmu_count)
		load_pmus();

	const int errnum = event.pid == -1 && cpu < 0 ? EINVAL : choose_pmu(&event);
	const int result = errnum ? -errnum : open_on_host(&event, attr, leader_fd, flags);
	log_call(&event, attr, result, !errnum);
	if (result < 0)
		errno = -result;
	return result < 0 ? -1 : result;
}

long syscall(long sysno, ...)
{
	long args[6];
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (sysno != SYS_perf_event_open || !args[0])
		return real_syscall(sysno, args);
	return open_event((void *)args[0], (int)args[1], (int)args[2], (int)args[3], args[4]);
}

/* tacho replaces a group this way when it attaches again. */
int dup3(int fd, int fd2, int flags)
{
	const bool is_event = fd >= 0 && fd < fd_count && fd2 < fd_count && is_open(&events[fd]);
	const int result = (int)real_syscall(SYS_dup3, (long[6]){ fd, fd2, flags });

	if (result < 0 || !is_event)
		return result;
	events[fd2] = events[fd];
	for (struct event *each = events; each < events + fd_count; each++)
		each->leader = each->leader == &events[fd] ? &events[fd2] : each->leader;
	events[fd].id = 0;
	return result;
}

/* The share of its time for which an event has a counter. */
static double turn_of(const struct event *event)
{
	bool fixed_taken[MAX_RULES] = { false };
	double wanted = 0;

	if (!event->pmu || !has(event->pmu, "counters"))
		return 1;
	for (const struct event *other = events; other < events + fd_count; other++)
		if (other->pmu == event->pmu && other->pid == event->pid &&
		    other->cpu == event->cpu && is_open(other))
			wanted += general_counters(other, fixed_taken) != 0;

	const double counters = (double)setting(event->pmu, "counters");
	return wanted > counters ? counters / wanted : 1;
}

static void make_up_count(const struct event *event, uint64_t running_ns, uint64_t *count)
{
	const struct rule *rate = event->pmu ? rule(event->pmu, "rate", event->code) : NULL;

	if (event->pmu || event->pid == -1)
		*count = (uint64_t)((double)running_ns * (rate ? rate->value : 1));
}

/* With both times, a reading is: the count or the group's size, enabled, running, and the rest. */
static void make_up_reading(const struct event *event, uint64_t *words)
{
	const uint64_t format = event->attr.read_format;
	const int stride = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	if (event->pid == -1)
		words[1] = words[2] = WHOLE_CPU_NS;
	words[2] = (uint64_t)((double)words[2] * turn_of(event));
	if (!(format & PERF_FORMAT_GROUP)) {
		make_up_count(event, words[2], &words[0]);
		return;
	}
	for (const struct event *member = events; member < events + fd_count; member++) {
		size_t place = 0;

		if (!is_member(member, event->leader))
			continue;
		for (const struct event *other = events; other < events + fd_count; other++)
			place += other->id < member->id && is_member(other, event->leader);
		make_up_count(member, words[2], &words[3 + place * stride]);
	}
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	static ssize_t (*real)(int, void *, size_t);

	if (!real)
		real = dlsym(RTLD_NEXT, "read");

	const ssize_t got = real(fd, buf, nbytes);
	if (got > 0 && fd < fd_count && (events[fd].attr.read_format & times) == times &&
	    is_open(&events[fd]))
		make_up_reading(&events[fd], buf);
	return got;
}
