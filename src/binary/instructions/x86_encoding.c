#include "binary/instructions/x86_encoding.h"

/*
 * What follows each opcode. '.': nothing; 'b', 'w': 1 or 2 bytes; 'z': 2 or 4, by the operand size;
 * 'v': 2, 4 or 8; 'q': 8; 'm': a ModRM operand; 'B', 'Z': that, and then as 'b' or 'z'.
 * 'p' is a prefix, and 'x' is not expected.
 */
static const char one_byte[] = "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzpxmmmmbzpx"
			       "mmmmbzpxmmmmbzpx"
			       "pppppppppppppppp"
			       "................"
			       "xxxmppppzZbBxxxx"
			       "bbbbbbbbbbbbbbbb"
			       "BZxBmmmmmmmmmmmm"
			       "..........x....."
			       "qqqq....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.xxBZx.xxxbxx"
			       "mmmmxxx.mmmmmmmm"
			       "bbbbxxxxzzxbxxxx"
			       "pxppx.mm......mm";

static const char after_0f[] = "mmmmx.xxxxxxxmxx"
			       "mmmmmmmmmmmmmmmm"
			       "xxxxxxxxmmmmmmmm"
			       "x.x..xxxxxxxxxxx"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "BBBBmmm.mmmmmmmm"
			       "zzzzzzzzzzzzzzzz"
			       "mmmmmmmmmmmmmmmm"
			       "xx.mBmxxxxxmBmmm"
			       "mmmmmmmmmxBmmmmm"
			       "mmBmBBBm........"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmm"
			       "mmmmmmmmmmmmmmmx";

/* It holds the bits of a REX prefix, and another register, inverted. */
static void read_vector_prefix(struct tacho_cursor *code, uint8_t prefix, bool is_32_bit,
			       struct tacho_x86_encoding *out)
{
	const unsigned first = tacho_cursor_u8(code);
	const unsigned second = prefix == 0xc5 ? first : tacho_cursor_u8(code);

	tacho_cursor_take(code, prefix == 0x62, 1);
	out->map = prefix == 0xc5 ? 1 : first & 7;
	out->rex = is_32_bit ? 0 : ~first >> 5 & (prefix == 0xc5 ? TACHO_X86_REX_R : 7);
	out->third = ~second >> 3 & (is_32_bit ? 7 : 15);
}

static void read_opcode(struct tacho_cursor *code, bool is_32_bit, struct tacho_x86_encoding *out)
{
	uint8_t byte;

	while (one_byte[byte = tacho_cursor_u8(code)] == 'p' && !(is_32_bit && byte >> 4 == 4)) {
		out->rex = byte >> 4 == 4 ? byte : 0;
		out->is_short |= byte == 0x66;
	}
	out->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
	if (out->is_vector) {
		read_vector_prefix(code, byte, is_32_bit, out);
		byte = tacho_cursor_u8(code);
	} else if (byte == 0x0f) {
		byte = tacho_cursor_u8(code);
		out->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (out->map > 1)
			byte = tacho_cursor_u8(code);
	}
	out->opcode = byte;
}

static int32_t read_signed(struct tacho_cursor *code, size_t size)
{
	if (size == 1)
		return (int8_t)tacho_cursor_u8(code);
	if (size == 2)
		return (int16_t)tacho_cursor_u16(code);
	if (size == 4)
		return (int32_t)tacho_cursor_u32(code);
	tacho_cursor_take(code, size, 1);
	return 0;
}

static void read_operand(struct tacho_cursor *code, struct tacho_x86_encoding *out)
{
	const unsigned modrm = tacho_cursor_u8(code), mode = modrm >> 6;
	unsigned base = modrm & 7;

	out->reg = (modrm >> 3 & 7) | (out->rex & TACHO_X86_REX_R ? 8 : 0);
	out->is_memory = mode != 3;
	if (out->is_memory && base == 4) {
		const unsigned sib = tacho_cursor_u8(code);

		out->has_index = (sib >> 3 & 7) != 4 || out->rex & TACHO_X86_REX_X;
		base = sib & 7;
	}
	out->lacks_base = mode == 0 && base == 5;
	out->rm = out->has_index || out->lacks_base
			  ? TACHO_X86_NO_REGISTER
			  : (uint8_t)(base | (out->rex & TACHO_X86_REX_B ? 8 : 0));
	out->displacement = read_signed(code, mode == 2 || out->lacks_base ? 4 : mode == 1);
}

static char form_of(const struct tacho_x86_encoding *encoding)
{
	if (encoding->map > 1)
		return encoding->map == 3 ? 'B' : 'm';
	return (encoding->map ? after_0f : one_byte)[encoding->opcode];
}

static size_t immediate_size(const struct tacho_x86_encoding *encoding, char form, bool is_32_bit)
{
	const size_t full = encoding->is_short && !(encoding->rex & TACHO_X86_REX_W) ? 2 : 4;

	if (!encoding->map && (encoding->opcode | 1) == 0xf7 && (encoding->reg & 7) < 2) /* test */
		return encoding->opcode & 1 ? full : 1;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return encoding->rex & TACHO_X86_REX_W ? 8 : full;
	case 'q':
		return is_32_bit ? 4 : 8;
	default:
		return 0;
	}
}

bool tacho_x86_read(struct tacho_cursor code, bool is_32_bit, struct tacho_x86_encoding *out)
{
	const size_t size = code.left = TACHO_MIN(code.left, TACHO_X86_MAX_LENGTH);

	*out = (struct tacho_x86_encoding){ 0 };
	read_opcode(&code, is_32_bit, out);

	const char form = form_of(out);

	if (form == 'm' || form == 'B' || form == 'Z')
		read_operand(&code, out);
	out->immediate = read_signed(&code, immediate_size(out, form, is_32_bit));
	out->length = (uint8_t)(size - code.left);
	return form != 'x' && !code.overrun;
}
