/*
 * Preloaded, it refuses what the Linux release in OLD_KERNEL (such as 4.18) did not have yet.
 *
 * OLD_PMU adds hardware counters, which are served by the CPU clock: "guestless" insists on
 * exclude_guest, as Apple's PMU does, and "unfiltered" refuses it. Both have empty branch stacks.
 * BACKPORTS is a mask of read_format bits that are known anyway.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define FLAGS_WORD 5 /* of an attr */

/* A limit holds from its version until the next one's. 507 is Linux 5.7. */
struct limit {
	int version;
	long value;
};

static const struct limit attr_size[] = { { 0, 112 }, { 505, 120 }, { 513, 128 }, { 603, 136 } };
static const struct limit flag_bits[] = { { 0, 29 },   { 501, 31 }, { 504, 32 }, { 507, 33 },
					  { 509, 34 }, { 512, 35 }, { 513, 38 } };
static const struct limit sample_bits[] = {
	{ 0, 20 }, { 505, 21 }, { 507, 22 }, { 511, 24 }, { 512, 25 }
};
static const struct limit read_bits[] = { { 0, 4 }, { 600, 5 } };
static const struct limit branch_bits[] = { { 0, 17 }, { 507, 18 }, { 601, 19 }, { 608, 20 } };
static const struct limit software_events[] = { { 0, 11 }, { 513, 12 } };
static const struct limit last_capability[] = { { 0, 37 }, { 508, 39 }, { 509, 40 } };
/* New calls have the same number everywhere. */
static const struct limit last_call[] = { { 0, 423 },	{ 501, 427 }, { 502, 433 }, { 503, 435 },
					  { 506, 438 }, { 508, 439 }, { 510, 440 }, { 511, 441 },
					  { 512, 442 }, { 513, 446 }, { 515, 448 }, { 517, 450 } };

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);

	return value ? value : "";
}

static int version(void)
{
	char *minor;
	const long major = strtol(setting("OLD_KERNEL"), &minor, 10);

	return (int)(major * 100 + strtol(minor + 1, NULL, 10));
}

static long look_up(const struct limit *limits, size_t count)
{
	while (limits[count - 1].version > version())
		count--;
	return limits[count - 1].value;
}

#define LIMIT(limits) look_up(limits, COUNT(limits))

/* A filter, as the C library makes new calls without going through syscall(). */
__attribute__((constructor)) static void refuse_new_calls(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)LIMIT(last_call), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { COUNT(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
		abort();
}

static bool is_set(const char *variable, const char *value)
{
	return strcmp(setting(variable), value) == 0;
}

/* These two return an errno, or 0. */
static int check_attr(struct perf_event_attr *attr)
{
	const uint64_t backports = strtoull(setting("BACKPORTS"), NULL, 0);
	uint64_t flags;

	for (long i = LIMIT(attr_size); i < attr->size; i++) {
		if (((const char *)attr)[i]) {
			attr->size = (uint32_t)LIMIT(attr_size);
			return E2BIG;
		}
	}
	memcpy(&flags, (const uint64_t *)attr + FLAGS_WORD, sizeof(flags));
	if (flags >> LIMIT(flag_bits) || attr->sample_type >> LIMIT(sample_bits) ||
	    (attr->read_format & ~backports) >> LIMIT(read_bits))
		return EINVAL;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type >> LIMIT(branch_bits))
		return EINVAL;
	if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ && version() < 612)
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config >= (uint64_t)LIMIT(software_events))
		return ENOENT;
	return 0;
}

static int imitate_pmu(struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE || !getenv("OLD_PMU"))
		return 0;
	if (is_set("OLD_PMU", "guestless") && !attr->exclude_guest)
		return EOPNOTSUPP;
	if (is_set("OLD_PMU", "unfiltered") && attr->exclude_guest)
		return EINVAL;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->precise_ip = 0;
	/* The clock has no branches to write, so it must write no samples. */
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = 0;
		attr->config = PERF_COUNT_SW_DUMMY;
	}
	return 0;
}

/* NOLINTBEGIN(*inconsistent-declaration-parameter-name): the C library's names are reserved */
long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *attr;
	long args[6];
	va_list list;
	int error = 0;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	attr = (void *)args[0];
	if (number == SYS_bpf && version() < 508) /* every program here has a ring buffer */
		error = EINVAL;
	else if (number == SYS_perf_event_open && attr && !(error = check_attr(attr)))
		error = imitate_pmu(attr);
	if (!error)
		return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	errno = error;
	return -1;
}

int open(const char *path, int flags, ...)
{
	va_list list;

	va_start(list, flags);
	const int mode = va_arg(list, int);
	va_end(list);

	if (strcmp(path, "/proc/sys/kernel/cap_last_cap") != 0)
		return openat(AT_FDCWD, path, flags, mode);

	const int fd = memfd_create("cap_last_cap", MFD_CLOEXEC);
	dprintf(fd, "%ld\n", LIMIT(last_capability));
	lseek(fd, 0, SEEK_SET);
	return fd;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
/* NOLINTEND(*inconsistent-declaration-parameter-name) */
