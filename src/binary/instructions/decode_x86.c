/* Until the last step, registers here go by the numbers that instructions give them. */
#include "binary/instructions/instruction.h"
#include "binary/instructions/x86_encoding.h"

#define SP TACHO_X86_RSP
#define BIT(number) (UINT32_C(1) << (number))

struct x86_decoding {
	struct tacho_x86_encoding e;
	struct tacho_bytes code;
	size_t at;
	int32_t word;
	struct tacho_insn *out;
};

static void add(const struct x86_decoding *d, unsigned kind, unsigned reg, unsigned base,
		int32_t value)
{
	tacho_insn_add(d->out,
		       (struct tacho_operation){ kind, (uint8_t)reg, (uint8_t)base, value });
}

static uint8_t byte_at(const struct x86_decoding *d, size_t at)
{
	return at < d->code.size ? ((const uint8_t *)d->code.data)[at] : 0;
}

static uint32_t rm_bit(const struct tacho_x86_encoding *e)
{
	return e->is_memory ? 0 : BIT(e->rm);
}

/* Without a REX prefix, 4 to 7 are the second bytes of the first four registers. */
static uint32_t as_bytes(const struct tacho_x86_encoding *e, uint32_t bits)
{
	return e->rex ? bits : (bits | bits >> 4) & 0xf;
}

static void push(const struct x86_decoding *d, unsigned reg)
{
	add(d, TACHO_OPERATION_STORE, reg, SP, -d->word);
	add(d, TACHO_OPERATION_SET, SP, SP, -d->word);
}

static void pop(const struct x86_decoding *d, unsigned reg)
{
	if (reg != TACHO_NO_REGISTER)
		add(d, TACHO_OPERATION_LOAD, reg, SP, 0);
	if (reg != SP)
		add(d, TACHO_OPERATION_SET, SP, SP, d->word);
}

static void aim_directly(const struct x86_decoding *d, enum tacho_insn_flow flow)
{
	d->out->flow = flow;
	d->out->distance = (int64_t)d->e.length + d->e.immediate;
}

/* Position-independent code adds a table's entry to its address. */
static bool was_sum(const struct x86_decoding *d, unsigned reg)
{
	const size_t add_size = 3, farthest = 16;

	for (size_t back = add_size; d->word == 8 && back <= TACHO_MIN(d->at, farthest); back++) {
		const uint8_t rex = byte_at(d, d->at - back), modrm = byte_at(d, d->at - back + 2);

		if ((rex & 0xfa) == 0x48 && byte_at(d, d->at - back + 1) == 0x01 && modrm >= 0xc0 &&
		    ((modrm & 7U) | (rex & 1U) << 3) == reg)
			return true;
	}
	return false;
}

static void aim_indirectly(const struct x86_decoding *d, enum tacho_insn_flow flow)
{
	const struct tacho_x86_encoding *e = &d->e;

	d->out->flow = flow;
	d->out->aim = TACHO_AIM_POINTER;
	if (!e->is_memory) {
		d->out->through = e->rm;
		if (flow == TACHO_INSN_JUMP && was_sum(d, e->rm))
			d->out->aim = TACHO_AIM_TABLE;
	} else if (e->lacks_base) {
		d->out->aim = e->has_index ? TACHO_AIM_TABLE : TACHO_AIM_SLOT;
		d->out->distance = d->word == 8 ? (int64_t)e->length + e->displacement : 0;
	} else if (d->word == 4 && e->rm == TACHO_X86_RBX && flow == TACHO_INSN_JUMP) {
		d->out->aim = TACHO_AIM_SLOT; /* ebx points to the GOT */
	}
}

/* The loop that touches each page of a large frame runs until sp has reached a register. */
static bool ends_probing(const struct x86_decoding *d)
{
	const size_t next = d->at + d->e.length;

	return !d->e.is_memory && (d->e.rm == SP || d->e.reg == SP) && byte_at(d, next) == 0x75 &&
	       byte_at(d, next + 1) >= 0x80; /* jne, backwards */
}

