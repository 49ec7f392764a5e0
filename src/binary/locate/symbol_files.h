/* The files that an image needs for its names, for whoever stores them. */
#ifndef TACHO_BINARY_LOCATE_SYMBOL_FILES_H
#define TACHO_BINARY_LOCATE_SYMBOL_FILES_H

#include <sys/types.h>

#include "binary/image.h"

/** It lasts for the call that it is given to. */
struct tacho_symbol_file {
	const char *suffix; /* "elf", "symtab", "debug", "symbols", "map", "jitdump" or "origin" */
	const void *bytes;
	size_t size;
	const char *elf_path;		     /* where an ELF file was found; else NULL */
	uid_t owner;			     /* whose word it is */
	const struct tacho_build_id *own_id; /* to file it under, if not the image's; else NULL */
	bool replaces;			     /* the copy in the cache is out of date */
};

typedef struct tacho_error *tacho_symbol_file_fn(void *context,
						 const struct tacho_symbol_file *file);

/** Give each to `take`, until it fails. An image without names has none. */
TACHO_MUST_CHECK struct tacho_error *tacho_image_symbol_files(const struct tacho_image *image,
							      tacho_symbol_file_fn *take,
							      void *context);

#endif
