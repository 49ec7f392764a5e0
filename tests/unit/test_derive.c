/* Rules derived from a few instructions. tests/e2e/stacks compares real programs with their tables.
 */
#include "stack/code/derive.h"
#include "support/check.h"

#define X86(literal)                                                                               \
	"x86_64",                                                                                  \
	{                                                                                          \
		(literal), sizeof(literal) - 1                                                     \
	}
#define I386(literal)                                                                              \
	"i686",                                                                                    \
	{                                                                                          \
		(literal), sizeof(literal) - 1                                                     \
	}
#define ARM(...)                                                                                   \
	"aarch64",                                                                                 \
	{                                                                                          \
		(const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ })       \
	}
#define NONE 0, -1
#define RET 0xd65f03c0

TEST(the_frame_is_what_a_return_takes_off_the_stack)
{
	const struct {
		const char *name, *arch;
		struct tacho_bytes code;
		uint8_t base; /* of the caller's stack pointer */
		int32_t offset;
	} cases[] = {
		{ "add $24,%rsp; pop %rbx; ret", X86("\x48\x83\xc4\x18\x5b\xc3"), 7, 40 },
		{ "push %rbp; mov %rsp,%rbp; and $-32,%rsp; leave; ret",
		  X86("\x55\x48\x89\xe5\x48\x83\xe4\xe0\xc9\xc3"), 7, 8 },
		{ "sub %rax,%rsp; leave; ret", X86("\x48\x29\xc4\xc9\xc3"), 6, 16 },
		{ "sub %rax,%rsp; ret", X86("\x48\x29\xc4\xc3"), NONE },
		{ "1: sub $4096,%rsp; cmp %r11,%rsp; jne 1b; add $8192,%rsp; ret",
		  X86("\x48\x81\xec\0\x10\0\0\x4c\x39\xdc\x75\xf4\x48\x81\xc4\0\x20\0\0\xc3"), 11,
		  8200 },
		{ "mov $8192,%eax; add %rax,%rsp; ret", X86("\xb8\0\x20\0\0\x48\x01\xc4\xc3"), 7,
		  8200 },
		{ "mov %al,%ah; mov %eax,%ebp; leave; ret", X86("\x88\xc4\x89\xc5\xc9\xc3"), NONE },
		{ "mov %al,%ah; ret", X86("\x88\xc4\xc3"), 7, 8 },
		{ "vaddps %zmm4,%zmm4,%zmm4; ret", X86("\x62\xf1\x5c\x48\x58\xe4\xc3"), 7, 8 },
		{ "pop %rbx; jmp *%rax", X86("\x5b\xff\xe0"), 7, 16 },
		{ "jmp *%rax", X86("\xff\xe0"), NONE },
		{ "call *%rax; then the next function", X86("\xff\xd0\x53\x5b\xc3"), NONE },
		{ "push %rax; ret", X86("\x50\xc3"), NONE },
		{ "an endless loop", X86("\xeb\xfe"), NONE },
		{ "inc %eax; pop %ebx; ret $4", I386("\x40\x5b\xc2\x04\0"), 4, 8 },
		{ "ldp x29, x30, [sp], #32; ret", ARM(0xa8c27bfd, RET), 31, 32 },
		{ "mov sp, x29; ldp x29, x30, [sp], #32; autiasp; ret",
		  ARM(0x910003bf, 0xa8c27bfd, 0xd50323bf, RET), 29, 32 },
		{ "mov x12, #16; movk x12, #1, lsl #16; add sp, sp, x12; retaa",
		  ARM(0xd280020c, 0xf2a0002c, 0x8b2c63ff, 0xd65f0bff), 31, 0x10010 },
		{ "ld1 {v8.2d-v11.2d}, [sp], #64; ret", ARM(0x4cdf2fe8, RET), 31, 64 },
		{ "addvl sp, sp, #1; ret", ARM(0x043f503f, RET), NONE },
		{ "blr x1; then the next function", ARM(0xd63f0020, RET), NONE },
	};
	TACHO_LOCAL(tacho_table) callees = TACHO_CALLEES;

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		const struct tacho_machine_code code = { tacho_arch_find(cases[i].arch),
							 .bytes = cases[i].code };
		struct tacho_cfi_row row;
		const enum tacho_derivation found = tacho_derive(
			&(struct tacho_derive_opts){ &code, .callees = &callees }, &row);

		if (cases[i].offset < 0
			    ? found != TACHO_DERIVED_NOTHING
			    : found != TACHO_DERIVED_ROW || row.rules[0].base != cases[i].base ||
				      row.rules[0].offset != cases[i].offset)
			fail_msg("%s: %d, register %u + %d", cases[i].name, found,
				 row.rules[0].base, row.rules[0].offset);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_is_what_a_return_takes_off_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
