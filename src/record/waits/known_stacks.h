/*
 * Stacks that need not be copied again. The BPF program is told where a stack's return addresses
 * are, checks them all at each context switch, and drops the sample if they are still there.
 */
#ifndef TACHO_RECORD_WAITS_KNOWN_STACKS_H
#define TACHO_RECORD_WAITS_KNOWN_STACKS_H

#include "capture/bpf/waits.h"
#include "record/waits/stack.h"

/** Set the first two members, and leave the rest zero. */
struct tacho_known_stacks {
	struct tacho_waits_bpf *bpf;
	const struct tacho_arch *cpu;
	struct known_stack *stacks; /* those that the program has, and those that it had before */
	struct tacho_table ids;	    /* of the first kind, by key */
	uint32_t last_id;
};

void tacho_known_stacks_fini(struct tacho_known_stacks *known);

/** `copied` is a sample as the kernel gave it, and `unwound` the same with its callchain. */
TACHO_MUST_CHECK struct tacho_error *tacho_known_stacks_add(struct tacho_known_stacks *known,
							    const struct tacho_sample *copied,
							    const struct tacho_sample *unwound);

/** Give `out` the user frames of a stack. It stays empty if that has been forgotten. */
TACHO_MUST_CHECK struct tacho_error *tacho_known_stacks_get(const struct tacho_known_stacks *known,
							    uint32_t id,
							    struct tacho_held_stack *out);

#endif
