/* Machine code as text, for x86 and AArch64 on any host. For one thread at a time. */
#ifndef TACHO_BINARY_DISASSEMBLER_H
#define TACHO_BINARY_DISASSEMBLER_H

#include <tacho/records.h>

#include "base/error.h"

enum tacho_flow {
	TACHO_FLOW_ON,
	TACHO_FLOW_JUMP, /* also if only on a condition */
	TACHO_FLOW_CALL,
};

struct tacho_instruction {
	size_t size;
	enum tacho_flow flow;
	bool is_conditional, is_return;
	bool is_unknown; /* no instruction, or one that is too new */
	uint64_t target; /* where a direct jump or call goes; else 0 */
	uint64_t data;	 /* the address of an operand that is relative to the instruction; else 0 */
	char text[200];
};

struct tacho_disassembler;

/** `machine` is an EM_*. x86 is shown in AT&T's syntax unless `intel_syntax` is set. */
TACHO_MUST_CHECK struct tacho_error *tacho_disassembler_new(uint16_t machine, bool intel_syntax,
							    struct tacho_disassembler **out);
void tacho_disassembler_free(struct tacho_disassembler *disassembler);
TACHO_DEFINE_SCOPED(tacho_disassembler, tacho_disassembler_free)

/** Decode the first instruction of `code`, which is not empty. What is none is shown as data. */
void tacho_disassemble(struct tacho_disassembler *disassembler, struct tacho_bytes code,
		       uint64_t address, struct tacho_instruction *out);

#endif
