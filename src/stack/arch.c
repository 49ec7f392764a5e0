#include "stack/arch.h"

#include <elf.h>
#include <sys/utsname.h>

/* A string literal as bytes. */
#define CODE(literal) (literal), sizeof(literal) - 1

static bool code_is(struct tacho_bytes code, size_t at, const char *expected, size_t size)
{
	return at <= code.size && size <= code.size - at &&
	       memcmp((const char *)code.data + at, expected, size) == 0;
}

/* Code is little-endian on both CPUs. 0 past the end. */
static int64_t signed_at(struct tacho_bytes code, size_t at, size_t size)
{
	uint64_t value = 0;

	if (at > code.size || size > code.size - at)
		return 0;
	for (size_t i = 0; i < size; i++)
		value = value >> 8 | (uint64_t)((const uint8_t *)code.data)[at + i] << 56;
	return (int64_t)value >> (64 - 8 * size);
}

static uint8_t byte_at(struct tacho_bytes code, size_t at)
{
	return at < code.size ? ((const uint8_t *)code.data)[at] : 0;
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

static struct tacho_branch x86_64_direct(enum tacho_branch_kind kind, struct tacho_bytes code,
					 size_t at, size_t opcode_size, size_t operand_size)
{
	const size_t size = opcode_size + operand_size;

	return (struct tacho_branch){
		kind, size, (int64_t)size + signed_at(code, at + opcode_size, operand_size)
	};
}

/* Prefixes are left out: they change neither where it ends nor where it leads. */
static struct tacho_branch x86_64_branch_at(struct tacho_bytes code, size_t at)
{
	const uint8_t opcode = byte_at(code, at), next = byte_at(code, at + 1);

	if (opcode == 0xe8 || opcode == 0xe9)
		return x86_64_direct(opcode == 0xe8 ? TACHO_BRANCH_CALL : TACHO_BRANCH_JUMP, code,
				     at, 1, 4);
	if (opcode == 0xeb)
		return x86_64_direct(TACHO_BRANCH_JUMP, code, at, 1, 1);
	if (opcode == 0x0f && (next & 0xf0) == 0x80) /* conditional */
		return x86_64_direct(TACHO_BRANCH_JUMP, code, at, 2, 4);

	const unsigned mod = next >> 6, operation = next >> 3 & 7, rm = next & 7;
	if (opcode != 0xff || (operation != 2 && operation != 4))
		return (struct tacho_branch){ 0 };

	const bool has_sib = mod != 3 && rm == 4;
	const unsigned base = has_sib ? byte_at(code, at + 2) & 7 : rm;
	const size_t displacement = mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0;

	return (struct tacho_branch){ operation == 2 ? TACHO_BRANCH_INDIRECT_CALL
						     : TACHO_BRANCH_INDIRECT_JUMP,
				      2 + has_sib + displacement, 0 };
}

static bool x86_64_takes_address(struct tacho_bytes file, size_t at, uint64_t offset,
				 uint64_t elf_addr)
{
	const size_t lea_size = 6;

	/* lea DISTANCE(%rip), or an immediate operand in code that is not position-independent */
	if (byte_at(file, at) == 0x8d && (byte_at(file, at + 1) & 0xc7) == 0x05)
		return at + lea_size + (uint64_t)signed_at(file, at + 2, 4) == offset;
	return elf_addr != offset && byte_at(file, at) == (uint8_t)elf_addr &&
	       (uint64_t)signed_at(file, at, 4) == elf_addr;
}

/* What an instruction here adds to the stack pointer, if that is a constant. */
static int64_t x86_64_adjustment(struct tacho_bytes code, size_t at)
{
	const uint8_t opcode = byte_at(code, at + 1), operation = byte_at(code, at + 2);

	if (byte_at(code, at) != 0x48 || (opcode != 0x81 && opcode != 0x83) ||
	    (operation != 0xc4 && operation != 0xec)) /* add or sub $N,%rsp */
		return 0;

	const int64_t operand = signed_at(code, at + 3, opcode == 0x81 ? 4 : 1);

	return operation == 0xc4 ? operand : -operand;
}

/* As alloca does, and realignment. */
static bool x86_64_moves_stack(struct tacho_bytes code, size_t at)
{
	const uint8_t opcode = byte_at(code, at + 1), operands = byte_at(code, at + 2);

	if ((byte_at(code, at) & 0xfb) != 0x48)
		return false;
	if (opcode == 0x81 || opcode == 0x83)
		return operands == 0xe4; /* and $N,%rsp */
	/* sub or mov REGISTER,%rsp, other than an epilogue's */
	return (opcode == 0x29 || opcode == 0x89) && (operands & 0xc7) == 0xc4 &&
	       !code_is(code, at, CODE("\x48\x89\xec"));
}

static size_t x86_64_frame_size(struct tacho_bytes function, size_t at, size_t pushed,
				bool *out_fixed)
{
	/* Compilers mix other instructions in among the pushes. */
	const size_t longest_prologue = 96;
	const char *start = function.size ? memmem(function.data, TACHO_MIN(at, function.size),
						   CODE("\x48\x89\xe5")) /* mov %rsp,%rbp */
					  : NULL;
	const size_t first = start ? (size_t)(start - (const char *)function.data) : function.size;
	int64_t locals = 0;

	*out_fixed = start != NULL;
	for (size_t i = first; i < function.size; i++) {
		const int64_t taken = -x86_64_adjustment(function, i);

		/* A prologue leaves the stack aligned; padding for a call's arguments does not. */
		if (taken > 0 && !locals && i < TACHO_MIN(at, first + longest_prologue) &&
		    (pushed + (size_t)taken) % 16 == 0)
			locals = taken;
		else if (taken > 0 || x86_64_moves_stack(function, i))
			*out_fixed = false;
	}
	/* After a call, this pops its arguments, unless it is the epilogue. */
	const int64_t popped = x86_64_adjustment(function, at);
	if (popped > (int64_t)sizeof(uint64_t) && popped != locals)
		*out_fixed = false;
	return pushed + (size_t)locals;
}

static const struct tacho_arch_register i386_registers[] = {
	{ 0, 0, 11 },		 /* eax */
	{ 1, 2, 10 },		 /* ecx */
	{ 2, 3, 9 },		 /* edx */
	{ 3, 1, 8 },		 /* ebx */
	{ 4, 7, 7 },		 /* esp */
	{ 5, 6, 6 },		 /* ebp */
	{ 6, 4, 5 },		 /* esi */
	{ 7, 5, 4 },		 /* edi */
	{ TACHO_CFI_PC, 8, 14 }, /* eip */
};

static int32_t i386_stub_pushed(struct tacho_bytes section, size_t at)
{
	if (at < 16 && code_is(section, 0, CODE("\xff\xb3"))) /* push 4(%ebx) */
		return at == 0 ? 4 : 8;
	return x86_64_stub_pushed(section, at) / 2;
}

/* Position-independent code counts from the GOT, so any instruction may. */
static bool i386_takes_address(struct tacho_bytes file, size_t at, uint64_t offset,
			       uint64_t elf_addr)
{
	return elf_addr == offset || (uint32_t)signed_at(file, at, 4) == elf_addr;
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

static struct tacho_branch aarch64_branch_at(struct tacho_bytes code, size_t at)
{
	const uint32_t instruction = (uint32_t)signed_at(code, at, 4);

	if ((instruction & 0x7c000000) == 0x14000000) /* bl or b */
		return (struct tacho_branch){ instruction >> 31 ? TACHO_BRANCH_CALL
								: TACHO_BRANCH_JUMP,
					      4, (int32_t)(instruction << 6) >> 4 };
	if ((instruction & 0xff000010) == 0x54000000 ||
	    (instruction & 0x7e000000) == 0x34000000) /* b.COND, cbz or cbnz */
		return (struct tacho_branch){ TACHO_BRANCH_JUMP, 4,
					      (int32_t)(instruction >> 5 << 13) >> 11 };
	if ((instruction & 0xfedf0000) == 0xd61f0000) /* blr or br, also with authentication */
		return (struct tacho_branch){ instruction >> 21 & 1 ? TACHO_BRANCH_INDIRECT_CALL
								    : TACHO_BRANCH_INDIRECT_JUMP,
					      4, 0 };
	return (struct tacho_branch){ 0 };
}

static bool aarch64_takes_address(struct tacho_bytes file, size_t at, uint64_t offset,
				  uint64_t elf_addr)
{
	const uint32_t instruction = (uint32_t)signed_at(file, at, 4);
	const int64_t distance = (int32_t)(instruction >> 5 << 13) >> 11 | (instruction >> 29 & 3);

	if ((instruction & 0x9f000000) == 0x10000000) /* adr */
		return at + (uint64_t)distance == offset;
	/* The add that follows an adrp, of whichever page. Offsets from sp are for data. */
	return (instruction & 0xffc00000) == 0x91000000 && (instruction >> 5 & 31) != 31 &&
	       (instruction >> 10 & 0xfff) == (elf_addr & 0xfff);
}

static const struct tacho_arch cpus[] = {
	{
		.names = { "x86_64", "amd64" },
		.machine = EM_X86_64,
		.word = 8,
		.sp = 7,
		.fp = 6,
		.preserved = 0xf048, /* rbx, rbp, r12 to r15 */
		.link = TACHO_CFI_PC,
		.pc = 16,
		.registers = x86_64_registers,
		.register_count = TACHO_COUNT(x86_64_registers),
		/* mov $15 to rax or to eax; syscall. The context is in a ucontext_t. */
		.sigreturns = { { { CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") }, 40 },
				{ { CODE("\xb8\x0f\0\0\0\x0f\x05") }, 40 } },
		.address_bits = { 64 },
		.stub_pushed = x86_64_stub_pushed,
		.decode = tacho_decode_x86_64,
		.code_alignment = 1,
		.branch_at = x86_64_branch_at,
		.takes_address = x86_64_takes_address,
		.frame_size = x86_64_frame_size,
	},
	{
		.names = { "aarch64", "arm64" },
		.machine = EM_AARCH64,
		.word = 8,
		.sp = 31,
		.fp = 29,
		.preserved = 0x7ff80000, /* x19 to x30 */
		.link = 30,
		.pc = 32,
		.registers = aarch64_registers,
		.register_count = TACHO_COUNT(aarch64_registers),
		/* mov x8, #139; svc #0. Before the context: a siginfo_t, and part of a ucontext_t.
		 */
		.sigreturns = { { { CODE("\x68\x11\x80\xd2\x01\0\0\xd4") }, 312 } },
		.address_bits = { 52, 48, 47, 42, 39, 36 },
		.stub_pushed = aarch64_stub_pushed,
		.decode = tacho_decode_aarch64,
		.code_alignment = 4,
		.branch_at = aarch64_branch_at,
		.takes_address = aarch64_takes_address,
	},
	{
		.names = { "i686", "i386" },
		.machine = EM_386,
		.word = 4,
		.sp = 4,
		.fp = 5,
		.preserved = 0xe8, /* ebx, ebp, esi, edi */
		.link = TACHO_CFI_PC,
		.pc = 8,
		.registers = i386_registers,
		.register_count = TACHO_COUNT(i386_registers),
		/* mov $173,%eax, or pop %eax and mov $119,%eax; int $0x80 */
		.sigreturns = { { { CODE("\xb8\xad\0\0\0\xcd\x80") }, 160 },
				{ { CODE("\x58\xb8\x77\0\0\0\xcd\x80") }, 4 } },
		.address_bits = { 32 },
		.stub_pushed = i386_stub_pushed,
		.decode = tacho_decode_i386,
		.code_alignment = 1,
		.branch_at = x86_64_branch_at,
		.takes_address = i386_takes_address,
	},
};

const struct tacho_arch *tacho_arch_find(const char *arch)
{
	struct utsname host;

	if (!arch)
		return uname(&host) == 0 ? tacho_arch_find(host.machine) : NULL;
	for (size_t i = 0; i < TACHO_COUNT(cpus); i++)
		for (size_t j = 0; j < TACHO_COUNT(cpus[i].names); j++)
			if (strcmp(arch, cpus[i].names[j]) == 0)
				return &cpus[i];
	return NULL;
}

const struct tacho_arch *tacho_arch_of_machine(uint16_t machine)
{
	for (size_t i = 0; i < TACHO_COUNT(cpus); i++)
		if (cpus[i].machine == machine)
			return &cpus[i];
	return NULL;
}

bool tacho_arch_next_call(const struct tacho_arch *cpu, struct tacho_bytes code, size_t *at,
			  uint64_t *out_target)
{
	const uint8_t *bytes = code.data, x86_call = 0xe8;

	while (*at < code.size) {
		const uint8_t *next = cpu->link == TACHO_CFI_PC
					      ? memchr(bytes + *at, x86_call, code.size - *at)
					      : bytes + *at;

		if (!next)
			break;

		const size_t start = (size_t)(next - bytes);
		const struct tacho_branch branch = cpu->branch_at(code, start);

		*at = start + cpu->code_alignment;
		*out_target = start + (uint64_t)branch.distance;
		if (branch.kind == TACHO_BRANCH_CALL)
			return true;
	}
	return false;
}
