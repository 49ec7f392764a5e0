/* What a path does to the registers and the stack, in terms of the registers at its start. */
#ifndef TACHO_STACK_CODE_EFFECTS_H
#define TACHO_STACK_CODE_EFFECTS_H

#include "stack/code/paths.h"

enum {
	TACHO_VALUE_CONSTANT = TACHO_CFI_REGISTERS,
	TACHO_VALUE_UNKNOWN,
	TACHO_VALUE_MADE, /* and above: a stack pointer that is new, as after realignment */
};

/** `base + offsets[0]`; then for each load, the word found there plus the next offset. */
struct tacho_value {
	uint16_t base; /* a register, or one of the above */
	uint16_t loads;
	int32_t offsets[3];
};

#define TACHO_UNKNOWN_VALUE ((struct tacho_value){ .base = TACHO_VALUE_UNKNOWN })

struct tacho_value tacho_value_plus(struct tacho_value value, int64_t offset);

/** Whether they differ by a known amount, which is then a - b. */
bool tacho_value_distance(struct tacho_value a, struct tacho_value b, int64_t *out);

static inline bool tacho_value_equal(struct tacho_value a, struct tacho_value b)
{
	int64_t distance;

	return tacho_value_distance(a, b, &distance) && !distance;
}

struct tacho_stored {
	struct tacho_value address, value;
};

struct tacho_effects {
	const struct tacho_arch *cpu;
	struct tacho_value registers[TACHO_CFI_REGISTERS];
	struct tacho_stored stored[64]; /* on the stack */
	size_t stored_count;
	uint16_t made;

	/* For telling a true path from one that ran on past a call that never returns. */
	struct tacho_passed_call {
		struct tacho_value sp;
		uint8_t doubt;
	} calls[16]; /* the most doubtful at each stack pointer */
	size_t call_count;
	bool restores; /* since the last call, it has taken back a saved register and freed stack */
};

/** Those of the path to a node, without the node's own instruction. False without memory. */
bool tacho_effects_of(const struct tacho_paths *paths, uint32_t id, struct tacho_effects *out);

struct tacho_value tacho_effects_load(const struct tacho_effects *effects,
				      struct tacho_value address);

#endif
