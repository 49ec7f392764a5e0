/*
 * The records of a recording, decoded into this machine's byte order.
 *
 * The library owns these structs and all that they point to, until the callback that got them
 * returns. Later versions may add members at the end of any that is not an array's element.
 */
#ifndef TACHO_RECORDS_H
#define TACHO_RECORDS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Record types that <linux/perf_event.h> may lack. From 64 on, the recorder makes them. */
enum tacho_record_type {
	TACHO_RECORD_CALLCHAIN_DEFERRED = 22,
	TACHO_RECORD_ATTR = 64,
	TACHO_RECORD_EVENT_TYPE,
	TACHO_RECORD_TRACING_DATA,
	TACHO_RECORD_BUILD_ID,
	TACHO_RECORD_FINISHED_ROUND,
	TACHO_RECORD_ID_INDEX,
	TACHO_RECORD_AUXTRACE_INFO,
	TACHO_RECORD_AUXTRACE,
	TACHO_RECORD_AUXTRACE_ERROR,
	TACHO_RECORD_THREAD_MAP,
	TACHO_RECORD_CPU_MAP,
	TACHO_RECORD_STAT_CONFIG,
	TACHO_RECORD_STAT,
	TACHO_RECORD_STAT_ROUND,
	TACHO_RECORD_EVENT_UPDATE,
	TACHO_RECORD_TIME_CONV,
	TACHO_RECORD_FEATURE,
	TACHO_RECORD_COMPRESSED,
	TACHO_RECORD_FINISHED_INIT,
	TACHO_RECORD_COMPRESSED2,
	TACHO_RECORD_BPF_METADATA,
	TACHO_RECORD_SCHEDSTAT_CPU,
	TACHO_RECORD_SCHEDSTAT_DOMAIN,
};

/** One event of a recording; see <tacho/stream.h>. */
struct tacho_recorded_event;

/** What all records have. */
struct tacho_record {
	uint32_t type; /* PERF_RECORD_* or TACHO_RECORD_* */
	uint16_t misc;
	uint16_t size;
	const void *bytes;   /* as stored, header included; may be unaligned */
	uint64_t position;   /* bytes of records before it, after decompression */
	const void *payload; /* what follows tracing_data and auxtrace records */
	uint64_t payload_size;

	/* From a sample, or from another record's trailer. What was not recorded is 0, or -1 if
	 * signed. */
	const struct tacho_recorded_event *event;
	uint64_t time_ns;
	uint64_t id, stream_id;
	int32_t pid, tid;
	int32_t cpu;
	bool swapped; /* `bytes` are in the other byte order */
};

struct tacho_build_id {
	uint8_t size; /* 0: none */
	uint8_t bytes[23];
};

struct tacho_counter_value {
	uint64_t value, id, lost;
};

/** Counter values: one, or one for each member of a group. */
struct tacho_counter_values {
	uint64_t enabled_ns, running_ns;
	size_t count;
	const struct tacho_counter_value *values;
};

/** One value for each bit of `mask`, lowest first. */
struct tacho_registers {
	uint64_t abi; /* PERF_SAMPLE_REGS_ABI_*; none: there are no values */
	uint64_t mask;
	const uint64_t *values;
};

struct tacho_bytes {
	const void *data;
	size_t size;
};

/** Members that the event's sample_type lacks are 0. Its time, thread and CPU are in `record`. */
struct tacho_sample {
	const struct tacho_record *record;
	uint64_t ip, addr;
	/** What the sample stands for: also set for a fixed period, and for read counters. */
	uint64_t period;
	struct tacho_counter_values read;
	size_t callchain_depth;
	const uint64_t *callchain; /* as recorded, with PERF_CONTEXT_* markers */
	struct tacho_bytes raw;	   /* in the recording's byte order */
	size_t branch_count;
	const struct perf_branch_entry *branches;
	const uint64_t *branch_counters; /* one for each branch, or NULL */
	uint64_t branch_hw_index;
	struct tacho_registers user_regs, intr_regs;
	struct tacho_bytes user_stack; /* the part that the kernel filled */
	uint64_t weight;
	uint16_t weight2, weight3; /* of PERF_SAMPLE_WEIGHT_STRUCT */
	uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	struct tacho_bytes aux;
	struct tacho_resolver *resolver; /* the library's */
};

struct tacho_read {
	const struct tacho_record *record;
	int32_t pid, tid;
	struct tacho_counter_values read;
};

/** MMAP and MMAP2. The members after `path` are MMAP2's, which has a file's id or a build-id. */
struct tacho_mmap {
	const struct tacho_record *record;
	int32_t pid, tid;
	uint64_t start, length, file_offset;
	const char *path;
	uint32_t major, minor;
	uint64_t inode, generation;
	struct tacho_build_id build_id;
	uint32_t prot, flags;
};

