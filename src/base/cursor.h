/* Reading untrusted bytes. A failure sticks, so a parser checks `overrun` once per record. */
#ifndef TACHO_BASE_CURSOR_H
#define TACHO_BASE_CURSOR_H

#include "base/macros.h"

struct tacho_cursor {
	const unsigned char *pos;
	size_t left;
	bool swapped; /* integers are in the other byte order */
	bool overrun;
};

/** Step over `count` items and return the first, which may be unaligned; NULL on overrun. */
static inline const void *tacho_cursor_take(struct tacho_cursor *cur, uint64_t count, size_t size)
{
	const unsigned char *start = cur->pos;
	size_t total;

	if (TACHO_UNLIKELY(cur->overrun || __builtin_mul_overflow(count, size, &total) ||
			   total > cur->left)) {
		cur->overrun = true;
		return NULL;
	}
	if (total) {
		cur->pos += total;
		cur->left -= total;
	}
	return start;
}

/** Copy the next bytes as they are; zeros on overrun. */
static inline void tacho_cursor_read(struct tacho_cursor *cur, void *out, size_t size)
{
	const void *bytes = tacho_cursor_take(cur, 1, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

static inline uint8_t tacho_cursor_u8(struct tacho_cursor *cur)
{
	uint8_t value;

	tacho_cursor_read(cur, &value, sizeof(value));
	return value;
}

#define TACHO_CURSOR_INTEGER(bits)                                                                 \
	static inline uint##bits##_t tacho_cursor_u##bits(struct tacho_cursor *cur)                \
	{                                                                                          \
		uint##bits##_t value;                                                              \
                                                                                                   \
		tacho_cursor_read(cur, &value, sizeof(value));                                     \
		return TACHO_UNLIKELY(cur->swapped) ? __builtin_bswap##bits(value) : value;        \
	}
TACHO_CURSOR_INTEGER(16)
TACHO_CURSOR_INTEGER(32)
TACHO_CURSOR_INTEGER(64)

/** Step over `size` bytes and return a cursor for just those. */
static inline struct tacho_cursor tacho_cursor_slice(struct tacho_cursor *cur, uint64_t size)
{
	const unsigned char *start = tacho_cursor_take(cur, size, 1);

	return (struct tacho_cursor){ start, start ? size : 0, cur->swapped, cur->overrun };
}

/** Step over a string and its NUL; "" on overrun. */
static inline const char *tacho_cursor_string(struct tacho_cursor *cur)
{
	size_t length = cur->pos ? strnlen((const char *)cur->pos, cur->left) : 0;
	const char *string = tacho_cursor_take(cur, length + 1, 1);

	return string ? string : "";
}

/** An unsigned LEB128 number. */
static inline uint64_t tacho_cursor_uleb(struct tacho_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint8_t byte = tacho_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

#endif
