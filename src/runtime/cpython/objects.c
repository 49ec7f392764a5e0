#include "runtime/cpython/objects.h"

#define MAX_HEADER_WORDS 7
#define IS_COMPACT 8
#define IS_ASCII 16

static size_t encode_utf8(uint32_t point, char *out)
{
	/* A path's bytes that were not UTF-8 are kept as these surrogates. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*out = (char)point;
		return 1;
	}

	const size_t length = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
	for (size_t i = length - 1; i; i--, point >>= 6)
		out[i] = (char)(0x80 | (point & 0x3f));
	out[0] = (char)(0xff00 >> length | point);
	return length;
}

bool tacho_python_read_string(const struct tacho_python *python, uint64_t object,
			      struct tacho_python_string *out)
{
	const struct tacho_python_layout *layout = &python->layout;
	uint64_t words[MAX_HEADER_WORDS];
	const uint64_t *fields = words + layout->header / 8; /* length, hash and state */
	unsigned char units[sizeof(out->text) * 4];
	size_t used = 0;

	if (!tacho_runtime_read(python->target, object, words, layout->header + 24) ||
	    fields[-1] != python->string_type)
		return false;

	const uint64_t state = fields[2] >> layout->kind_shift;
	const size_t width = state & 7, length = TACHO_MIN(fields[0], sizeof(out->text));
	const uint64_t text =
		object + (state & IS_ASCII ? layout->ascii_text : layout->compact_text);
	if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    !tacho_runtime_read(python->target, text, units, length * width))
		return false;
	for (size_t i = 0; i < length && used + 4 < sizeof(out->text); i++) {
		uint32_t point = 0;

		memcpy(&point, units + i * width, width);
		used += encode_utf8(point, out->text + used);
	}
	out->text[used] = '\0';
	return true;
}
