/* Building text, or any bytes. Running out of memory sticks, so callers check once at the end. */
#ifndef TACHO_BASE_TEXT_H
#define TACHO_BASE_TEXT_H

#include "base/error.h"

/** All zeros is empty. */
struct tacho_text {
	char *bytes;
	size_t length, capacity;
	bool failed;
};

void tacho_text_fini(struct tacho_text *text);

bool tacho_text_grow(struct tacho_text *text, size_t more);

/** Lengthen the text and return the new bytes for the caller to fill, or NULL. */
static inline char *tacho_text_extend(struct tacho_text *text, size_t more)
{
	/* One byte is always spare, for tacho_text_string's NUL. */
	if (TACHO_UNLIKELY(more >= text->capacity - text->length) && !tacho_text_grow(text, more))
		return NULL;
	text->length += more;
	return text->bytes + text->length - more;
}

static inline void tacho_text_append(struct tacho_text *text, const void *bytes, size_t size)
{
	char *to = size ? tacho_text_extend(text, size) : NULL;

	if (to)
		memcpy(to, bytes, size);
}

static inline void tacho_text_add(struct tacho_text *text, const char *string)
{
	tacho_text_append(text, string, strlen(string));
}

static inline void tacho_text_char(struct tacho_text *text, char c)
{
	tacho_text_append(text, &c, 1);
}

/** Append `count` copies of c; none if count is negative. */
static inline void tacho_text_repeat(struct tacho_text *text, char c, ptrdiff_t count)
{
	char *to = count > 0 ? tacho_text_extend(text, (size_t)count) : NULL;

	if (to)
		memset(to, c, (size_t)count);
}

/** Seven bits a byte, the lowest first, as in protobuf. */
static inline void tacho_text_varint(struct tacho_text *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		tacho_text_char(out, (char)(value | 0x80));
	tacho_text_char(out, (char)value);
}

TACHO_PRINTF(2, 3) void tacho_text_printf(struct tacho_text *text, const char *format, ...);

/** Append a number, filled on the left with `fill` up to `width`. Far faster than printf. */
void tacho_text_decimal(struct tacho_text *text, uint64_t value, int width, char fill);
void tacho_text_hex(struct tacho_text *text, uint64_t value, int width, char fill);

/**
 * Append a name from a recording so that it stays one piece of valid UTF-8 text: controls,
 * direction overrides and broken sequences become \xNN.
 */
void tacho_text_name(struct tacho_text *text, const char *name);

/** Append a name as a quoted JSON string, which is also safe inside an HTML script element. */
void tacho_text_json(struct tacho_text *text, const char *name);

/** How many terminal cells `length` bytes of valid UTF-8 take. */
size_t tacho_text_width(const char *string, size_t length);

/** How many of the first `length` bytes fit in `width` cells. */
size_t tacho_text_fit(const char *string, size_t length, size_t width);

/** The text, NUL-ended, until it next changes. Never NULL. */
const char *tacho_text_string(struct tacho_text *text);

/** The out-of-memory error if any append failed, else NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_text_check(const struct tacho_text *text);

#endif
