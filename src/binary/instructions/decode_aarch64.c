#include <endian.h>

#include "binary/instructions/instruction.h"

#define SIZE 4
#define SP 31 /* in some places this number means zero instead */
#define NOP 0xd503201f

static uint32_t word_at(struct tacho_bytes code, size_t at)
{
	uint32_t word = 0;

	if (at < code.size && code.size - at >= SIZE)
		memcpy(&word, (const char *)code.data + at, SIZE);
	return le32toh(word);
}

static unsigned field(uint32_t word, unsigned low, unsigned bits)
{
	return word >> low & ((1U << bits) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	return (int32_t)(word << (32 - low - bits)) >> (32 - bits);
}

static void add(struct tacho_insn *out, unsigned kind, unsigned reg, unsigned base, int32_t value)
{
	tacho_insn_add(out, (struct tacho_operation){ kind, (uint8_t)reg, (uint8_t)base, value });
}

static void clobber(struct tacho_insn *out, unsigned reg)
{
	out->clobbers |= reg == SP ? 0 : UINT32_C(1) << reg;
}

/* A switch adds a table's entry to an address in its function. */
static bool was_sum(struct tacho_bytes code, size_t at, unsigned reg)
{
	for (size_t back = SIZE; back <= TACHO_MIN(at, (size_t)4 * SIZE); back += SIZE)
		if ((word_at(code, at - back) & 0xff00001f) == (0x8b000000 | reg))
			return true;
	return false;
}

static void decode_register_branch(struct tacho_bytes code, size_t at, uint32_t word,
				   struct tacho_insn *out)
{
	const unsigned operation = field(word, 21, 3), reg = field(word, 5, 5);

	/* retaa and retab name no register. */
	out->through = (uint8_t)(reg == SP ? 30 : reg);
	out->aim = TACHO_AIM_POINTER;
	if (operation == 1)
		out->flow = TACHO_INSN_CALL;
	else if (operation == 2 || (operation == 0 && reg == 30))
		out->flow = TACHO_INSN_RETURN;
	else
		out->flow = operation == 0 ? TACHO_INSN_JUMP : TACHO_INSN_STOP;
	if (out->flow != TACHO_INSN_JUMP)
		return;
	if (was_sum(code, at, reg))
		out->aim = TACHO_AIM_TABLE;
	else if (reg == 17 && (word_at(code, at - SIZE) & 0xffc003ff) == 0x91000210)
		out->aim = TACHO_AIM_SLOT; /* after add x16, x16, #N, as in the PLT */
}

static void decode_control(struct tacho_bytes code, size_t at, uint32_t word,
			   struct tacho_insn *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* bl or b */
		out->flow = word >> 31 ? TACHO_INSN_CALL : TACHO_INSN_JUMP;
		out->distance = (int64_t)signed_field(word, 0, 26) * SIZE;
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
		const bool tests_bit = (word & 0x7e000000) == 0x36000000;

		out->flow = TACHO_INSN_BRANCH;
		out->distance = (int64_t)signed_field(word, 5, tests_bit ? 14 : 19) * SIZE;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		decode_register_branch(code, at, word, out);
	} else if ((word & 0xff000000) == 0xd4000000) {
		out->flow =
			(word & 0xffe0001f) == 0xd4000001 ? TACHO_INSN_SYSCALL : TACHO_INSN_STOP;
		clobber(out, 0);
	} else if (word == NOP) {
		out->flow = TACHO_INSN_PADDING;
	} else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
		clobber(out, field(word, 0, 5));
	}
}

static void transfer(struct tacho_insn *out, uint32_t word, bool loads, bool is_address,
		     unsigned reg, int32_t offset)
{
	const unsigned base = field(word, 5, 5);

	if (field(word, 26, 1)) /* a vector register */
		return;
	if (!loads)
		add(out, TACHO_OPERATION_STORE, is_address && reg != SP ? reg : TACHO_NO_REGISTER,
		    base, offset);
	else if (is_address && reg != SP)
		add(out, TACHO_OPERATION_LOAD, reg, base, offset);
	else
		clobber(out, reg);
}

/* Its mode is 1 to move the base after the access, and 3 to move it before. */
static void decode_pair(uint32_t word, struct tacho_insn *out)
{
	const unsigned kind = field(word, 30, 2), mode = field(word, 23, 2);
	const unsigned base = field(word, 5, 5);
	const unsigned regs[] = { field(word, 0, 5), field(word, 10, 5) };
	const int32_t size = field(word, 26, 1) ? 4 << kind : kind == 2 ? 8 : 4;
	const int32_t offset = signed_field(word, 15, 7) * size;

	/* One that overwrites the base must come last. */
	for (unsigned i = 0, which = regs[0] == base; i < 2; i++, which ^= 1)
		transfer(out, word, field(word, 22, 1), kind == 2, regs[which],
			 (mode == 1 ? 0 : offset) + (int32_t)which * size);
	if (mode & 1)
		add(out, TACHO_OPERATION_SET, base, base, offset);
}

