#include "stack/arch.h"

#include <elf.h>

#include "base/cursor.h"

/* A string literal as bytes. */
#define CODE(literal) (literal), sizeof(literal) - 1

static bool code_is(struct tacho_bytes code, size_t at, const char *expected, size_t size)
{
	return at <= code.size && size <= code.size - at &&
	       memcmp((const char *)code.data + at, expected, size) == 0;
}

static const struct tacho_arch_register x86_64_registers[] = {
	{ 0, 0, 13 },		 /* rax */
	{ 1, 3, 12 },		 /* rdx */
	{ 2, 2, 14 },		 /* rcx */
	{ 3, 1, 11 },		 /* rbx */
	{ 4, 4, 9 },		 /* rsi */
	{ 5, 5, 8 },		 /* rdi */
	{ 6, 6, 10 },		 /* rbp */
	{ 7, 7, 15 },		 /* rsp */
	{ 8, 16, 0 },		 /* r8 */
	{ 9, 17, 1 },		 /* r9 */
	{ 10, 18, 2 },		 /* r10 */
	{ 11, 19, 3 },		 /* r11 */
	{ 12, 20, 4 },		 /* r12 */
	{ 13, 21, 5 },		 /* r13 */
	{ 14, 22, 6 },		 /* r14 */
	{ 15, 23, 7 },		 /* r15 */
	{ TACHO_CFI_PC, 8, 16 }, /* rip */
};

/* For lazy binding, a stub pushes its number and jumps to the header, which pushes a word more. */
static int32_t x86_64_stub_pushed(struct tacho_bytes section, size_t at)
{
	const size_t header_size = 16;

	if (at < header_size && code_is(section, 0, CODE("\xff\x35"))) /* push *GOT(%rip) */
		return at == 0 ? 8 : 16;
	if (code_is(section, at, CODE("\xe9")) || code_is(section, at, CODE("\xf2\xe9"))) /* jmp */
		return 8;
	return 0;
}

/* It must begin by setting a frame pointer, which the bytes just before cannot have popped. */
static enum tacho_frame_shape x86_64_frame_shape(struct tacho_bytes function, size_t at)
{
	const size_t prologue_size = 4, longest_epilogue = 32;
	size_t start = code_is(function, 0, CODE("\xf3\x0f\x1e\xfa")) ? 4 : 0; /* endbr64 */

	if (at < start + prologue_size ||
	    !code_is(function, start, CODE("\x55\x48\x89\xe5"))) /* push %rbp; mov %rsp,%rbp */
		return TACHO_SHAPE_UNKNOWN;
	for (size_t i = at - TACHO_MIN(at, longest_epilogue); i < at; i++)
		if (code_is(function, i, CODE("\x5d")) || /* pop %rbp */
		    code_is(function, i, CODE("\xc9")))	  /* leave */
			return TACHO_SHAPE_UNKNOWN;
	return TACHO_SHAPE_FRAME_POINTER;
}

/* Numbers, bits and words all agree. */
#define ONE(n) { n, n, n },
#define FOUR(n) ONE(n) ONE((n) + 1) ONE((n) + 2) ONE((n) + 3)
#define SIXTEEN(n) FOUR(n) FOUR((n) + 4) FOUR((n) + 8) FOUR((n) + 12)
static const struct tacho_arch_register aarch64_registers[] = {
	{ TACHO_CFI_PC, 32, 32 }, SIXTEEN(0) SIXTEEN(16) /* x0 to x30, and sp */
};

/* Only the header, for lazy binding, pushes: its first instruction, or its second after a BTI. */
static int32_t aarch64_stub_pushed(struct tacho_bytes section, size_t at)
{
	const size_t header_size = 32;

	for (size_t push = 0; at < header_size && push < at; push += 4)
		if (code_is(section, push,
			    CODE("\xf0\x7b\xbf\xa9"))) /* stp x16, x30, [sp, #-16]! */
			return 16;
	return 0;
}

/* The vDSO has no unwind table, but its functions make no calls and leave the stack alone. */
static enum tacho_frame_shape aarch64_frame_shape(struct tacho_bytes function, size_t at)
{
	static const struct {
		uint32_t mask, bits;
	} signs_of_frame[] = {
		{ 0xfc000000, 0x94000000 }, /* bl */
		{ 0xfeff0000, 0xd63f0000 }, /* blr, also with authentication */
		{ 0x0a0003e0, 0x080003e0 }, /* a load or store at sp */
		{ 0xbf80001f, 0x9100001f }, /* sp = a register plus or minus a number */
		{ 0xbfe0001f, 0x8b20001f }, /* sp = a register plus or minus another */
	};
	struct tacho_cursor code = { function.data, function.size, BYTE_ORDER == BIG_ENDIAN,
				     false };

	while (code.left >= sizeof(uint32_t)) {
		uint32_t instruction = tacho_cursor_u32(&code);

		for (size_t i = 0; i < TACHO_COUNT(signs_of_frame); i++)
			if ((instruction & signs_of_frame[i].mask) == signs_of_frame[i].bits)
				return TACHO_SHAPE_UNKNOWN;
	}
	return at < function.size ? TACHO_SHAPE_AS_CALLED : TACHO_SHAPE_UNKNOWN;
}

static const struct tacho_arch cpus[] = {
	{
		.names = { "x86_64", "amd64" },
		.machine = EM_X86_64,
		.sp = 7,
		.fp = 6,
		.link = TACHO_CFI_PC,
		.pc = 16,
		.registers = x86_64_registers,
		.register_count = TACHO_COUNT(x86_64_registers),
		.sigreturn = { CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") }, /* mov $15,%rax; syscall */
		.context_offset = 40, /* the start of a ucontext_t */
		.address_bits = { 64 },
		.stub_pushed = x86_64_stub_pushed,
		.frame_shape = x86_64_frame_shape,
	},
	{
		.names = { "aarch64", "arm64" },
		.machine = EM_AARCH64,
		.sp = 31,
		.fp = 29,
		.link = 30,
		.pc = 32,
		.registers = aarch64_registers,
		.register_count = TACHO_COUNT(aarch64_registers),
		.sigreturn = { CODE("\x68\x11\x80\xd2\x01\0\0\xd4") }, /* mov x8, #139; svc #0 */
		.context_offset = 312, /* a siginfo_t, the start of a ucontext_t, a fault address */
		.address_bits = { 52, 48, 47, 42, 39, 36 },
		.stub_pushed = aarch64_stub_pushed,
		.frame_shape = aarch64_frame_shape,
	},
};

const struct tacho_arch *tacho_arch_find(const char *arch)
{
	for (size_t i = 0; i < TACHO_COUNT(cpus); i++)
		for (size_t j = 0; j < TACHO_COUNT(cpus[i].names); j++)
			if (strcmp(arch, cpus[i].names[j]) == 0)
				return &cpus[i];
	return NULL;
}