/* False if it is none of the moves and sums that addresses go through. */
static bool decode_on_words(const struct x86_decoding *d)
{
	const struct tacho_x86_encoding *e = &d->e;
	const unsigned extension = e->reg & 7U;

	if (e->is_memory && e->rm == TACHO_X86_NO_REGISTER)
		return false;
	switch (e->opcode) {
	case 0x89:
		if (e->is_memory)
			add(d, TACHO_OPERATION_STORE, e->reg, e->rm, e->displacement);
		else
			add(d, TACHO_OPERATION_SET, e->rm, e->reg, 0);
		return true;
	case 0x8b:
	case 0x8d:
		add(d,
		    e->is_memory && e->opcode == 0x8b ? TACHO_OPERATION_LOAD : TACHO_OPERATION_SET,
		    e->reg, e->rm, e->displacement);
		return true;
	case 0x81:
	case 0x83:
		if (e->is_memory || (extension != 0 && extension != 5))
			return false;
		add(d, TACHO_OPERATION_SET, e->rm, e->rm,
		    extension ? (int32_t)(0 - (uint32_t)e->immediate) : e->immediate);
		return true;
	case 0x01:
	case 0x29:
	case 0x03:
	case 0x2b:
		if (e->is_memory)
			return false;
		add(d, TACHO_OPERATION_ADD, e->opcode & 2 ? e->reg : e->rm,
		    e->opcode & 2 ? e->rm : e->reg, e->opcode & 0x20 ? -1 : 1);
		return true;
	case 0x39:
	case 0x3b:
		if (ends_probing(d))
			add(d, TACHO_OPERATION_SET, SP, e->rm == SP ? e->reg : e->rm, 0);
		return true;
	default:
		return false;
	}
}

static uint32_t one_byte_clobbers(const struct tacho_x86_encoding *e)
{
	const uint32_t ax = BIT(TACHO_X86_RAX), dx = BIT(TACHO_X86_RDX);
	const unsigned extension = e->reg & 7U;
	uint32_t bits = rm_bit(e);

	switch (e->opcode) {
	case 0x00 ... 0x37: /* arithmetic, up to cmp */
		bits = e->opcode & 4 ? ax : e->opcode & 2 ? BIT(e->reg) : bits;
		break;
	case 0x40 ... 0x4f: /* inc and dec, in 32-bit code */
	case 0xb8 ... 0xbf:
		return BIT(tacho_x86_opcode_register(e));
	case 0xb0 ... 0xb7:
		return as_bytes(e, BIT(tacho_x86_opcode_register(e)));
	case 0x90 ... 0x97: /* xchg */
		return BIT(tacho_x86_opcode_register(e)) | ax;
	case 0x63:
	case 0x69:
	case 0x6b:
	case 0x8a:
	case 0x8b:
	case 0x8d:
		bits = BIT(e->reg);
		break;
	case 0x80 ... 0x83:
		bits = extension == 7 ? 0 : bits;
		break;
	case 0x86:
	case 0x87:
		bits |= BIT(e->reg);
		break;
	case 0xf6:
	case 0xf7:
		bits = extension < 2 ? 0 : extension < 4 ? bits : ax | dx;
		break;
	case 0x88:
	case 0x89:
	case 0xc0:
	case 0xc1:
	case 0xc6:
	case 0xc7:
	case 0xd0 ... 0xd3:
	case 0xfe:
	case 0xff:
		break;
	case 0x98:
	case 0x99:
	case 0xa0:
	case 0xa1:
		return ax | dx;
	case 0xa4 ... 0xa7:
	case 0xaa ... 0xaf: /* on strings */
		return ax | BIT(TACHO_X86_RCX) | BIT(TACHO_X86_RSI) | BIT(TACHO_X86_RDI);
	default:
		return 0;
	}
	return e->opcode & 1 ? bits : as_bytes(e, bits);
}

