#include "format/window.h"

#include <errno.h>

/* Less room than this is not worth a read. */
#define LEAST_ROOM 4096

void tacho_window_fini(struct tacho_window *window)
{
	tacho_block_release(window->block);
	ZSTD_freeDStream(window->zstd);
	*window = (struct tacho_window){ 0 };
}

static size_t room_after(const struct tacho_window *window)
{
	return window->block ? (size_t)(window->block->bytes + window->block->size - window->end)
			     : 0;
}

static struct tacho_error *move_to_new_block(struct tacho_window *window, size_t size,
					     struct tacho_block_store *store)
{
	const size_t held = tacho_window_size(window);
	struct tacho_block *block;

	TACHO_TRY(tacho_block_new(store, size, &block));
	if (held)
		memcpy(block->bytes, window->pos, held);
	tacho_block_release(window->block);
	window->block = block;
	window->pos = block->bytes;
	window->end = block->bytes + held;
	return NULL;
}

static struct tacho_error *produce(struct tacho_window *window, const char *name, bool *out_dry)
{
	if (window->from_fd) {
		ssize_t got = TEMP_FAILURE_RETRY(read(window->fd, window->end, room_after(window)));

		if (got < 0)
			return tacho_error_os(errno, "cannot read %s", name);
		window->end += got;
		*out_dry = !got;
		return NULL;
	}

	ZSTD_outBuffer output = { window->end, room_after(window), 0 };
	size_t result = ZSTD_decompressStream(window->zstd, &output, &window->compressed);
	if (ZSTD_isError(result))
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "%s", ZSTD_getErrorName(result));
	window->end += output.pos;
	*out_dry = output.pos < output.size && window->compressed.pos == window->compressed.size;
	if (*out_dry)
		window->compressed = (ZSTD_inBuffer){ 0 };
	return NULL;
}

struct tacho_error *tacho_window_fill(struct tacho_window *window, size_t size,
				      struct tacho_block_store *store, const char *name)
{
	bool dry = !window->from_fd && !window->compressed.src;

	while (!dry && tacho_window_size(window) < size) {
		if (room_after(window) < TACHO_MAX(size - tacho_window_size(window), LEAST_ROOM))
			TACHO_TRY(move_to_new_block(window, size + LEAST_ROOM, store));
		TACHO_TRY(produce(window, name, &dry));
	}
	return NULL;
}

struct tacho_error *tacho_window_inflate(struct tacho_window *window, const void *bytes,
					 size_t size)
{
	if (!window->zstd)
		window->zstd = ZSTD_createDStream();
	if (!window->zstd)
		return tacho_error_no_memory();
	window->compressed = (ZSTD_inBuffer){ size ? bytes : NULL, size, 0 };
	return NULL;
}