static void decode_single(uint32_t word, struct tacho_insn *out)
{
	const unsigned scale = field(word, 30, 2), operation = field(word, 22, 2);
	const unsigned mode = field(word, 10, 2), reg = field(word, 0, 5), base = field(word, 5, 5);
	const int32_t offset = signed_field(word, 12, 9);

	if (scale == 3 && operation == 2) /* prfm */
		return;
	if (field(word, 24, 1)) {
		transfer(out, word, operation, scale == 3, reg,
			 (int32_t)(field(word, 10, 12) << scale));
	} else if (!field(word, 21, 1)) {
		transfer(out, word, operation, scale == 3, reg, mode == 1 ? 0 : offset);
		if (mode & 1)
			add(out, TACHO_OPERATION_SET, base, base, offset);
	} else if (!field(word, 26, 1) && (operation || mode != 2)) { /* indexed, or atomic */
		clobber(out, reg);
	}
}

/* Assembly saves its vector registers with these. */
static void decode_structures(uint32_t word, struct tacho_insn *out)
{
	static const uint8_t counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	const unsigned base = field(word, 5, 5);

	if (!field(word, 24, 1) && field(word, 16, 5) == SP)
		add(out, TACHO_OPERATION_SET, base, base,
		    counts[field(word, 12, 4)] * (field(word, 30, 1) ? 16 : 8));
	else
		out->clobbers |= UINT32_C(1) << base;
}

static void decode_memory(uint32_t word, struct tacho_insn *out)
{
	if ((word & 0x38000000) == 0x28000000)
		decode_pair(word, out);
	else if ((word & 0x38000000) == 0x38000000)
		decode_single(word, out);
	else if ((word & 0xbe800000) == 0x0c800000)
		decode_structures(word, out);
	else if (!field(word, 26, 1) && (field(word, 22, 1) || field(word, 28, 1)))
		clobber(out, field(word, 0, 5));
}

static void decode_arithmetic(uint32_t word, uint32_t next, struct tacho_insn *out)
{
	const unsigned reg = field(word, 0, 5), first = field(word, 5, 5);
	const unsigned second = field(word, 16, 5);
	const int32_t sign = field(word, 30, 1) ? -1 : 1;

	if ((word & 0xbf800000) == 0x91000000) { /* add or sub a number */
		add(out, TACHO_OPERATION_SET, reg, first,
		    sign * (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1)));
	} else if ((word & 0xbfe0fc00) == 0x8b206000 && second != SP && second != reg) {
		add(out, TACHO_OPERATION_SET, reg, first, 0);
		add(out, TACHO_OPERATION_ADD, reg, second, sign);
	} else if ((word & 0xffe0ffff) == 0xeb2063ff && (next & 0xff80001f) == 0x54800001) {
		/* cmp sp and b.ne backwards end the loop that touches each page of a frame. */
		add(out, TACHO_OPERATION_SET, SP, second, 0);
	} else if ((word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
		   ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3)) {
		out->clobbers |= UINT32_C(1) << reg;		     /* these can write sp */
	} else if (reg == SP || (word & 0x1fe00000) == 0x1a400000) { /* only the flags */
		return;
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && second != SP) { /* mov */
		add(out, TACHO_OPERATION_SET, reg, second, 0);
	} else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
		add(out, TACHO_OPERATION_SET, reg, TACHO_NO_REGISTER, (int32_t)field(word, 5, 16));
	} else if ((word & 0x7ff80000) == 0x72a00000) { /* movk, for the upper half of a size */
		add(out, TACHO_OPERATION_SET, reg, reg, (int32_t)(field(word, 5, 16) << 16));
	} else {
		clobber(out, reg);
	}
}

void tacho_decode_aarch64(struct tacho_bytes code, size_t at, struct tacho_insn *out)
{
	const uint32_t word = word_at(code, at);

	*out = (struct tacho_insn){ SIZE, TACHO_INSN_NEXT, .through = TACHO_NO_REGISTER };
	if (!field(word, 25, 4))
		out->flow = word >> 31 ? TACHO_INSN_NEXT : TACHO_INSN_STOP; /* matrices, or udf */
	else if (field(word, 26, 3) == 5)
		decode_control(code, at, word, out);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_memory(word, out);
	else if (field(word, 26, 3) == 4 || field(word, 25, 3) == 5)
		decode_arithmetic(word, word_at(code, at + SIZE), out);
	else if ((word & 0xffa0f800) ==
		 0x04205000) /* addvl or addpl: a size that the CPU decides */
		out->clobbers = UINT32_C(1) << field(word, 0, 5);
	else if ((word & 0x7f26fc00) == 0x1e260000 && !field(word, 16, 1)) /* fmov, from a vector */
		clobber(out, field(word, 0, 5));
}
