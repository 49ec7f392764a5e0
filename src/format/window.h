/* A window of bytes that moves over a mapped file, an input that is read, or zstd's output. */
#ifndef TACHO_FORMAT_WINDOW_H
#define TACHO_FORMAT_WINDOW_H

#include <zstd.h>

#include "format/block.h"
#include "format/input.h"

/** All zeros is empty, and has nothing more to come. */
struct tacho_window {
	struct tacho_block *block;
	unsigned char *pos, *end;
	uint64_t offset; /* of `pos` in the input, for messages */

	/* Where more comes from, if anywhere. */
	struct tacho_input *input;
	uint64_t limit; /* the offset at which to stop, if that is a plain file */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
};

void tacho_window_fini(struct tacho_window *window);

static inline size_t tacho_window_size(const struct tacho_window *window)
{
	return window->pos ? (size_t)(window->end - window->pos) : 0;
}

static inline void tacho_window_skip(struct tacho_window *window, size_t size)
{
	window->pos += size;
	window->offset += size;
}

/** Make it a window over a range of a plain file, which is mapped if that is safe. */
TACHO_MUST_CHECK struct tacho_error *tacho_window_open(struct tacho_window *window,
						       struct tacho_input *input, uint64_t offset,
						       uint64_t size);

/** Bring in bytes until it holds `size`. It holds fewer only if the input has no more for now. */
TACHO_MUST_CHECK struct tacho_error *tacho_window_fill(struct tacho_window *window, size_t size,
						       struct tacho_block_store *store);

/** Give it the next part of a zstd stream. The bytes must last until a fill falls short. */
TACHO_MUST_CHECK struct tacho_error *tacho_window_inflate(struct tacho_window *window,
							  const void *bytes, size_t size);

#endif
