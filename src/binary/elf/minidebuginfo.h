/* MiniDebugInfo: a small ELF file of symbols, compressed into a section of a stripped one. */
#ifndef TACHO_BINARY_ELF_MINIDEBUGINFO_H
#define TACHO_BINARY_ELF_MINIDEBUGINFO_H

#include "binary/elf/elf_file.h"

/** Leaves `out` as it is if the file has none. */
TACHO_MUST_CHECK struct tacho_error *tacho_mini_debug_open(const struct tacho_elf_file *file,
							   struct tacho_elf_file *out);

#endif
