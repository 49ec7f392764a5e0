/* Memory for things that die together. All zeros is an empty arena. For one thread at a time. */
#ifndef TACHO_BASE_ARENA_H
#define TACHO_BASE_ARENA_H

#include "base/macros.h"

struct tacho_arena {
	struct tacho_arena_block *blocks;
	unsigned char *next;
	size_t left;
};

void tacho_arena_fini(struct tacho_arena *arena);

/* These return NULL without memory. What they return is aligned to 8 bytes. */

/** A zeroed array. */
void *tacho_arena_alloc(struct tacho_arena *arena, size_t count, size_t size);
void *tacho_arena_copy(struct tacho_arena *arena, const void *bytes, size_t size);
/** Copy at most `length` bytes of a string, and end it. */
char *tacho_arena_strndup(struct tacho_arena *arena, const char *string, size_t length);
char *tacho_arena_strdup(struct tacho_arena *arena, const char *string);
TACHO_PRINTF(2, 3) char *tacho_arena_printf(struct tacho_arena *arena, const char *format, ...);

#define tacho_arena_new(arena, type) ((type *)tacho_arena_alloc(arena, 1, sizeof(type)))

#endif