static uint32_t after_0f_clobbers(const struct tacho_x86_encoding *e)
{
	switch (e->opcode) {
	case 0x01: /* such as rdtscp */
	case 0x31: /* rdtsc */
		return BIT(TACHO_X86_RAX) | BIT(TACHO_X86_RCX) | BIT(TACHO_X86_RDX);
	case 0xa2: /* cpuid */
		return 0xf;
	case 0x40 ... 0x4f: /* cmov, or on mask registers */
		return e->is_vector ? 0 : BIT(e->reg);
	case 0x90 ... 0x9f: /* set, or kmov */
		return e->is_vector ? (e->opcode == 0x93) * BIT(e->reg) : as_bytes(e, rm_bit(e));
	case 0x2c:
	case 0x2d:
	case 0x50:
	case 0xaf:
	case 0xb6 ... 0xb8:
	case 0xbc ... 0xbf:
	case 0xc5:
	case 0xd7:
		return BIT(e->reg);
	case 0xb1: /* cmpxchg */
	case 0xc1: /* xadd */
		return rm_bit(e) | BIT(e->reg) | BIT(TACHO_X86_RAX);
	case 0x7e: /* movd, which shares its opcode with a move between vectors */
		return rm_bit(e) & ~BIT(SP);
	case 0xa4:
	case 0xa5:
	case 0xab ... 0xad:
	case 0xb3:
	case 0xba:
	case 0xbb:
		return rm_bit(e);
	case 0xc8 ... 0xcf: /* bswap */
		return BIT(tacho_x86_opcode_register(e));
	default:
		return 0;
	}
}

static void decode_extended(const struct x86_decoding *d)
{
	const struct tacho_x86_encoding *e = &d->e;
	const bool is_plain = e->map == 1 && !e->is_vector;

	if (is_plain && e->opcode >> 4 == 8) {
		aim_directly(d, TACHO_INSN_BRANCH);
	} else if (is_plain && (e->opcode == 0x05 || e->opcode == 0x34)) {
		d->out->flow = TACHO_INSN_SYSCALL;
		d->out->clobbers = BIT(TACHO_X86_RAX) | BIT(TACHO_X86_RCX) | BIT(TACHO_X86_R11);
	} else if (is_plain && e->opcode == 0x1f) {
		d->out->flow = TACHO_INSN_PADDING;
	} else if (e->map == 1) {
		d->out->clobbers = after_0f_clobbers(e);
	} else if (e->opcode >= 0xf0) { /* on general registers, such as mulx and rorx */
		const bool writes_third = e->is_vector && (e->opcode == 0xf3 || e->opcode == 0xf6);

		d->out->clobbers =
			(writes_third ? BIT(e->third) : 0) | (e->opcode == 0xf3 ? 0 : BIT(e->reg));
	} else if (e->map == 3 && e->opcode >= 0x14 && e->opcode <= 0x17) { /* pextr */
		d->out->clobbers = rm_bit(e);
	}
}

static bool decode_group_ff(const struct x86_decoding *d)
{
	switch (d->e.reg & 7) {
	case 2:
		aim_indirectly(d, TACHO_INSN_CALL);
		return true;
	case 4:
		aim_indirectly(d, TACHO_INSN_JUMP);
		return true;
	case 6:
		push(d, d->e.is_memory ? TACHO_NO_REGISTER : d->e.rm);
		return true;
	default:
		d->out->flow = (d->e.reg & 7) < 2 ? TACHO_INSN_NEXT : TACHO_INSN_STOP;
		return false;
	}
}

