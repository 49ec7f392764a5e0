/* One function of a jitdump as an ELF file, for readers that know no other form. */
#ifndef TACHO_BINARY_JIT_JIT_ELF_H
#define TACHO_BINARY_JIT_JIT_ELF_H

#include "binary/jit/jit.h"

/** The code's offset in the file, and its address there. */
#define TACHO_JIT_ELF_TEXT 0x100

/** All zeros is empty. */
struct tacho_jit_elf {
	struct tacho_text file;
	struct tacho_build_id build_id; /* made from its content */
	uint64_t mapped_size; /* of the code, and of its unwind tables if the process had them */
};

/**
 * With its name, code, lines and unwind table. `offset` is one that tacho_jitdump_code knows.
 * `machine` is for a jitdump that says EM_NONE, as Python 3.13's does.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_jit_elf_init(struct tacho_jit_elf *elf,
							const struct tacho_image *image,
							uint64_t offset, uint16_t machine);
void tacho_jit_elf_fini(struct tacho_jit_elf *elf);

#endif
