/* The fixed structures and numbers of perf.data. */
#ifndef TACHO_FORMAT_LAYOUT_H
#define TACHO_FORMAT_LAYOUT_H

#include <tacho/records.h>

#define TACHO_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" when little-endian */
#define TACHO_PIPE_HEADER_SIZE 16
#define TACHO_FEATURE_BITS 256
#define TACHO_MAX_RECORD_SIZE UINT16_MAX
#define TACHO_BUILD_ID_BYTES 20

struct tacho_section {
	uint64_t offset, size;
};

struct tacho_file_header {
	uint64_t magic, size, attr_size;
	struct tacho_section attrs, data, event_types;
	uint64_t features[TACHO_FEATURE_BITS / 64];
};

enum tacho_feature {
	TACHO_FEATURE_TRACING_DATA = 1,
	TACHO_FEATURE_BUILD_ID,
	TACHO_FEATURE_HOSTNAME,
	TACHO_FEATURE_OS_RELEASE,
	TACHO_FEATURE_VERSION,
	TACHO_FEATURE_ARCH,
	TACHO_FEATURE_NR_CPUS,
	TACHO_FEATURE_CPU_DESC,
	TACHO_FEATURE_CPU_ID,
	TACHO_FEATURE_TOTAL_MEM,
	TACHO_FEATURE_CMDLINE,
	TACHO_FEATURE_EVENT_DESC,
	TACHO_FEATURE_CPU_TOPOLOGY,
	TACHO_FEATURE_NUMA_TOPOLOGY,
	TACHO_FEATURE_BRANCH_STACK,
	TACHO_FEATURE_PMU_MAPPINGS,
	TACHO_FEATURE_GROUP_DESC,
	TACHO_FEATURE_AUXTRACE,
	TACHO_FEATURE_STAT,
	TACHO_FEATURE_CACHE,
	TACHO_FEATURE_SAMPLE_TIME,
	TACHO_FEATURE_MEM_TOPOLOGY,
	TACHO_FEATURE_CLOCK_ID,
	TACHO_FEATURE_DIR_FORMAT,
	TACHO_FEATURE_BPF_PROG_INFO,
	TACHO_FEATURE_BPF_BTF,
	TACHO_FEATURE_COMPRESSED,
	TACHO_FEATURE_CPU_PMU_CAPS,
	TACHO_FEATURE_CLOCK_DATA,
	TACHO_FEATURE_HYBRID_TOPOLOGY,
	TACHO_FEATURE_PMU_CAPS,
	TACHO_FEATURE_KNOWN, /* one past the last that we know */
};

/* In a build-id entry's misc: the byte after the 20 of the id holds its length. */
#define TACHO_MISC_BUILD_ID_SIZE (1 << 15)

/*
 * tacho marks its recordings with this as sig_data in each attr, which means nothing without
 * sigtrap and is there even when the features are not. Only in those do bits 4 to 6 of a
 * sample's misc hold an enum tacho_stack_end.
 */
#define TACHO_ATTR_MAGIC UINT64_C(0x6f68636174) /* "tacho"; the top byte is the version */
#define TACHO_FORMAT_VERSION UINT64_C(2)
#define TACHO_ATTR_MARK (TACHO_FORMAT_VERSION << 56 | TACHO_ATTR_MAGIC)
#define TACHO_MISC_STACK_END_SHIFT 4
#define TACHO_MISC_STACK_END_MASK (7 << TACHO_MISC_STACK_END_SHIFT)
/* Likewise: with this bit, an MMAP2 record's inode generation identifies a file or a process. */
#define TACHO_MMAP_STAMP (UINT64_C(1) << 63)
/* From version 2: see format/overlay.h. Other readers ignore a kind of update that they do not
 * know. */
#define TACHO_MISC_OVERLAY (1 << 7)
#define TACHO_UPDATE_RUNTIME_FUNCTION (UINT64_C(1) << 56 | TACHO_ATTR_MAGIC)
#define TACHO_UPDATE_PAUSE (UINT64_C(2) << 56 | TACHO_ATTR_MAGIC)  /* see format/pause.h */
#define TACHO_UPDATE_LABELS (UINT64_C(3) << 56 | TACHO_ATTR_MAGIC) /* see format/labels.h */

/*
 * Off-CPU time is stored as ordinary samples of events with these names, whose periods are
 * nanoseconds, under the stack at which the thread left the CPU.
 */
#define TACHO_EVENT_SLEEPING "off-cpu-sleeping"
#define TACHO_EVENT_PREEMPTED "off-cpu-preempted"
#define TACHO_EVENT_RUNNABLE "off-cpu-runnable"
#define TACHO_EVENT_OFF_CPU_PREFIX "off-cpu-"

/* Newer than some systems' headers. */
#define TACHO_CONTEXT_USER_DEFERRED ((uint64_t)-640)
/* An attr's bits defer_callchain and defer_output, which share a byte. */
#define TACHO_ATTR_DEFER_BYTE 44
#define TACHO_ATTR_DEFER_BITS (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0xc0 : 0x03)
#define TACHO_BRANCH_COUNTERS (UINT64_C(1) << 19)

#endif
