/* The files that an image needs for its names, for whoever stores them. */
#ifndef TACHO_BINARY_BELONGINGS_H
#define TACHO_BINARY_BELONGINGS_H

#include <sys/types.h>

#include "binary/image.h"

/** It lasts for the call that it is given to. */
struct tacho_belonging {
	const char *suffix; /* "elf", "symtab", "debug", "symbols", "map" or "jitdump" */
	const void *bytes;
	size_t size;
	const char *elf_path;		     /* where an ELF file was found; else NULL */
	uid_t owner;			     /* whose word it is */
	const struct tacho_build_id *own_id; /* to file it under, if not the image's; else NULL */
};

typedef struct tacho_error *tacho_belonging_taker(void *context,
						  const struct tacho_belonging *file);

/** Give each to `take`, until it fails. An image without names has none. */
TACHO_MUST_CHECK struct tacho_error *tacho_image_belongings(const struct tacho_image *image,
							    tacho_belonging_taker *take,
							    void *context);

#endif
