#include "format/window.h"

#include "base/mapped_guard.h"

/* Less room than this is not worth a read. */
#define MIN_ROOM 4096

void tacho_window_fini(struct tacho_window *window)
{
	tacho_block_release(window->block);
	ZSTD_freeDStream(window->zstd);
	*window = (struct tacho_window){ 0 };
}

struct tacho_error *tacho_window_open(struct tacho_window *window, struct tacho_input *input,
				      uint64_t offset, uint64_t size)
{
	*window = (struct tacho_window){ .offset = offset };
	if (!size)
		return NULL;
	if (!input->is_copy && !tacho_mapped_guard_is_installed()) {
		window->input = input;
		window->limit = offset + size;
		return NULL;
	}
	TACHO_TRY(tacho_block_map(input->fd, offset + size, input->name, &window->block));
	window->pos = window->block->bytes + offset;
	window->end = window->pos + size;
	return NULL;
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

static struct tacho_error *read_input(struct tacho_window *window, bool *out_dry)
{
	const uint64_t offset = window->offset + tacho_window_size(window);
	size_t got = 0;

	TACHO_TRY(window->input->is_plain_file
			  ? tacho_input_read_at(
				    window->input, offset, window->end,
				    TACHO_MIN(room_after(window), window->limit - offset), &got)
			  : tacho_input_read(window->input, window->end, room_after(window), &got));
	window->end += got;
	*out_dry = !got;
	return NULL;
}

static struct tacho_error *decompress(struct tacho_window *window, bool *out_dry)
{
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
				      struct tacho_block_store *store)
{
	bool dry = !window->input && !window->compressed.src;

	while (!dry && tacho_window_size(window) < size) {
		if (room_after(window) < TACHO_MAX(size - tacho_window_size(window), MIN_ROOM))
			TACHO_TRY(move_to_new_block(window, size + MIN_ROOM, store));
		TACHO_TRY(window->input ? read_input(window, &dry) : decompress(window, &dry));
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
