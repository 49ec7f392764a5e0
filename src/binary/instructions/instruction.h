/*
 * An instruction of any CPU, reduced to where it leads and what it does to addresses. Registers go
 * by their DWARF numbers.
 */
#ifndef TACHO_BINARY_INSTRUCTIONS_INSTRUCTION_H
#define TACHO_BINARY_INSTRUCTIONS_INSTRUCTION_H

#include <tacho/stream.h>

#include "base/macros.h"

#define TACHO_NO_REGISTER UINT8_MAX

enum tacho_insn_flow {
	TACHO_INSN_STOP, /* a trap, or no instruction */
	TACHO_INSN_NEXT,
	TACHO_INSN_PADDING,
	TACHO_INSN_SYSCALL,
	TACHO_INSN_CALL,
	TACHO_INSN_BRANCH, /* a jump that may not be taken */
	TACHO_INSN_JUMP,
	TACHO_INSN_RETURN,
};

/** Where a call or a jump takes its target from. */
enum tacho_aim {
	TACHO_AIM_DIRECT,
	TACHO_AIM_SLOT,	 /* a fixed place in memory, as for a function of another image */
	TACHO_AIM_TABLE, /* as for a switch statement */
	TACHO_AIM_POINTER,
};

struct tacho_operation {
	enum __attribute__((packed)) {
		TACHO_OPERATION_SET,   /* reg = base + value */
		TACHO_OPERATION_ADD,   /* reg += base * value */
		TACHO_OPERATION_LOAD,  /* reg = [base + value] */
		TACHO_OPERATION_STORE, /* [base + value] = reg */
	} kind;
	uint8_t reg;  /* a store may have none: a value that is not followed */
	uint8_t base; /* SET may have none: a constant */
	int32_t value;
};

struct tacho_insn {
	uint8_t length;
	uint8_t flow, aim;
	uint8_t through; /* the register with the target, if one has it */
	uint8_t count;
	uint32_t clobbers; /* a bit for each register that it changes in some other way */
	/** From its start to a direct target, or to a slot if that is known; what a return pops. */
	int64_t distance;
	struct tacho_operation operations[4];
};

static inline void tacho_insn_add(struct tacho_insn *instruction, struct tacho_operation operation)
{
	instruction->operations[instruction->count++] = operation;
}

typedef void tacho_decode_insn(struct tacho_bytes code, size_t at, struct tacho_insn *out);

tacho_decode_insn tacho_decode_x86_64, tacho_decode_i386, tacho_decode_aarch64;

#endif
