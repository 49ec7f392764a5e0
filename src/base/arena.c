#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_BLOCK_BYTES 1024
#define LARGEST_BLOCK_BYTES (256 * 1024)

struct tacho_arena_block {
	struct tacho_arena_block *older;
	size_t size;
	unsigned char bytes[];
};

void tacho_arena_fini(struct tacho_arena *arena)
{
	while (arena->blocks) {
		struct tacho_arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct tacho_arena){ 0 };
}

static void *take(struct tacho_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = TACHO_ALIGN(TACHO_MAX(size, 1), 8);
	if (size > arena->left) {
		size_t usual = arena->blocks
				       ? TACHO_MIN(arena->blocks->size, LARGEST_BLOCK_BYTES / 2) * 2
				       : FIRST_BLOCK_BYTES;
		size_t block_size = TACHO_MAX(size, usual);
		struct tacho_arena_block *block = malloc(sizeof(*block) + block_size);

		if (!block)
			return NULL;
		*block = (struct tacho_arena_block){ arena->blocks, block_size };
		*arena = (struct tacho_arena){ block, block->bytes, block_size };
	}
	arena->left -= size;
	arena->next += size;
	return arena->next - size;
}

void *tacho_arena_alloc(struct tacho_arena *arena, size_t count, size_t size)
{
	size_t total;
	void *bytes = __builtin_mul_overflow(count, size, &total) ? NULL : take(arena, total);

	return bytes ? memset(bytes, 0, total) : NULL;
}

void *tacho_arena_copy(struct tacho_arena *arena, const void *bytes, size_t size)
{
	void *copy = take(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *tacho_arena_strndup(struct tacho_arena *arena, const char *string, size_t length)
{
	length = strnlen(string, length);

	char *copy = take(arena, length + 1);
	if (copy)
		*(char *)mempcpy(copy, string, length) = '\0';
	return copy;
}

char *tacho_arena_strdup(struct tacho_arena *arena, const char *string)
{
	return tacho_arena_copy(arena, string, strlen(string) + 1);
}

char *tacho_arena_printf(struct tacho_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);

	char *text = length < 0 ? NULL : take(arena, (size_t)length + 1);
	if (text) {
		va_start(args, format);
		vsnprintf(text, (size_t)length + 1, format, args);
		va_end(args);
	}
	return text;
}
