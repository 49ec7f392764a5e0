/* Names for the stubs through which calls reach other libraries. */
#ifndef TACHO_BINARY_ELF_PLT_H
#define TACHO_BINARY_ELF_PLT_H

#include "binary/elf/elf_symbols.h"

/** `symbols` is the file's sealed table, which names the functions that resolvers choose for. */
void tacho_plt_add_stubs(const struct tacho_elf_file *file, const struct tacho_segments *segments,
			 const struct tacho_symtab *symbols, struct tacho_symtab *stubs);

#endif
