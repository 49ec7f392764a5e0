/* The function table that Go 1.16 and later keep for their runtime, which stripping leaves. */
#ifndef TACHO_BINARY_ELF_GOPCLNTAB_H
#define TACHO_BINARY_ELF_GOPCLNTAB_H

#include "binary/symtab.h"

/** Add the functions of an image that has such a table. */
void tacho_go_add_symbols(const struct tacho_image *image, struct tacho_symtab *table);

/** False if the table gives the offset no line. The file lasts as long as the image. */
bool tacho_go_line(const struct tacho_image *image, uint64_t offset, const char **out_file,
		   uint32_t *out_line);

/** The function at an offset, and by how much it has moved the stack pointer; false if unknown. */
bool tacho_go_frame(const struct tacho_image *image, uint64_t offset, const char **out_function,
		    uint32_t *out_size);

#endif
