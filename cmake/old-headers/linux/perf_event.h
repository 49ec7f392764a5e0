/*
 * Brings a system's <linux/perf_event.h> from Linux 5.10 up to 6.1. What tacho records and reads
 * depends on the kernel that runs, never on the headers that it was built with.
 */
#ifndef TACHO_OLD_HEADERS_PERF_EVENT_H
#define TACHO_OLD_HEADERS_PERF_EVENT_H

#define perf_event_attr tacho_old_event_attr
#define perf_branch_entry tacho_old_branch_entry
#include_next <linux/perf_event.h>
#undef perf_event_attr
#undef perf_branch_entry

/* The layouts are those of perf_event_open(2); tests/e2e/build/ has their test. */
/* clang-format off */
struct perf_event_attr {
	__u32 type, size;
	__u64 config;
	union { __u64 sample_period, sample_freq; };
	__u64 sample_type, read_format;
	__u64 disabled : 1, inherit : 1, pinned : 1, exclusive : 1, exclude_user : 1,
		exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1, mmap : 1, comm : 1, freq : 1,
		inherit_stat : 1, enable_on_exec : 1, task : 1, watermark : 1, precise_ip : 2,
		mmap_data : 1, sample_id_all : 1, exclude_host : 1, exclude_guest : 1,
		exclude_callchain_kernel : 1, exclude_callchain_user : 1, mmap2 : 1, comm_exec : 1,
		use_clockid : 1, context_switch : 1, write_backward : 1, namespaces : 1, ksymbol : 1,
		bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1,
		inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, __reserved_1 : 26;
	union { __u32 wakeup_events, wakeup_watermark; };
	__u32 bp_type;
	union { __u64 config1, bp_addr, kprobe_func, uprobe_path; };
	union { __u64 config2, bp_len, kprobe_addr, probe_offset; };
	__u64 branch_sample_type, sample_regs_user;
	__u32 sample_stack_user;
	__s32 clockid;
	__u64 sample_regs_intr;
	__u32 aux_watermark;
	__u16 sample_max_stack, __reserved_2;
	__u32 aux_sample_size, __reserved_3;
	__u64 sig_data;
};

struct perf_branch_entry {
	__u64 from, to;
	__u64 mispred : 1, predicted : 1, in_tx : 1, abort : 1, cycles : 16, type : 4, spec : 2,
		new_type : 4, priv : 3, reserved : 31;
};
/* clang-format on */

/* Enumerators, which a macro may hide in a header that has them already. */
#define PERF_BR_EXTEND_ABI 15
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_FORMAT_LOST (1 << 4)
#define PERF_RECORD_AUX_OUTPUT_HW_ID 21
#define PERF_SAMPLE_BRANCH_PRIV_SAVE (1 << 18)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1 << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE (1 << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT (1 << 24)

/* Macros. This is a system header, so defining one again draws no warning. */
#define PERF_ATTR_SIZE_VER7 128
#define PERF_HW_EVENT_MASK 0xffffffff
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#define PERF_MEM_BLK_NA 1
#define PERF_MEM_BLK_DATA 2
#define PERF_MEM_BLK_ADDR 4
#define PERF_MEM_BLK_SHIFT 40
#define PERF_MEM_HOPS_SHIFT 43
#define PERF_MEM_LVLNUM_CXL 9
#define PERF_MEM_LVLNUM_IO 10
#define PERF_MEM_SNOOPX_PEER 2

#endif
