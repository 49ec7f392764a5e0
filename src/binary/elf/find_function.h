/* Finding a function by its name, as for a uprobe. */
#ifndef TACHO_BINARY_ELF_FIND_FUNCTION_H
#define TACHO_BINARY_ELF_FIND_FUNCTION_H

#include "binary/image.h"

/**
 * The file offset of a function of the program or library at `path`, or of its debug file.
 *
 * The name is the linker's, with or without its version, or the one that reports show. A name that
 * fits several functions is an error.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_find_function(const char *path, const char *name,
							 uint64_t *out_file_offset);

/** The same in an image, which messages call `path`. */
TACHO_MUST_CHECK struct tacho_error *tacho_image_find_function(const struct tacho_image *image,
							       const char *path, const char *name,
							       uint64_t *out_file_offset);

#endif
