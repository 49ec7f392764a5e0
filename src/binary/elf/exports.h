/* Finding an image's variables and functions by name. */
#ifndef TACHO_BINARY_ELF_EXPORTS_H
#define TACHO_BINARY_ELF_EXPORTS_H

#include "binary/image.h"

/**
 * Look among its dynamic symbols, and for one that is not exported, in its own .symtab, which is
 * slow. False unless the image defines the symbol. Any thread may ask.
 */
bool tacho_image_find_symbol(const struct tacho_image *image, const char *name,
			     uint64_t *out_elf_addr, uint64_t *out_size);

#endif
