#include <elf.h>
#include <link.h>

#include "binary/disassembler/backend.h"
#include "support/check.h"

#define CODE(literal)                                                                              \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}

static const struct example {
	uint16_t machine;
	struct tacho_bytes code; /* at 0x1000 */
	const char *text;
	enum tacho_flow flow;
	uint64_t target, data;
} examples[] = {
	{ EM_X86_64, CODE("\x48\x89\xe5"), .text = "mov %rsp, %rbp" },
	{ EM_X86_64, CODE("\x62\xf3\x7d\x20\x3f\x07\x00"),
	  .text = "vpcmpb $0x0, (%rdi), %ymm16, %k0" },
	{ EM_X86_64, CODE("\x62\xe1\xfe\x48\x6f\x06"), .text = "vmovdqu64 (%rsi), %zmm16" },
	{ EM_X86_64, CODE("\x75\xfc"), "jne 0xffe", TACHO_FLOW_JUMP, .target = 0xffe },
	{ EM_X86_64, CODE("\xe8\x0b\0\0\0"), "call 0x1010", TACHO_FLOW_CALL, .target = 0x1010 },
	{ EM_X86_64, CODE("\xff\xe0"), "jmp *%rax", .flow = TACHO_FLOW_JUMP },
	{ EM_X86_64, CODE("\xff\x15\x0a\0\0\0"), "call *0xa(%rip)", TACHO_FLOW_CALL,
	  .data = 0x1010 },
	{ EM_X86_64, CODE("\x48\x83\xe4\xf0"), .text = "and $-0x10, %rsp" },
	{ EM_X86_64, CODE("\x0f\xb6\x07"), .text = "movzxb (%rdi), %eax" },
	{ EM_X86_64, CODE("\x0f\x1f\x44\0\0"), .text = "nop (%rax,%rax,1)" },
	{ EM_X86_64, CODE("\xe8"), .text = ".byte 0xe8" },
	{ EM_386, CODE("\x40"), .text = "inc %eax" },
	{ EM_AARCH64, CODE("\xfd\x7b\xbf\xa9"), .text = "stp x29, x30, [sp, #-0x10]!" },
	{ EM_AARCH64, CODE("\x04\0\0\x94"), "bl #0x1010", TACHO_FLOW_CALL, .target = 0x1010 },
	{ EM_AARCH64, CODE("\x46\0\0\x37"), "tbnz w6, #0, #0x1008", TACHO_FLOW_JUMP,
	  .target = 0x1008 },
	{ EM_AARCH64, CODE("\0\x02\x1f\xd6"), "br x16", .flow = TACHO_FLOW_JUMP },
	{ EM_AARCH64, CODE("\x40\0\0\x58"), "ldr x0, #0x1008", .data = 0x1008 },
	{ EM_AARCH64, CODE("\xff\xff\xff\xff"), .text = ".inst 0xffffffff" },
};

TEST(instructions_are_decoded)
{
	for (const struct example *e = examples; e < examples + TACHO_COUNT(examples); e++) {
		TACHO_SCOPED(tacho_disassembler) disassembler = NULL;
		struct tacho_instruction found;

		assert_ok(tacho_disassembler_new(e->machine, false, &disassembler));
		tacho_disassemble(disassembler, e->code, 0x1000, &found);
		if (strcmp(found.text, e->text) != 0 || found.size != e->code.size ||
		    found.flow != e->flow || found.target != e->target || found.data != e->data)
			fail_msg("%s, not %s", found.text, e->text);
	}
}

static int find_libc_code(struct dl_phdr_info *info, size_t size, void *out)
{
	(void)size;
	for (int i = 0; strstr(info->dlpi_name, "/libc.so") && i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X)
			*(struct tacho_bytes *)out = (struct tacho_bytes){
				(const void *)(info->dlpi_addr +
					       info->dlpi_phdr[i].p_vaddr), /* NOLINT */
				info->dlpi_phdr[i].p_filesz
			};
	return 0;
}

static void compare_backends(struct tacho_bytes code, size_t *out_known, size_t *out_all)
{
	TACHO_SCOPED(tacho_disassembler) zydis = NULL;
	TACHO_SCOPED(tacho_disassembler) capstone = NULL;
	struct tacho_instruction right, found;

	assert_ok(tacho_zydis_new(EM_X86_64, false, &zydis));
	assert_ok(tacho_capstone_new(EM_X86_64, false, &capstone));
	for (size_t at = 0; at < code.size; at += right.size) {
		const struct tacho_bytes rest = { (const char *)code.data + at, code.size - at };

		tacho_disassemble(zydis, rest, 0x100000 + at, &right);
		tacho_disassemble(capstone, rest, 0x100000 + at, &found);
		*out_known += !found.is_unknown;
		*out_all += 1;
		if (right.is_unknown ||
		    right.text[0] == 'x') /* xbegin and xabort jump, or do not */
			continue;
		if (found.size != right.size ||
		    (!found.is_unknown &&
		     (found.flow != right.flow || found.target != right.target ||
		      found.data != right.data || found.is_return != right.is_return ||
		      found.is_conditional != right.is_conditional ||
		      !strstr(found.text, "notrack") != !strstr(right.text, "notrack"))))
			fail_msg("at %zx: %s, not %s", at, found.text, right.text);
	}
}

/* The C library has AVX-512, which Capstone does not know all of. */
TEST(capstone_keeps_in_step_with_zydis)
{
	struct tacho_bytes code = CODE("\x62\xf3\x7d\x20\x3f\x07\x00\x3e\xff\xe0\xe2\xfe\xf3\xc3");
	size_t known = 0, all = 0;

	compare_backends(code, &known, &all);
	dl_iterate_phdr(find_libc_code, &code);
#ifdef __x86_64__
	compare_backends(code, &known, &all);
	assert_true(all > 100000 && known > all / 100 * 99);
#endif
}

TEST(other_cpus_are_refused)
{
	struct tacho_disassembler *disassembler;

	assert_fails(tacho_disassembler_new(EM_RISCV, false, &disassembler), TACHO_ERR_UNSUPPORTED,
		     "only x86 and AArch64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_are_decoded),
		cmocka_unit_test(capstone_keeps_in_step_with_zydis),
		cmocka_unit_test(other_cpus_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
