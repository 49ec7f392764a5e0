/* The files that an image needs for its symbols, for whoever stores them. */
#ifndef TACHO_BINARY_LOCATE_SYMBOL_FILES_H
#define TACHO_BINARY_LOCATE_SYMBOL_FILES_H

#include "binary/locate/build_id_cache.h"

typedef struct tacho_error *tacho_symbol_file_fn(void *context,
						 const struct tacho_symbol_file *file);

/** Give each to `take`, until it fails. An image without symbols has none. */
TACHO_MUST_CHECK struct tacho_error *tacho_image_symbol_files(const struct tacho_image *image,
							      tacho_symbol_file_fn *take,
							      void *context);

#endif
