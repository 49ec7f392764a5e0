#include "base/text.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/vec.h"

typedef signed char block __attribute__((vector_size(16)));

void tacho_text_fini(struct tacho_text *text)
{
	free(text->bytes);
	*text = (struct tacho_text){ 0 };
}

bool tacho_text_grow(struct tacho_text *text, size_t more)
{
	if (more < SIZE_MAX / 2)
		text->bytes =
			tacho_vec_grow(text->bytes, &text->capacity, text->length, more + 64, 1);
	if (more < text->capacity - text->length)
		return true;
	text->failed = true;
	return false;
}

void tacho_text_printf(struct tacho_text *text, const char *format, ...)
{
	char small[256];
	va_list args;

	va_start(args, format);
	int length = vsnprintf(small, sizeof(small), format, args);
	va_end(args);

	char *to = length > 0 ? tacho_text_extend(text, (size_t)length) : NULL;
	if (!to)
		return;
	if ((size_t)length < sizeof(small)) {
		memcpy(to, small, (size_t)length);
		return;
	}
	va_start(args, format);
	vsnprintf(to, (size_t)length + 1, format, args);
	va_end(args);
}

/* Room for `digits` after the fill. Returns their end, or NULL. */
static TACHO_HOT_INLINE char *extend_filled(struct tacho_text *text, int digits, int width,
					    char fill)
{
	const int size = TACHO_MAX(digits, width);
	char *to = tacho_text_extend(text, (size_t)size);

	if (!to)
		return NULL;
	if (size > digits)
		memset(to, fill, (size_t)(size - digits));
	return to + size;
}

void tacho_text_decimal(struct tacho_text *text, uint64_t value, int width, char fill)
{
	int digits = 1;

	for (uint64_t limit = 10; digits < 20 && value >= limit; limit *= 10)
		digits++;

	char *end = extend_filled(text, digits, width, fill);
	for (; end && digits--; value /= 10)
		*--end = (char)('0' + value % 10);
}

/* Copies of one size, into spare room, take no branch on the number of digits. */
void tacho_text_hex(struct tacho_text *text, uint64_t value, int width, char fill)
{
	typedef uint8_t octets __attribute__((vector_size(8)));
	typedef uint16_t pairs __attribute__((vector_size(16)));
	const int count = (67 - __builtin_clzll(value | 1)) / 4;
	const pairs wide =
		__builtin_convertvector((octets)htobe64(value << (64 - 4 * count)), pairs);
	const block nibbles =
		(block)(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? wide >> 4 | (wide & 0xf) << 8
								  : wide >> 4 << 8 | (wide & 0xf));
	const block digits = nibbles + '0' + ((nibbles > 9) & ('a' - '9' - 1));
	const size_t filled = (size_t)TACHO_MAX(width - count, 0),
		     room = filled + 2 * sizeof(digits);
	char *to = tacho_text_extend(text, room);

	if (!to)
		return;
	memset(to, fill, sizeof(digits));
	if (TACHO_UNLIKELY(filled > sizeof(digits)))
		memset(to, fill, filled);
	memcpy(to + filled, &digits, sizeof(digits));
	text->length -= room - filled - (size_t)count;
}

/* The length of the valid UTF-8 character at `at`, or 0. The locale plays no part. */
static size_t decode(const char *at, size_t left, uint32_t *out)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)at;
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));

	*out = bytes[0] & 0x7f >> length;
	if (length == 0)
		return 1;
	if (length == 1 || length > TACHO_MIN(left, 4))
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*out = *out << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = *out >= 0xd800 && *out <= 0xdfff;
	return *out < least[length] || *out > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Whether all are printable ASCII. There are at least 16. */
static TACHO_HOT_INLINE bool are_printable(const char *bytes, size_t size)
{
	block each, odd = { 0 };
	uint64_t halves[2];

	for (size_t at = 0; at < size; at += sizeof(each)) {
		memcpy(&each, bytes + TACHO_MIN(at, size - sizeof(each)), sizeof(each));
		odd |= (each < ' ') | (each > '~');
	}
	memcpy(halves, &odd, sizeof(halves));
	return !(halves[0] | halves[1]);
}

void tacho_text_name(struct tacho_text *text, const char *name)
{
	const size_t size = strlen(name);

	if (size >= 16 && are_printable(name, size)) {
		tacho_text_append(text, name, size);
		return;
	}
	while (*name) {
		const char *plain = name;
		uint32_t code;

		while (*name >= ' ' && *name <= '~')
			name++;
		tacho_text_append(text, plain, (size_t)(name - plain));
		if (!*name)
			break;

		size_t length = decode(name, 4, &code);
		if (length && !is_control(code)) {
			tacho_text_append(text, name, length);
			name += length;
		} else {
			tacho_text_add(text, "\\x");
			tacho_text_hex(text, (unsigned char)*name++, 2, '0');
		}
	}
}

void tacho_text_json(struct tacho_text *text, const char *name)
{
	tacho_text_char(text, '"');
	while (*name) {
		const char *plain = name;
		uint32_t code;

		while (*name >= ' ' && *name <= '~' && *name != '"' && *name != '\\' &&
		       *name != '<')
			name++;
		tacho_text_append(text, plain, (size_t)(name - plain));
		if (!*name)
			break;

		size_t length = decode(name, 4, &code);
		if (!length) {
			tacho_text_add(text, "\\\\x");
			tacho_text_hex(text, (unsigned char)*name, 2, '0');
		} else if (code == '"' || code == '\\') {
			tacho_text_char(text, '\\');
			tacho_text_char(text, *name);
		} else if (is_control(code) ||
			   (code == '<' && name[1] && strchr("/!sS", name[1]))) {
			tacho_text_add(text, "\\u");
			tacho_text_hex(text, code, 4, '0');
		} else {
			tacho_text_append(text, name, length);
		}
		name += TACHO_MAX(length, 1);
	}
	tacho_text_char(text, '"');
}

/* Step over characters while they fit in *width cells; returns bytes and leaves the cells used. */
static size_t measure(const char *string, size_t length, size_t *width)
{
	size_t at = 0;

	while (at < TACHO_MIN(length, *width) && !(string[at] & 0x80))
		at++;

	size_t used = at;
	while (at < length) {
		uint32_t code;
		size_t size = decode(string + at, length - at, &code);
		int cells = size > 1 ? wcwidth((wchar_t)code) : 1;

		cells = cells < 0 ? 1 : cells;
		if (used + (size_t)cells > *width)
			break;
		used += (size_t)cells;
		at += TACHO_MAX(size, 1);
	}
	*width = used;
	return at;
}

size_t tacho_text_width(const char *string, size_t length)
{
	size_t width = SIZE_MAX;

	measure(string, length, &width);
	return width;
}

size_t tacho_text_fit(const char *string, size_t length, size_t width)
{
	return measure(string, length, &width);
}

const char *tacho_text_string(struct tacho_text *text)
{
	if (!text->bytes)
		return "";
	text->bytes[text->length] = '\0';
	return text->bytes;
}

struct tacho_error *tacho_text_check(const struct tacho_text *text)
{
	return text->failed ? tacho_error_no_memory() : NULL;
}
