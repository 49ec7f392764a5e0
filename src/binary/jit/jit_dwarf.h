/* The lines of one function of a jitdump, as the sections of a DWARF 4 unit. */
#ifndef TACHO_BINARY_JIT_JIT_DWARF_H
#define TACHO_BINARY_JIT_JIT_DWARF_H

#include "binary/jit/jit.h"

/** All zeros is empty. */
struct tacho_jit_dwarf {
	struct tacho_text line, info, abbrev;
};

/** For code at `elf_addr`, in this machine's byte order. They stay empty if there are no lines. */
TACHO_MUST_CHECK struct tacho_error *tacho_jit_dwarf_init(struct tacho_jit_dwarf *dwarf,
							  struct tacho_jit_lines lines,
							  uint64_t elf_addr, bool is_64_bit);
void tacho_jit_dwarf_fini(struct tacho_jit_dwarf *dwarf);

#endif
