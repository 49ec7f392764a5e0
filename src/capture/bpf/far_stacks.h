/* Copying chosen blocks of a thread's stack in the kernel, at the instant of each sample. */
#ifndef TACHO_CAPTURE_BPF_FAR_STACKS_H
#define TACHO_CAPTURE_BPF_FAR_STACKS_H

#include "capture/bpf/far_stacks_maps.h"
#include "capture/bpf/python.h"

/** For one thread. */
struct tacho_far_stacks_bpf;

/** Load the program, and have the stub run it. `stub` must outlive it. */
TACHO_MUST_CHECK struct tacho_error *tacho_far_stacks_bpf_open(struct tacho_python_bpf *stub,
							       struct tacho_far_stacks_bpf **out);
void tacho_far_stacks_bpf_close(struct tacho_far_stacks_bpf *bpf);
TACHO_DEFINE_SCOPED(tacho_far_stacks_bpf, tacho_far_stacks_bpf_close)

/** From now on; NULL for none. */
void tacho_far_stacks_bpf_watch(struct tacho_far_stacks_bpf *bpf, int32_t tid,
				const struct tacho_far_blocks *blocks);

/** A sample's snapshot, or NULL. Ask in time order. It lasts until the next call. */
const struct tacho_far_snapshot *tacho_far_stacks_bpf_find(struct tacho_far_stacks_bpf *bpf,
							   int32_t tid, uint64_t time_ns);

#endif
