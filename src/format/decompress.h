/* Streaming decompression of gzip, xz and zstd, with any number of members or frames. */
#ifndef TACHO_FORMAT_DECOMPRESS_H
#define TACHO_FORMAT_DECOMPRESS_H

#include "base/error.h"

enum tacho_compression {
	TACHO_UNCOMPRESSED,
	TACHO_GZIP,
	TACHO_XZ,
	TACHO_ZSTD,
};

/** Each step advances both sides by what it consumed and produced. */
struct tacho_decompress_buffers {
	const unsigned char *in;
	size_t in_size;
	unsigned char *out;
	size_t out_size;
};

struct tacho_decompressor;

/** NULL without memory. */
struct tacho_decompressor *tacho_decompressor_new(enum tacho_compression compression);
void tacho_decompressor_free(struct tacho_decompressor *decompressor);

/** Make what progress the buffers allow. `name` is what an error calls the file. */
TACHO_MUST_CHECK struct tacho_error *tacho_decompressor_step(
	struct tacho_decompressor *decompressor, struct tacho_decompress_buffers *buffers,
	const char *name);

/** Whether a member has begun and not ended: if the input ends here, it is truncated. */
bool tacho_decompressor_in_member(const struct tacho_decompressor *decompressor);

#endif
