/* The libraries that disassemble. */
#ifndef TACHO_BINARY_DISASSEMBLER_BACKEND_H
#define TACHO_BINARY_DISASSEMBLER_BACKEND_H

#include "binary/disassembler.h"

/** The first member of a backend's own struct, which comes from malloc. */
struct tacho_disassembler {
	void (*decode)(struct tacho_disassembler *disassembler, struct tacho_bytes code,
		       uint64_t address, struct tacho_instruction *out);
	void (*fini)(struct tacho_disassembler *disassembler); /* may be NULL */
};

typedef struct tacho_error *tacho_disassembler_backend(uint16_t machine, bool intel_syntax,
						       struct tacho_disassembler **out);

tacho_disassembler_backend tacho_zydis_new, tacho_capstone_new;

#endif
