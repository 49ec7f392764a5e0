/* Streaming decompression of gzip, xz and zstd, with any number of members or frames. */
#ifndef TACHO_FORMAT_DECOMPRESS_H
#define TACHO_FORMAT_DECOMPRESS_H

#include <tacho/records.h>

#include "base/error.h"

enum tacho_compression {
	TACHO_UNCOMPRESSED,
	TACHO_GZIP,
	TACHO_XZ,
	TACHO_ZSTD,
};

/** By the magic number in a file's first bytes. */
enum tacho_compression tacho_compression_of(const unsigned char *start, size_t size);

/** A file in memory with what these bytes decompress to. It fails for more than `max_bytes`. */
TACHO_MUST_CHECK struct tacho_error *tacho_decompress_to_file(struct tacho_bytes packed,
							      size_t max_bytes, const char *name,
							      int *out_fd);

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
