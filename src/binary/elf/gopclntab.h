/* The function table that Go 1.16 and later keep for their runtime, which stripping leaves. */
#ifndef TACHO_BINARY_ELF_GOPCLNTAB_H
#define TACHO_BINARY_ELF_GOPCLNTAB_H

#include "binary/symtab.h"

/** Add the functions of an image that has such a table. */
void tacho_go_add_symbols(const struct tacho_image *image, struct tacho_symtab *table);

/** False if the table gives the offset no line. The file lasts as long as the image. */
bool tacho_go_line(const struct tacho_image *image, uint64_t offset, const char **out_file,
		   uint32_t *out_line);

struct tacho_go_frame {
	const char *function;
	uint64_t start, end; /* offsets */
	uint32_t size;	     /* by how much it has moved the stack pointer */
	bool writes_sp;	     /* it may have done so in ways that `size` does not count */
};

/** False if the offset is not in Go's code. */
bool tacho_go_frame(const struct tacho_image *image, uint64_t offset, struct tacho_go_frame *out);

/** The same without `size`, and so also for the padding after a function. */
bool tacho_go_function(const struct tacho_image *image, uint64_t offset,
		       struct tacho_go_frame *out);

#endif
