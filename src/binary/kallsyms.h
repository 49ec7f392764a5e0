/* The names of the kernel and its modules, from listings in the form of /proc/kallsyms. */
#ifndef TACHO_BINARY_KALLSYMS_H
#define TACHO_BINARY_KALLSYMS_H

#include "binary/symtab.h"
#include "binary/trouble.h"

/** Fill an empty table from the first listing that describes the image, or say why none does. */
enum tacho_trouble tacho_kallsyms_load(const struct tacho_image *image, struct tacho_symtab *table);

/** Append a listing of just this image, for the cache or an archive. */
void tacho_kallsyms_write(const struct tacho_image *image, const struct tacho_symtab *table,
			  struct tacho_text *out);

#endif
