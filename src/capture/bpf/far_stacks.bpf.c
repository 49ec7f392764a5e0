/* Runs in the kernel at each sample, and writes chosen blocks of the thread's memory to a ring. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "capture/bpf/far_stacks_maps.h"
#include "capture/bpf/thread_ids.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct tacho_far_stacks_settings settings;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TACHO_FAR_MAX_THREADS);
	__type(key, uint32_t);
	__type(value, struct tacho_far_blocks);
} threads SEC(".maps");

/* One for each CPU: it is too large for a per-CPU map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, uint32_t);
	__type(value, struct tacho_far_snapshot);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} next_program SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} snapshots SEC(".maps");

static __always_inline void take(const struct tacho_far_blocks *wanted, uint32_t tid)
{
	const uint32_t cpu = bpf_get_smp_processor_id();
	struct tacho_far_snapshot *snapshot = bpf_map_lookup_elem(&scratches, &cpu);
	uint64_t count = wanted->count;

	if (!snapshot)
		return;
	snapshot->start_ns = bpf_ktime_get_ns();
	snapshot->tid = (int32_t)tid;
	for (uint32_t i = 0; i < TACHO_FAR_MAX_BLOCKS && i < count; i++) {
		struct tacho_far_block *block = &snapshot->blocks[i];

		block->address = wanted->addresses[i];
		if (bpf_probe_read_user(block->bytes, sizeof(block->bytes),
					(const void *)block->address))
			block->address = 0;
	}
	snapshot->count = (uint32_t)count;
	snapshot->end_ns = bpf_ktime_get_ns();
	__asm__("" : "+r"(count)); /* so that the bound is on what is used */
	if (count <= TACHO_FAR_MAX_BLOCKS)
		bpf_ringbuf_output(&snapshots, snapshot,
				   __builtin_offsetof(struct tacho_far_snapshot, blocks) +
					   count * sizeof(*snapshot->blocks),
				   BPF_RB_NO_WAKEUP);
}

int tacho_far_stacks(void *context);

SEC("perf_event")
int tacho_far_stacks(void *context)
{
	struct bpf_pidns_info ids;

	if (tacho_bpf_thread_ids(settings.namespace_device, settings.namespace_inode, &ids)) {
		const struct tacho_far_blocks *wanted = bpf_map_lookup_elem(&threads, &ids.pid);

		if (wanted)
			take(wanted, ids.pid);
	}
	bpf_tail_call(context, &next_program, 0);
	return 1; /* 0 would drop the sample */
}
