/* Where a kernel module is installed. */
#ifndef TACHO_BINARY_LOCATE_MODULE_PATH_H
#define TACHO_BINARY_LOCATE_MODULE_PATH_H

#include <limits.h>

#include "binary/image.h"

/**
 * Its path up to ".ko", without the suffix of any compression; false if that is unknown. A module
 * that was recorded by its name alone is looked up in the lists of its kernel's release.
 */
bool tacho_module_path(const struct tacho_image *image, char out[PATH_MAX]);

#endif
