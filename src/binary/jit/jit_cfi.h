/* The unwind tables that a jitdump may have for its functions. */
#ifndef TACHO_BINARY_JIT_JIT_CFI_H
#define TACHO_BINARY_JIT_JIT_CFI_H

#include "binary/dwarf/cfi.h"

/** The row at an offset from tacho_image_jit_offset; false if it has none without expressions. */
bool tacho_jitdump_cfi_row(const struct tacho_image *image, uint64_t offset,
			   struct tacho_cfi_row *out);

#endif
