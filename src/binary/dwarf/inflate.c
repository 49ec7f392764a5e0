#include "binary/dwarf/inflate.h"

#include <libdeflate.h>

/* In a third of the time that zlib takes, which is what libelf would use. */
bool tacho_inflate(const void *packed, size_t packed_size, void *out, size_t size)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	const bool complete =
		inflater && libdeflate_zlib_decompress(inflater, packed, packed_size, out, size,
						       NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return complete;
}
