/* Decoding x86-64 instructions: their length, and what they do to control and to the stack. */
#ifndef TACHO_RUNTIME_X86_H
#define TACHO_RUNTIME_X86_H

#include "binary/instructions/x86_encoding.h"

enum tacho_x86_kind {
	TACHO_X86_OTHER,
	TACHO_X86_PUSH,	 /* reg, if any; or [base + value] */
	TACHO_X86_POP,	 /* reg, if any */
	TACHO_X86_MOVE,	 /* reg = base + value; with no base, reg is lost */
	TACHO_X86_LOAD,	 /* reg = [base + value] */
	TACHO_X86_STORE, /* [base + value] = reg */
	TACHO_X86_AND,	 /* reg &= value */
	TACHO_X86_LEAVE,
	TACHO_X86_TEST, /* of a register and memory, which is how code polls for a safepoint */
	TACHO_X86_CALL,
	TACHO_X86_BRANCH,   /* perhaps by value, from the instruction's end */
	TACHO_X86_JUMP,	    /* always */
	TACHO_X86_INDIRECT, /* a jump to reg, or with none, to an address in memory */
	TACHO_X86_RETURN,
	TACHO_X86_STOP, /* a trap, or not a known instruction */
};

struct tacho_x86_instruction {
	uint8_t kind, length, reg, base;
	int32_t value;
};

struct tacho_x86_instruction tacho_x86_decode(struct tacho_cursor code);

/** Whether these bytes could end with a call. */
bool tacho_x86_ends_with_call(const unsigned char *code, size_t size);

#endif
