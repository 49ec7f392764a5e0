/*
 * The parts of stacks that the kernel's copy does not reach. When a stack is truncated, the
 * thread's memory is read to see which blocks the rest is in. That is too late to trust for this
 * sample, so BPF copies those blocks at the instant of each later one.
 */
#ifndef TACHO_RECORD_FAR_STACKS_H
#define TACHO_RECORD_FAR_STACKS_H

#include "capture/bpf/far_stacks.h"
#include "stack/chain.h"

/** All zeros is empty, and copies nothing. */
struct tacho_far_stacks {
	struct tacho_python_bpf *stub; /* NULL without BPF */
	/** A look would have to pass a JIT compiler's frames without their reader, and delay that.
	 */
	const bool *has_jit_reader;
	struct tacho_far_stacks_bpf *bpf;
	struct tacho_table threads;
};

void tacho_far_stacks_fini(struct tacho_far_stacks *far);

/** What BPF has copied for a sample, or NULL. The samples' clock must be CLOCK_MONOTONIC. */
const struct tacho_far_snapshot *tacho_far_stacks_find(struct tacho_far_stacks *far,
						       const struct tacho_sample *sample);

/** As tacho_chain_build, given that. */
TACHO_MUST_CHECK struct tacho_error *tacho_far_stacks_build(
	struct tacho_far_stacks *far, struct tacho_chain_builder *builder,
	const struct tacho_sample *sample, const struct tacho_view *view,
	const struct tacho_far_snapshot *snapshot, struct tacho_chain *out);

void tacho_far_stacks_exit(struct tacho_far_stacks *far, int32_t tid);

#endif
