#include "kernel/attr_features.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/layout.h"

/* Bit fields have no address, so a set of bits is an attr, taken byte by byte. */
union attr_bits {
	struct perf_event_attr attr;
	unsigned char bytes[sizeof(struct perf_event_attr)];
};

#define BITS(...)                                                                                  \
	{                                                                                          \
		.attr = { __VA_ARGS__ }                                                            \
	}

static const struct {
	union attr_bits bits, replacement;
} optional[] = {
	/* Linux 5.1. Without it, BPF programs that are loaded later have no names. */
	{ .bits = BITS(.ksymbol = 1) },
	/* Linux 5.7. It only helps to join call stacks that the branch buffer has truncated. */
	{ .bits = BITS(.branch_sample_type =
			       PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX),
	  .replacement = BITS(.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK) },
	/* Linux 5.12. Mappings then have an inode, and the recorder reads the file's build-id. */
	{ .bits = BITS(.build_id = 1) },
	/* Linux 5.12 */
	{ .bits = BITS(.sample_type = PERF_SAMPLE_WEIGHT_STRUCT),
	  .replacement = BITS(.sample_type = PERF_SAMPLE_WEIGHT) },
	/* Linux 6.0. Loss is then known only from the records that report it. */
	{ .bits = BITS(.read_format = PERF_FORMAT_LOST) },
	/* Linux 6.19. The same frames are then walked at once. */
	{ .bits.bytes[TACHO_ATTR_DEFER_BYTE] = TACHO_ATTR_DEFER_BITS },
};

static const struct {
	union attr_bits bits;
	const char *option, *kernel;
} required[] = {
	{ BITS(.sample_type = PERF_SAMPLE_CGROUP), "--all-cgroups",
	  "5.7, with CONFIG_CGROUP_PERF" },
	{ BITS(.cgroup = 1), "--all-cgroups", "5.7" },
	{ BITS(.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX), "-j hw_index", "5.7" },
	{ BITS(.sample_type = PERF_SAMPLE_DATA_PAGE_SIZE), "--data-page-size", "5.11" },
	{ BITS(.sample_type = PERF_SAMPLE_CODE_PAGE_SIZE), "--code-page-size", "5.11" },
	{ BITS(.branch_sample_type = PERF_SAMPLE_BRANCH_PRIV_SAVE), "-j priv", "6.1" },
};

static bool uses(const union attr_bits *event, const union attr_bits *bits)
{
	for (size_t i = 0; i < sizeof(bits->bytes); i++)
		if (bits->bytes[i] & ~event->bytes[i])
			return false;
	return true;
}

/*
 * The kernel looks for unknown bits before it looks at permissions or asks a PMU. The software PMU
 * accepts every known one, or answers with some other error than these.
 */
static bool kernel_lacks(const union attr_bits *bits)
{
	union attr_bits probe =
		BITS(.type = PERF_TYPE_SOFTWARE, .size = sizeof(probe.attr),
		     .config = PERF_COUNT_SW_DUMMY, .disabled = 1, .exclude_kernel = 1);

	for (size_t i = 0; i < sizeof(bits->bytes); i++)
		probe.bytes[i] |= bits->bytes[i];
	if (probe.attr.branch_sample_type) {
		probe.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		probe.attr.branch_sample_type |= PERF_SAMPLE_BRANCH_USER;
	}

	TACHO_AUTOCLOSE int fd =
		(int)syscall(SYS_perf_event_open, &probe.attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 && (errno == EINVAL || errno == E2BIG);
}

bool tacho_attr_drop_missing(struct perf_event_attr *attr)
{
	union attr_bits event = { .attr = *attr };
	bool changed = false;

	for (size_t i = 0; i < TACHO_COUNT(optional); i++) {
		if (!uses(&event, &optional[i].bits) || !kernel_lacks(&optional[i].bits))
			continue;
		for (size_t at = 0; at < sizeof(event.bytes); at++)
			event.bytes[at] = (event.bytes[at] & ~optional[i].bits.bytes[at]) |
					  optional[i].replacement.bytes[at];
		changed = true;
	}
	*attr = event.attr;
	return changed;
}

struct tacho_error *tacho_attr_check_features(const struct perf_event_attr *attr)
{
	union attr_bits event = { .attr = *attr };

	tacho_attr_drop_missing(&event.attr);
	for (size_t i = 0; i < TACHO_COUNT(required); i++)
		if (uses(&event, &required[i].bits) && kernel_lacks(&required[i].bits))
			return tacho_error_advise(tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
								  "this kernel does not support %s",
								  required[i].option),
						  "leave it out, or use at least Linux %s",
						  required[i].kernel);
	return NULL;
}
