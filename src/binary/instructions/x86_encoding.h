/* The parts of an x86 instruction, before any meaning is given to them. */
#ifndef TACHO_BINARY_INSTRUCTIONS_X86_ENCODING_H
#define TACHO_BINARY_INSTRUCTIONS_X86_ENCODING_H

#include "base/cursor.h"

#define TACHO_X86_MAX_LENGTH 15

/** Registers as instructions number them. */
enum {
	TACHO_X86_RAX = 0,
	TACHO_X86_RCX = 1,
	TACHO_X86_RDX = 2,
	TACHO_X86_RBX = 3,
	TACHO_X86_RSP = 4,
	TACHO_X86_RBP = 5,
	TACHO_X86_RSI = 6,
	TACHO_X86_RDI = 7,
	TACHO_X86_R11 = 11,
	TACHO_X86_R13 = 13,
	TACHO_X86_REGISTERS = 16,
	TACHO_X86_NO_REGISTER = TACHO_X86_REGISTERS,
};

enum {
	TACHO_X86_REX_B = 1,
	TACHO_X86_REX_X = 2,
	TACHO_X86_REX_R = 4,
	TACHO_X86_REX_W = 8
};

struct tacho_x86_encoding {
	unsigned map; /* 0: one byte; 1: after 0f; 2: after 0f 38; 3: after 0f 3a */
	bool is_vector, is_short, is_memory;
	bool has_index,
		lacks_base; /* with neither, 64-bit code counts from the instruction's end */
	uint8_t length, rex, opcode;
	uint8_t reg, rm; /* in memory, `rm` is the base, unless there is none or also an index */
	uint8_t third;	 /* the register that a vector prefix names */
	int32_t displacement, immediate;
};

/** False for a trap, and for what is no instruction of user programs. */
bool tacho_x86_read(struct tacho_cursor code, bool is_32_bit, struct tacho_x86_encoding *out);

/** The register in the low bits of the opcode. */
static inline uint8_t tacho_x86_opcode_register(const struct tacho_x86_encoding *encoding)
{
	return (encoding->opcode & 7) | (encoding->rex & TACHO_X86_REX_B ? 8 : 0);
}

#endif
