#include "runtime/x86.h"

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
			       "BBw.xxBZx.xxxxxx"
			       "mmmmxxx.mmmmmmmm"
			       "bbbbxxxxzzxbxxxx"
			       "pxppx.mm......mm";

static const char after_0f[] = "mmmmx.xxxxxxxmxx"
			       "mmmmmmmmmmmmmmmm"
			       "xxxxxxxxmmmmmmmm"
			       "x.x.xxxxxxxxxxxx"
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

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

struct x86_encoding {
	unsigned map; /* 0: one byte; 1: after 0f; 2: after 0f 38; 3: after 0f 3a */
	bool is_vector, is_short, is_memory;
	uint8_t rex, opcode;
	uint8_t reg, rm; /* in memory, `rm` is the base, unless there is none or also an index */
	int32_t displacement, immediate;
};

static void read_opcode(struct tacho_cursor *code, struct x86_encoding *out)
{
	uint8_t byte;

	while (one_byte[byte = tacho_cursor_u8(code)] == 'p') {
		out->rex = byte >> 4 == 4 ? byte : 0;
		out->is_short |= byte == 0x66;
	}
	out->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
	if (out->is_vector) {
		const unsigned first = tacho_cursor_u8(code);

		out->map = byte == 0xc5 ? 1 : first & 7;
		tacho_cursor_take(code, byte == 0x62 ? 2 : byte == 0xc4, 1);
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
	if (size == 4)
		return (int32_t)tacho_cursor_u32(code);
	tacho_cursor_take(code, size, 1);
	return 0;
}

static void read_operand(struct tacho_cursor *code, struct x86_encoding *out)
{
	const unsigned modrm = tacho_cursor_u8(code), mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool has_index = false;

	out->reg = (modrm >> 3 & 7) | (out->rex & REX_R ? 8 : 0);
	out->is_memory = mode != 3;
	if (out->is_memory && base == 4) {
		const unsigned sib = tacho_cursor_u8(code);

		has_index = (sib >> 3 & 7) != 4 || out->rex & REX_X;
		base = sib & 7;
	}

	const bool is_absolute = mode == 0 && base == 5;

	out->rm = has_index || is_absolute ? TACHO_X86_NO_REGISTER
					   : (uint8_t)(base | (out->rex & REX_B ? 8 : 0));
	out->displacement = read_signed(code, mode == 2 || is_absolute ? 4 : mode == 1);
}

static char form_of(const struct x86_encoding *encoding)
{
	if (encoding->map > 1)
		return encoding->map == 3 ? 'B' : 'm';
	return (encoding->map ? after_0f : one_byte)[encoding->opcode];
}

static size_t immediate_size(const struct x86_encoding *encoding, char form)
{
	const size_t full = encoding->is_short && !(encoding->rex & REX_W) ? 2 : 4;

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
		return encoding->rex & REX_W ? 8 : full;
	case 'q':
		return 8;
	default:
		return 0;
	}
}

static struct tacho_x86_instruction effect(enum tacho_x86_kind kind, unsigned reg, unsigned base,
					   int32_t value)
{
	return (struct tacho_x86_instruction){ (uint8_t)kind, 0, (uint8_t)reg, (uint8_t)base,
					       value };
}

static struct tacho_x86_instruction plain(enum tacho_x86_kind kind, unsigned reg)
{
	return effect(kind, reg, TACHO_X86_NO_REGISTER, 0);
}

static struct tacho_x86_instruction with_constant(const struct x86_encoding *e)
{
	switch (e->is_memory ? -1 : e->reg & 7) {
	case 0:
		return effect(TACHO_X86_MOVE, e->rm, e->rm, e->immediate);
	case 4:
		return effect(TACHO_X86_AND, e->rm, e->rm, e->immediate);
	case 5:
		return effect(TACHO_X86_MOVE, e->rm, e->rm, (int32_t)(0 - (uint32_t)e->immediate));
	default:
		return plain(TACHO_X86_OTHER, TACHO_X86_NO_REGISTER);
	}
}

