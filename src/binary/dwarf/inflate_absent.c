/* In a build without libdeflate. */
#include <zlib.h>

#include "binary/dwarf/inflate.h"

bool tacho_inflate(const void *packed, size_t packed_size, void *out, size_t size)
{
	uLongf made = size;

	return uncompress(out, &made, packed, packed_size) == Z_OK && made == size;
}
