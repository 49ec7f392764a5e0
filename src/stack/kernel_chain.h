/*
 * Joining the unwinder's frames to the kernel's chain of frame pointers. The kernel reads memory
 * that no copy has, but cannot tell where its chain skips a frame or goes astray. The rules can.
 */
#ifndef TACHO_STACK_KERNEL_CHAIN_H
#define TACHO_STACK_KERNEL_CHAIN_H

#include "stack/walk.h"

/** A sample's user callchain, after the leaf. */
struct tacho_kernel_chain tacho_kernel_chain_of(const struct tacho_sample *sample);

/** Unwinding has ended with `end`. Take a step by the chain instead, as all later steps must. */
enum tacho_stack_end tacho_kernel_chain_join(struct tacho_walk *walk, enum tacho_stack_end end);
enum tacho_stack_end tacho_kernel_chain_step(struct tacho_walk *walk);

/** Whether joining it here would complete the stack. */
bool tacho_kernel_chain_reaches_root(const struct tacho_walk *walk);

/**
 * Append the callers that the chain leaves out after its leaf, as they were called by code without
 * a frame pointer. *out_rest is the part of the chain that follows them.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_kernel_chain_find_skipped(
	struct tacho_unwinder *unwinder, const struct tacho_maps *maps,
	const struct tacho_sample *sample, struct tacho_addresses *out,
	struct tacho_kernel_chain *out_rest);

#endif
