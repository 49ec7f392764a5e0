/*
 * A symbol table as the cache and archives keep it, for the kernel and its modules.
 *
 * The kernel takes 50 ms to list its names, and a profile needs one in a hundred. This form is
 * searched where it lies, so opening it costs nothing.
 */
#ifndef TACHO_BINARY_KERNEL_STORED_SYMTAB_H
#define TACHO_BINARY_KERNEL_STORED_SYMTAB_H

#include "base/file.h"
#include "base/mapped.h"
#include "binary/symtab.h"

#define TACHO_STORED_SUFFIX "symbols"

/** All zeros is none. */
struct tacho_stored_symtab {
	struct tacho_mapped file;
	const struct tacho_stored_symbol *entries;
	const char *names;
	size_t names_size;
	uint64_t shift;		   /* from the stored offsets to the image's */
	struct tacho_symtab table; /* each symbol is zero until it is `filled` */
	_Atomic bool *filled;
};

void tacho_stored_symtab_fini(struct tacho_stored_symtab *stored);

/** Append the stored form of an image's sealed table. */
void tacho_stored_symtab_write(const struct tacho_image *image, const struct tacho_symtab *table,
			       struct tacho_text *out);

/** Takes `file`. False if it is damaged, or cannot be moved to where the image was loaded. */
bool tacho_stored_symtab_init(struct tacho_stored_symtab *stored, const struct tacho_image *image,
			      struct tacho_mapped file);

/* Any thread may call these. */

const struct tacho_symbol *tacho_stored_symtab_find(const struct tacho_stored_symtab *stored,
						    const struct tacho_image *image,
						    uint64_t offset);

/** The whole table. */
const struct tacho_symtab *tacho_stored_symtab_all(const struct tacho_stored_symtab *stored,
						   const struct tacho_image *image);

#endif