/* False if it has no effect on control or on the stack pointer. */
static bool decode_control(const struct x86_decoding *d)
{
	const struct tacho_x86_encoding *e = &d->e;

	switch (e->opcode) {
	case 0x50 ... 0x57:
		push(d, tacho_x86_opcode_register(e));
		return true;
	case 0x58 ... 0x5f:
		pop(d, tacho_x86_opcode_register(e));
		return true;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(d, TACHO_NO_REGISTER);
		return true;
	case 0x8f:
	case 0x9d:
		pop(d, e->opcode == 0x8f && !e->is_memory ? e->rm : TACHO_NO_REGISTER);
		return true;
	case 0xc9: /* leave */
		add(d, TACHO_OPERATION_SET, SP, TACHO_X86_RBP, 0);
		pop(d, TACHO_X86_RBP);
		return true;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		aim_directly(d, TACHO_INSN_BRANCH);
		return true;
	case 0xe8:
		if (e->immediate)
			aim_directly(d, TACHO_INSN_CALL);
		else /* to learn its own address */
			push(d, TACHO_NO_REGISTER);
		return true;
	case 0xe9:
	case 0xeb:
		aim_directly(d, TACHO_INSN_JUMP);
		return true;
	case 0xc2:
	case 0xc3:
		d->out->flow = TACHO_INSN_RETURN;
		d->out->distance = (uint16_t)e->immediate;
		return true;
	case 0xcd:
		d->out->flow = (uint8_t)e->immediate == 0x80 ? TACHO_INSN_SYSCALL : TACHO_INSN_STOP;
		d->out->clobbers = BIT(TACHO_X86_RAX);
		return true;
	case 0x90:
		d->out->flow = e->rex ? TACHO_INSN_NEXT : TACHO_INSN_PADDING;
		return !e->rex;
	case 0xff:
		return decode_group_ff(d);
	default:
		return false;
	}
}

/* A frame's size may pass through a register. */
static bool decode_constant(const struct x86_decoding *d)
{
	const struct tacho_x86_encoding *e = &d->e;
	const bool in_opcode = e->opcode >> 3 == 0xb8 >> 3 && !(e->rex & TACHO_X86_REX_W);

	if (e->is_short || e->immediate < 0 ||
	    !(in_opcode || (e->opcode == 0xc7 && !e->is_memory && !(e->reg & 7))))
		return false;
	add(d, TACHO_OPERATION_SET, in_opcode ? tacho_x86_opcode_register(e) : e->rm,
	    TACHO_NO_REGISTER, e->immediate);
	return true;
}

static void decode(struct tacho_bytes code, size_t at, int32_t word, struct tacho_insn *out)
{
	struct x86_decoding d = { .code = code, .at = at, .word = word, .out = out };

	*out = (struct tacho_insn){ .length = 1, .through = TACHO_NO_REGISTER };
	if (at >= code.size ||
	    !tacho_x86_read((struct tacho_cursor){ (const uint8_t *)code.data + at, code.size - at,
						   BYTE_ORDER == BIG_ENDIAN, false },
			    word == 4, &d.e)) {
		out->length = TACHO_MAX(d.e.length, 1);
		return;
	}

	const bool on_words = word == 4 ? !d.e.is_short : d.e.rex & TACHO_X86_REX_W;

	out->length = d.e.length;
	out->flow = TACHO_INSN_NEXT;
	if (d.e.map || d.e.is_vector)
		decode_extended(&d);
	else if (!decode_control(&d) && !decode_constant(&d) && !(on_words && decode_on_words(&d)))
		out->clobbers = one_byte_clobbers(&d.e);
}

void tacho_decode_i386(struct tacho_bytes code, size_t at, struct tacho_insn *out)
{
	decode(code, at, 4, out);
	out->clobbers &= 0xff;
}

static uint8_t dwarf_number(uint8_t reg)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return reg < TACHO_COUNT(numbers) ? numbers[reg] : reg;
}

void tacho_decode_x86_64(struct tacho_bytes code, size_t at, struct tacho_insn *out)
{
	decode(code, at, 8, out);

	uint32_t left = out->clobbers;

	for (out->clobbers = 0; left; left &= left - 1)
		out->clobbers |= BIT(dwarf_number((uint8_t)__builtin_ctz(left)));
	out->through = dwarf_number(out->through);
	for (size_t i = 0; i < out->count; i++) {
		out->operations[i].reg = dwarf_number(out->operations[i].reg);
		out->operations[i].base = dwarf_number(out->operations[i].base);
	}
}
