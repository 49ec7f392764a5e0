/* The unwinder on made-up stacks. tests/e2e/test_unwinding.py has real programs. */
#include <dwarf.h>
#include <linux/perf_event.h>

#include "stack/frame.h"
#include "stack/unwind.h"
#include "support/check.h"

#define CODE 0x400000 /* where the JIT code is */
#define SP 0x7f0000
#define SIGNED(address) (UINT64_C(0x003b000000000000) | (address))

struct frame_chain {
	const char *name, *arch;
	uint64_t fp, stack[6];
	enum tacho_stack_end end;
	uint64_t frames[4]; /* after the first */
};

static enum tacho_stack_end unwind_jit_code(const char *arch, uint64_t fp, struct tacho_bytes stack,
					    struct tacho_addresses *out)
{
	TACHO_SCOPED(tacho_images) images = tacho_images_new(&(struct tacho_images_opts){ 0 });
	TACHO_SCOPED(tacho_unwinder) unwinder = NULL;
	struct tacho_image_spec spec = { TACHO_IMAGE_JIT, .path = "/tmp/perf-1.map" };
	struct tacho_maps maps = { .map = { CODE, CODE + 0x1000, 0,
					    .image = tacho_images_get(images, &spec) } };
	/* On both CPUs, the bits of fp, sp and pc come in that order. */
	struct tacho_registers regs = { PERF_SAMPLE_REGS_ABI_64,
					strcmp(arch, "x86_64") == 0 ? 0x1c0 : 0x1a0000000,
					(const uint64_t[]){ fp, SP, CODE } };
	enum tacho_stack_end end;

	assert_ok(tacho_unwinder_new(arch, &unwinder));
	assert_ok(tacho_unwind(unwinder, &maps,
			       &(struct tacho_sample){ .user_regs = regs, .user_stack = stack },
			       out, &end));
	return end;
}

TEST(frame_pointers_are_followed_only_while_they_make_sense)
{
	static const struct frame_chain cases[] = {
		{ "to the end of the copy",
		  "x86_64",
		  SP,
		  { SP + 32, CODE + 1, 0, 0, SP + 64, CODE + 2 },
		  TACHO_STACK_COPY_ENDED,
		  { CODE + 1, CODE + 2 } },
		{ "signed",
		  "aarch64",
		  SP,
		  { 0, SIGNED(CODE + 4) },
		  TACHO_STACK_NO_RULE,
		  { CODE + 4 } },
		{ "a ring", "x86_64", SP, { SP, CODE + 1 }, TACHO_STACK_NO_RULE, { CODE + 1 } },
		{ "to unmapped code",
		  "x86_64",
		  SP,
		  { SP + 16, 0x1234 },
		  TACHO_STACK_NO_RULE,
		  { 0 } },
		{ "to zeros", "x86_64", SP, { 0 }, TACHO_STACK_NO_RULE, { 0 } },
		{ "not aligned", "x86_64", SP + 1, { 0, CODE << 8 }, TACHO_STACK_NO_RULE, { 0 } },
		{ "into the heap", "x86_64", SP * 2, { 0 }, TACHO_STACK_NO_RULE, { 0 } },
	};

	for (const struct frame_chain *c = cases; c < cases + TACHO_COUNT(cases); c++) {
		TACHO_AUTOFREE struct tacho_addresses found = { 0 };
		uint64_t frames[TACHO_COUNT(c->frames)] = { 0 };
		enum tacho_stack_end end = unwind_jit_code(
			c->arch, c->fp, (struct tacho_bytes){ c->stack, sizeof(c->stack) }, &found);

		require(found.count && found.count <= TACHO_COUNT(frames));
		memcpy(frames, found.items + 1, (found.count - 1) * sizeof(*frames));
		if (end != c->end || memcmp(frames, c->frames, sizeof(frames)) != 0)
			fail_msg("%s: %zu frames, end %d", c->name, found.count, end);
	}
}

