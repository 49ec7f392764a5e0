/* Where a module's code is in its file. */
#ifndef TACHO_BINARY_KERNEL_MODULE_CODE_H
#define TACHO_BINARY_KERNEL_MODULE_CODE_H

#include "binary/image.h"

/**
 * The address that a module's DWARF gives the code at an offset; false if that is not known.
 *
 * Only the kernel knows where it put each section. So this goes by the function that the kernel's
 * own symbols have there.
 */
bool tacho_module_dwarf_addr(const struct tacho_image *image, uint64_t offset, uint64_t *out_addr);

#endif
