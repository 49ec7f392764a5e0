/* Sections that are compressed in zlib's format. */
#ifndef TACHO_BINARY_DWARF_INFLATE_H
#define TACHO_BINARY_DWARF_INFLATE_H

#include "base/macros.h"

/** False unless the data comes to exactly `size` bytes. */
bool tacho_inflate(const void *packed, size_t packed_size, void *out, size_t size);

#endif