static struct tacho_x86_instruction on_words(const struct x86_encoding *e)
{
	switch (e->opcode) {
	case 0x81:
	case 0x83:
		return with_constant(e);
	case 0x89:
		return e->is_memory ? effect(TACHO_X86_STORE, e->reg, e->rm, e->displacement)
				    : effect(TACHO_X86_MOVE, e->rm, e->reg, 0);
	case 0x8b:
		return effect(e->is_memory ? TACHO_X86_LOAD : TACHO_X86_MOVE, e->reg, e->rm,
			      e->displacement);
	case 0x8d:
		return effect(TACHO_X86_MOVE, e->reg, e->rm, e->displacement);
	case 0x03: /* add */
	case 0x2b: /* sub */
		return plain(TACHO_X86_MOVE, e->reg);
	default:
		return plain(TACHO_X86_OTHER, TACHO_X86_NO_REGISTER);
	}
}

static struct tacho_x86_instruction classify(const struct x86_encoding *e)
{
	const unsigned none = TACHO_X86_NO_REGISTER, operand = e->is_memory ? none : e->rm,
		       in_opcode = (e->opcode & 7U) | (e->rex & REX_B ? 8 : 0),
		       extension = e->reg & 7U;

	if (e->map || e->is_vector)
		return e->map == 1 && e->opcode >> 4 == 8
			       ? effect(TACHO_X86_BRANCH, none, none, e->immediate)
			       : plain(TACHO_X86_OTHER, none);
	switch (e->opcode) {
	case 0x50 ... 0x57:
		return plain(TACHO_X86_PUSH, in_opcode);
	case 0x58 ... 0x5f:
		return plain(TACHO_X86_POP, in_opcode);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return plain(TACHO_X86_PUSH, none);
	case 0x8f:
	case 0x9d:
		return plain(TACHO_X86_POP, none);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return effect(TACHO_X86_BRANCH, none, none, e->immediate);
	case 0xe9:
	case 0xeb:
		return effect(TACHO_X86_JUMP, none, none, e->immediate);
	case 0x85:
		return plain(e->is_memory ? TACHO_X86_TEST : TACHO_X86_OTHER, none);
	case 0xc2:
	case 0xc3:
		return plain(TACHO_X86_RETURN, none);
	case 0xc9:
		return plain(TACHO_X86_LEAVE, none);
	case 0xe8:
		return plain(TACHO_X86_CALL, none);
	case 0xff:
		if (extension == 6 && e->is_memory)
			return effect(TACHO_X86_PUSH, none, e->rm, e->displacement);
		return plain(extension == 2   ? TACHO_X86_CALL
			     : extension == 4 ? TACHO_X86_INDIRECT
			     : extension == 6 ? TACHO_X86_PUSH
					      : TACHO_X86_OTHER,
			     operand);
	default:
		return e->rex & REX_W ? on_words(e) : plain(TACHO_X86_OTHER, none);
	}
}

struct tacho_x86_instruction tacho_x86_decode(struct tacho_cursor code)
{
	const size_t size = code.left = TACHO_MIN(code.left, TACHO_X86_MAX_LENGTH);
	struct x86_encoding encoding = { 0 };

	read_opcode(&code, &encoding);

	const char form = form_of(&encoding);

	if (form == 'm' || form == 'B' || form == 'Z')
		read_operand(&code, &encoding);
	encoding.immediate = read_signed(&code, immediate_size(&encoding, form));
	if (form == 'x' || code.overrun)
		return plain(TACHO_X86_STOP, TACHO_X86_NO_REGISTER);

	struct tacho_x86_instruction instruction = classify(&encoding);

	instruction.length = (uint8_t)(size - code.left);
	return instruction;
}

bool tacho_x86_ends_with_call(const unsigned char *code, size_t size)
{
	for (size_t length = 2; length <= size; length++) {
		const struct tacho_x86_instruction last = tacho_x86_decode(
			(struct tacho_cursor){ .pos = code + size - length, .left = length });

		if (last.kind == TACHO_X86_CALL && last.length == length)
			return true;
	}
	return false;
}
