/* Runs in the kernel at each sample, and writes the sampled thread's Python frames to a ring. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "capture/bpf/python_maps.h"
#include "capture/bpf/thread_ids.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct tacho_python_bpf_settings settings;

struct python_scratch {
	/* NOLINTNEXTLINE(*variable-sized-type-not-at-end): its frames are the next member */
	struct tacho_python_snapshot snapshot;
	struct tacho_python_frame frames[TACHO_PYTHON_MAX_FRAMES];
	uint64_t words[TACHO_PYTHON_CODE_WORDS];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TACHO_PYTHON_MAX_PROCESSES);
	__type(key, uint32_t);
	__type(value, struct tacho_python_process);
} processes SEC(".maps");

/* Each thread's state, as last found. Threads whose ids collide only have to search again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TACHO_PYTHON_MAX_THREADS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} states SEC(".maps");

/* One for each CPU: it is too large for a per-CPU map. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, uint32_t);
	__type(value, struct python_scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} snapshots SEC(".maps");

TACHO_PYTHON_INLINE bool tacho_python_fetch(const void *process, uint64_t address, void *out,
					    uint32_t size)
{
	(void)process;
	return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

struct python_walk {
	const struct tacho_python_process *process;
	struct python_scratch *scratch;
	struct tacho_python_threads at;
	uint64_t frame;
	uint32_t own_tid;
	/* Of the frame before. Some verifiers refuse to step back in the array. */
	uint32_t last_check;
	uint64_t last_code;
};

static long try_next_thread(uint32_t index, struct python_walk *walk)
{
	const struct tacho_python_layout *layout = &walk->process->layout;

	(void)index;
	if (!tacho_python_next_thread(0, layout, walk->process->runtime, &walk->at))
		return 1;
	if (walk->at.state)
		walk->frame = tacho_python_top_frame(0, layout, walk->at.state, walk->own_tid);
	return walk->frame != 0;
}

static long add_frame(uint32_t number, struct python_walk *walk)
{
	const struct tacho_python_layout *layout = &walk->process->layout;
	struct python_scratch *scratch = walk->scratch;
	uint64_t size = layout->frame_size, index = number;

	__asm__("" : "+r"(size), "+r"(index)); /* so that the bounds are on what is used */
	if (index >= TACHO_PYTHON_MAX_FRAMES || size > sizeof(scratch->words) ||
	    !tacho_python_fetch(0, walk->frame, scratch->words, size))
		return 1;

	struct tacho_python_frame *frame = &scratch->frames[index];
	walk->frame = tacho_python_parse_frame(layout, scratch->words, walk->frame, frame);
	if (frame->code == walk->last_code)
		frame->check = walk->last_check;
	else if (frame->code)
		frame->check = tacho_python_check_code(0, layout, frame->code, scratch->words);
	walk->last_code = frame->code;
	walk->last_check = frame->check;
	scratch->snapshot.count = index + 1;
	return !walk->frame;
}

TACHO_PYTHON_INLINE void take(const struct tacho_python_process *process, uint32_t tid)
{
	const uint32_t cpu = bpf_get_smp_processor_id(), slot = tid % TACHO_PYTHON_MAX_THREADS;
	struct python_scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
	uint64_t *state = bpf_map_lookup_elem(&states, &slot);
	struct bpf_pidns_info own;

	if (!scratch || !state ||
	    bpf_get_ns_current_pid_tgid(process->namespace_device, process->namespace_inode, &own,
					sizeof(own)) != 0)
		return;
	scratch->snapshot =
		(struct tacho_python_snapshot){ .start_ns = bpf_ktime_get_ns(), .tid = tid };

	struct python_walk walk = { .process = process, .scratch = scratch, .own_tid = own.pid };
	if (*state)
		walk.frame = tacho_python_top_frame(0, &process->layout, *state, own.pid);
	if (!walk.frame) {
		bpf_loop(TACHO_PYTHON_MAX_THREADS, try_next_thread, &walk, 0);
		*state = walk.at.state;
	}
	if (!walk.frame)
		return;
	bpf_loop(TACHO_PYTHON_MAX_FRAMES, add_frame, &walk, 0);
	scratch->snapshot.complete = !walk.frame;
	scratch->snapshot.end_ns = bpf_ktime_get_ns();

	/* A page that is not in memory cannot be read here, but the recorder can read it. */
	uint64_t count = scratch->snapshot.count;
	__asm__("" : "+r"(count));
	if (count <= TACHO_PYTHON_MAX_FRAMES && (!walk.frame || count == TACHO_PYTHON_MAX_FRAMES))
		bpf_ringbuf_output(&snapshots, scratch,
				   sizeof(scratch->snapshot) + count * sizeof(*scratch->frames),
				   BPF_RB_NO_WAKEUP);
}

int tacho_python(void *context);

SEC("perf_event")
int tacho_python(void *context)
{
	struct bpf_pidns_info ids;

	(void)context;
	if (tacho_bpf_thread_ids(settings.namespace_device, settings.namespace_inode, &ids)) {
		const struct tacho_python_process *process =
			bpf_map_lookup_elem(&processes, &ids.tgid);

		if (process)
			take(process, ids.pid);
	}
	return 1; /* 0 would drop the sample */
}