TEST(depth_has_no_cap)
{
	static uint64_t stack[4000][2];
	TACHO_AUTOFREE struct tacho_addresses found = { 0 };

	for (size_t i = 0; i < TACHO_COUNT(stack); i++) {
		stack[i][0] = SP + sizeof(*stack) * (i + 1);
		stack[i][1] = CODE + 1;
	}
	unwind_jit_code("x86_64", SP, (struct tacho_bytes){ stack, sizeof(stack) }, &found);
	assert_int_equal(found.count, TACHO_COUNT(stack) + 1);
}

TEST(other_cpus_are_refused)
{
	struct tacho_unwinder *unwinder;

	assert_fails(tacho_unwinder_new("riscv64", &unwinder), TACHO_ERR_UNSUPPORTED, "riscv64");
}

#define OP(name, ...)                                                                              \
	{                                                                                          \
		.atom = DW_OP_##name, __VA_ARGS__                                                  \
	}

TEST(expressions)
{
	static const struct {
		const char *name;
		Dwarf_Op ops[10];
		uint64_t value;
		enum tacho_stack_end end;
	} cases[] = {
		{ "a PLT stub after its push",
		  { OP(breg7, .number = 8), OP(breg16), OP(lit15), OP(and), OP(lit11), OP(ge),
		    OP(lit3), OP(shl), OP(plus) },
		  .value = SP + 16 },
		{ "a saved stack pointer",
		  { OP(breg7, .number = 8), OP(deref), OP(plus_uconst, .number = 8) },
		  .value = 0x1122 + 8 },
		{ "one byte",
		  { OP(breg7, .number = 8), OP(deref_size, .number = 1) },
		  .value = 0x22 },
		{ "rotation",
		  { OP(lit1), OP(lit7), OP(lit3), OP(rot), OP(swap), OP(minus) },
		  .value = 6 },
		{ "signed division",
		  { OP(lit8), OP(neg), OP(lit2), OP(div), OP(abs) },
		  .value = 4 },
		{ "a branch over an operation",
		  { OP(lit5), OP(dup, .offset = 1), OP(bra, .number = 1, .offset = 2),
		    OP(neg, .offset = 5), OP(nop, .offset = 6) },
		  .value = 5 },
		{ "past the copy",
		  { OP(breg7, .number = 9), OP(deref) },
		  .end = TACHO_STACK_COPY_ENDED },
		{ "a register that was not sampled", { OP(breg3) }, .end = TACHO_STACK_BAD_FRAME },
		{ "no such register", { OP(bregx, .number = 99) }, .end = TACHO_STACK_BAD_FRAME },
		{ "too few values", { OP(lit1), OP(plus) }, .end = TACHO_STACK_BAD_FRAME },
		{ "division by zero",
		  { OP(lit1), OP(lit0), OP(mod) },
		  .end = TACHO_STACK_BAD_FRAME },
		{ "an endless loop", { OP(skip, .number = -3) }, .end = TACHO_STACK_BAD_FRAME },
	};
	static const uint64_t stack[] = { 0, 0x1122 };
	const struct tacho_frame_state frame = {
		tacho_arch_find("x86_64"),
		{ stack, sizeof(stack) },
		SP,
		1 << 7 | UINT64_C(1) << TACHO_CFI_PC,
		.values = { [7] = SP, [TACHO_CFI_PC] = CODE + 11 },
	};

	for (size_t i = 0; i < TACHO_COUNT(cases); i++) {
		size_t count = 0;
		uint64_t value;

		while (cases[i].ops[count].atom)
			count++;

		enum tacho_stack_end end =
			tacho_frame_evaluate(&frame, cases[i].ops, count, &value);

		if (end != cases[i].end || (!end && value != cases[i].value))
			fail_msg("%s", cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frame_pointers_are_followed_only_while_they_make_sense),
		cmocka_unit_test(depth_has_no_cap),
		cmocka_unit_test(other_cpus_are_refused),
		cmocka_unit_test(expressions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
