/*
 * Generated code has no unwind rules, and a frame's size holds only at safepoints. So the reader
 * follows the code ahead of an address to a place where the frame is known, and notes what the
 * instructions on the way do to the stack. Replaying those on a sample's registers leads there.
 */
#ifndef TACHO_RUNTIME_HOTSPOT_FLOW_H
#define TACHO_RUNTIME_HOTSPOT_FLOW_H

#include "runtime/hotspot/scopes.h"
#include "runtime/x86.h"

enum tacho_jvm_goal {
	TACHO_JVM_NO_GOAL,
	TACHO_JVM_FULL_FRAME,	/* the frame has the blob's size */
	TACHO_JVM_RETURN,	/* the return address is on top of the stack */
	TACHO_JVM_TAIL_JUMP,	/* it probably is */
	TACHO_JVM_JUMP_BACK,	/* it is in `reg` */
	TACHO_JVM_METHOD_ENTRY, /* the interpreter has pushed it and fp, to start a frame */
};

struct tacho_jvm_path {
	const struct tacho_x86_instruction *steps;
	uint16_t step_count;
	uint8_t goal, reg;
};

/** The descriptors on either side of an address, as the code flows. Either may be NULL. */
struct tacho_jvm_neighbours {
	const struct tacho_jvm_pc_desc *behind, *ahead; /* the same, if one is close enough */
};

/** `out_neighbours` is for compiled code that is described only at safepoints, or NULL. */
struct tacho_jvm_path tacho_jvm_path_find(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
					  uint64_t pc, struct tacho_jvm_neighbours *out_neighbours);

/** The registers, and what has been written over the sample's copy of the stack. */
struct tacho_jvm_machine {
	const struct tacho_frame_state *frame;
	uint64_t values[TACHO_X86_REGISTERS + 1]; /* 0 is unknown */
	size_t write_count;
	struct {
		uint64_t address, value;
	} writes[64];
	bool copy_ended; /* a load was beyond the copy */
};

void tacho_jvm_machine_init(struct tacho_jvm_machine *machine,
			    const struct tacho_frame_state *frame);
void tacho_jvm_machine_run(struct tacho_jvm_machine *machine, const struct tacho_jvm_path *path);
/** 0 if it is unknown. */
uint64_t tacho_jvm_machine_load(struct tacho_jvm_machine *machine, uint64_t address);

#endif
