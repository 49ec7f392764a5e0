/* ELF files that are not linked yet, as kernel modules are. Their sections have no addresses. */
#ifndef TACHO_BINARY_ELF_RELOCATABLE_H
#define TACHO_BINARY_ELF_RELOCATABLE_H

#include "binary/elf/elf_file.h"

/** Added to the addresses in relocated DWARF, where a range that is empty at 0 would end its list.
 */
#define TACHO_RELOCATED_BASE 0x10000000

/** Give each section an address. For the code that stays loaded, that is its offset in the module.
 */
void tacho_relocatable_place(Elf *elf);

/** How far from its start the module's code is known to lie as tacho_relocatable_place has it. */
uint64_t tacho_relocatable_code_size(Elf *elf);

/** Apply a section of relocations to a copy of its target's bytes; false if that cannot be done. */
bool tacho_relocatable_apply(Elf *elf, Elf_Scn *relocations, unsigned char *bytes, size_t size);

#endif