struct tacho_comm {
	const struct tacho_record *record;
	int32_t pid, tid;
	const char *name;
	bool exec;
};

/** FORK and EXIT. */
struct tacho_task {
	const struct tacho_record *record;
	int32_t pid, tid, parent_pid, parent_tid;
	uint64_t time_ns;
};

/** LOST, which counts records of any type, and LOST_SAMPLES. Both may count the same loss. */
struct tacho_lost {
	const struct tacho_record *record;
	uint64_t id, count;
};

struct tacho_aux {
	const struct tacho_record *record;
	uint64_t offset, size, flags;
};

struct tacho_itrace_start {
	const struct tacho_record *record;
	int32_t pid, tid;
};

/** SWITCH and SWITCH_CPU_WIDE. */
struct tacho_switch {
	const struct tacho_record *record;
	int32_t other_pid, other_tid; /* the next or previous thread if CPU-wide, else -1 */
	bool out, preempted;
};

/** THROTTLE and UNTHROTTLE. */
struct tacho_throttle {
	const struct tacho_record *record;
	uint64_t time_ns, id, stream_id;
};

struct tacho_namespace {
	uint64_t device, inode;
};

struct tacho_namespaces {
	const struct tacho_record *record;
	int32_t pid, tid;
	size_t count;
	const struct tacho_namespace *namespaces; /* by NET_NS_INDEX and the like */
};

struct tacho_cgroup {
	const struct tacho_record *record;
	uint64_t id;
	const char *path;
};

struct tacho_ksymbol {
	const struct tacho_record *record;
	uint64_t start;
	uint32_t length;
	uint16_t kind, flags;
	const char *name;
};

struct tacho_attr {
	const struct tacho_record *record;
	const struct tacho_recorded_event *event; /* the one that it defines */
};

struct tacho_cpu_map {
	const struct tacho_record *record;
	size_t count;
	const int32_t *cpus; /* -1: any */
};

enum tacho_update_kind {
	TACHO_UPDATE_UNIT,
	TACHO_UPDATE_SCALE,
	TACHO_UPDATE_NAME,
	TACHO_UPDATE_CPUS,
};

struct tacho_event_update {
	const struct tacho_record *record;
	uint64_t kind; /* enum tacho_update_kind */
	uint64_t id;
	const struct tacho_recorded_event *event; /* NULL for an unknown id */
	const char *text;			  /* the unit or name */
	double scale;
	size_t cpu_count;
	const int32_t *cpus;
};

struct tacho_tracing_data {
	const struct tacho_record *record;
	struct tacho_bytes data;
};

struct tacho_build_id_entry {
	const struct tacho_record *record;
	int32_t pid; /* of the machine; -1 is the host */
	struct tacho_build_id build_id;
	const char *path;
};

struct tacho_id_place {
	uint64_t id, index;
	int64_t cpu, tid;
	int64_t machine_pid, vcpu; /* -1 on the host */
};

struct tacho_id_index {
	const struct tacho_record *record;
	size_t count;
	const struct tacho_id_place *places;
};

struct tacho_auxtrace_info {
	const struct tacho_record *record;
	uint32_t kind;
	size_t count;
	const uint64_t *words;
};

struct tacho_auxtrace {
	const struct tacho_record *record;
	uint64_t offset, reference;
	uint32_t index;
	int32_t tid, cpu;
	struct tacho_bytes data; /* the hardware's trace, not decoded */
};

struct tacho_auxtrace_error {
	const struct tacho_record *record;
	uint32_t kind, code;
	int32_t cpu, pid, tid;
	uint64_t ip, time_ns;
	const char *message;
};

struct tacho_time_conv {
	const struct tacho_record *record;
	uint64_t shift, mult, zero, cycles, mask;
	bool has_zero, is_short;
};

struct tacho_thread_entry {
	int64_t tid;
	char name[24];
};

struct tacho_thread_map {
	const struct tacho_record *record;
	size_t count;
	const struct tacho_thread_entry *threads;
};

struct tacho_stat_term {
	uint64_t tag, value;
};

struct tacho_stat_config {
	const struct tacho_record *record;
	size_t count;
	const struct tacho_stat_term *terms;
};

struct tacho_stat {
	const struct tacho_record *record;
	const struct tacho_recorded_event *event; /* NULL for an unknown id */
	uint64_t id;
	uint32_t cpu_index;    /* into the CPU map; but since perf 5.19, the CPU's number, or -1 */
	uint32_t thread_index; /* into the thread map */
	uint64_t value, enabled_ns, running_ns;
};

struct tacho_stat_round {
	const struct tacho_record *record;
	bool final;
	uint64_t time_ns;
};

#endif
