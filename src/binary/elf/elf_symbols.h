/* The symbol tables of an ELF file. */
#ifndef TACHO_BINARY_ELF_ELF_SYMBOLS_H
#define TACHO_BINARY_ELF_ELF_SYMBOLS_H

#include "binary/elf/elf_file.h"
#include "binary/symtab.h"

/** .symtab or .dynsym, with its strings. */
struct tacho_elf_symbols {
	Elf_Data *data;
	size_t count;
	const char *names; /* the last byte is NUL */
	size_t names_size;
	Elf_Data *versions; /* NULL unless it is .dynsym, and has them */
};

/** False if the section, which may be NULL, is not a sound table. */
bool tacho_elf_symbols_init(struct tacho_elf_symbols *symbols, Elf *elf, Elf_Scn *section);

/** Read an entry and return its name, which is empty for one that is missing or damaged. */
const char *tacho_elf_symbols_get(const struct tacho_elf_symbols *symbols, size_t index,
				  GElf_Sym *out);

/** Whether an entry of .dynsym is not the default version of its name. */
bool tacho_elf_symbols_is_old(const struct tacho_elf_symbols *symbols, size_t index);

/**
 * Add the code and data symbols of the section with this name, if there is one.
 *
 * Their names point into the file. False if the table is damaged.
 */
bool tacho_elf_add_symbols(const struct tacho_elf_file *file, const char *section_name,
			   const struct tacho_segments *segments, struct tacho_symtab *table);

/** The address that .symtab gives a name. */
bool tacho_elf_symbol_address(Elf *elf, const char *name, uint64_t *out_elf_addr);

#endif
