#include "runtime/x86.h"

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

static struct tacho_x86_instruction with_constant(const struct tacho_x86_encoding *e)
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

static struct tacho_x86_instruction on_words(const struct tacho_x86_encoding *e)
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

static struct tacho_x86_instruction classify(const struct tacho_x86_encoding *e)
{
	const unsigned none = TACHO_X86_NO_REGISTER, operand = e->is_memory ? none : e->rm,
		       in_opcode = tacho_x86_opcode_register(e), extension = e->reg & 7U;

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
	case 0xcd: /* int */
		return plain(TACHO_X86_STOP, none);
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
		return e->rex & TACHO_X86_REX_W ? on_words(e) : plain(TACHO_X86_OTHER, none);
	}
}

struct tacho_x86_instruction tacho_x86_decode(struct tacho_cursor code)
{
	struct tacho_x86_encoding encoding;

	if (!tacho_x86_read(code, false, &encoding))
		return plain(TACHO_X86_STOP, TACHO_X86_NO_REGISTER);

	struct tacho_x86_instruction instruction = classify(&encoding);

	instruction.length = encoding.length;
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
