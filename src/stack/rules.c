#include "stack/rules.h"

#include <dwarf.h>
#include <elf.h>

#include "binary/code.h"
#include "binary/dwarf/lines.h"
#include "binary/elf/gopclntab.h"

/* How much code without rules, from a program's entry point on, counts as its start. */
#define START_CODE_BYTES 128

static void add_rule(struct tacho_cfi_row *row, uint8_t target, uint8_t base, int32_t offset,
		     bool load)
{
	row->rules[row->count++] = (struct tacho_cfi_rule){ target, base, load, .offset = offset };
}

/* For code that has touched nothing but the stack pointer since it was called. */
static void use_call_state(const struct tacho_arch *cpu, int32_t pushed, struct tacho_cfi_row *row)
{
	if (cpu->link == TACHO_CFI_PC) {
		add_rule(row, TACHO_CFI_CFA, cpu->sp, pushed + 8, false);
		add_rule(row, TACHO_CFI_PC, TACHO_CFI_CFA, -8, true);
	} else {
		add_rule(row, TACHO_CFI_CFA, cpu->sp, pushed, false);
		add_rule(row, TACHO_CFI_PC, cpu->link, 0, false);
	}
}

static void use_frame_pointer(const struct tacho_arch *cpu, struct tacho_rules *out)
{
	out->by_frame_pointer = true;
	add_rule(&out->row, TACHO_CFI_CFA, cpu->fp, 16, false);
	add_rule(&out->row, TACHO_CFI_PC, TACHO_CFI_CFA, -8, true);
	add_rule(&out->row, cpu->fp, TACHO_CFI_CFA, -16, true);
}

static void use_signal_context(const struct tacho_arch *cpu, struct tacho_cfi_row *row)
{
	row->signal = true;
	add_rule(row, TACHO_CFI_CFA, cpu->sp, cpu->context_offset, false);
	for (size_t i = 0; i < cpu->register_count; i++)
		add_rule(row, cpu->registers[i].number, TACHO_CFI_CFA,
			 cpu->registers[i].context_word * 8, true);
}

/* musl and Arm's vDSO have no rules for it. As a return address it is looked up one byte early. */
static bool is_sigreturn(const struct tacho_arch *cpu, const struct tacho_image *image,
			 uint64_t offset)
{
	size_t size = cpu->sigreturn.size;
	struct tacho_bytes near = tacho_image_code(image, offset + 1 - size, offset + 1 + size);

	return near.size && memmem(near.data, near.size, cpu->sigreturn.data, size);
}

/* glibc for x86-64 has no rules from that system call to the return, as they differ by thread. */
static bool follows_clone(const struct tacho_arch *cpu, const struct tacho_image *image,
			  uint64_t offset)
{
	/* syscall; test %rax,%rax; jl ERROR; je CHILD; ret */
	static const char before[] = "\x0f\x05\x48\x85\xc0\x7c", after[] = "\x74\x01\xc3";
	const size_t size = sizeof(before) + sizeof(after) - 1;

	for (size_t at = 0; cpu->machine == EM_X86_64 && at < size; at++) {
		struct tacho_bytes code = tacho_image_code(image, offset - at, offset - at + size);

		if (code.size == size && memcmp(code.data, before, sizeof(before) - 1) == 0 &&
		    memcmp((const char *)code.data + sizeof(before), after, sizeof(after) - 1) == 0)
			return true;
	}
	return false;
}

/* The parent is as it was called. The child, whose result is 0, has no caller. */
static void use_clone_state(const struct tacho_arch *cpu, struct tacho_cfi_row *row)
{
	static const Dwarf_Op return_address[] = {
		{ DW_OP_breg0, .offset = 0 }, { DW_OP_bra, .number = 4, .offset = 2 },
		{ DW_OP_lit0, .offset = 5 },  { DW_OP_skip, .number = 3, .offset = 6 },
		{ DW_OP_breg7, .offset = 9 }, { DW_OP_deref, .offset = 11 },
	};

	add_rule(row, TACHO_CFI_CFA, cpu->sp, 8, false);
	add_rule(row, TACHO_CFI_PC, 0, 0, false);
	row->rules[1].ops = return_address;
	row->rules[1].op_count = TACHO_COUNT(return_address);
}

/* Go's own table is exact and outlasts stripping, but its runtime also switches stacks. */
static bool find_in_go(const struct tacho_arch *cpu, const struct tacho_image *image,
		       uint64_t offset, struct tacho_rules *out)
{
	static const struct {
		const char *function;
		enum tacho_stack_end end;
	} last_frames[] = {
		{ "runtime.goexit", TACHO_STACK_WHOLE },
		{ "runtime.mstart", TACHO_STACK_WHOLE },
		{ "runtime.rt0_go", TACHO_STACK_WHOLE },
		{ "runtime.mcall", TACHO_STACK_WHOLE },
		{ "runtime.asmcgocall", TACHO_STACK_NO_RULE },
		{ "runtime.cgocallback", TACHO_STACK_NO_RULE },
		{ "runtime.morestack", TACHO_STACK_NO_RULE },
		{ "runtime.systemstack", TACHO_STACK_NO_RULE },
		{ "runtime.nanotime1", TACHO_STACK_NO_RULE },
		{ "runtime.walltime", TACHO_STACK_NO_RULE },
		{ "time.now", TACHO_STACK_NO_RULE },
		{ "gogo", TACHO_STACK_NO_RULE },
	};
	const char *function;
	uint32_t size;

	if (!tacho_go_frame(image, offset, &function, &size) || size > INT32_MAX / 2)
		return false;
	for (size_t i = 0; i < TACHO_COUNT(last_frames); i++)
		if (strcmp(function, last_frames[i].function) == 0)
			out->end = last_frames[i].end;
	if (cpu->link == TACHO_CFI_PC || !size) {
		use_call_state(cpu, (int32_t)size, &out->row);
	} else {
		add_rule(&out->row, TACHO_CFI_CFA, cpu->sp, (int32_t)size, false);
		add_rule(&out->row, TACHO_CFI_PC, cpu->sp, 0, true);
	}
	return true;
}

/* The dynamic linker's start has no rule to say that it has no caller. */
static bool is_start_code(const struct tacho_image *image, uint64_t offset)
{
	uint64_t entry, start, end;

	if (!tacho_image_entry_point(image, &entry) || offset - entry >= START_CODE_BYTES ||
	    tacho_image_function_bounds(image, entry, &start, &end))
		return false;

	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	return !symbol || strstr(symbol->linker_name, "_start");
}

static enum tacho_frame_shape shape_at(const struct tacho_arch *cpu,
				       const struct tacho_image *image, uint64_t offset)
{
	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	/*
	 * V8 compiles its built-in functions ahead of time, by the conventions of its JIT. In the
	 * stripped library that distributions ship, they are the code that has no table.
	 */
	if (symbol ? tacho_starts_with(symbol->linker_name, "Builtins_")
		   : tacho_starts_with(image->name, "libnode.so"))
		return TACHO_SHAPE_FRAME_POINTER;
	if (!symbol)
		return TACHO_SHAPE_UNKNOWN;
	return cpu->frame_shape(tacho_image_code(image, symbol->start, symbol->end),
				offset - symbol->start);
}

static void find_without_table(const struct tacho_arch *cpu, const struct tacho_image *image,
			       uint64_t offset, struct tacho_rules *out)
{
	enum tacho_frame_shape shape = shape_at(cpu, image, offset);
	uint64_t start, end;

	if (tacho_image_stubs(image, offset, &start, &end))
		use_call_state(
			cpu, cpu->stub_pushed(tacho_image_code(image, start, end), offset - start),
			&out->row);
	else if (follows_clone(cpu, image, offset))
		use_clone_state(cpu, &out->row);
	else if (is_start_code(image, offset))
		out->end = TACHO_STACK_WHOLE;
	else if (shape == TACHO_SHAPE_AS_CALLED || tacho_image_starts_hook(image, offset))
		use_call_state(cpu, 0, &out->row);
	else if (shape == TACHO_SHAPE_FRAME_POINTER)
		use_frame_pointer(cpu, out);
	else
		out->end = TACHO_STACK_NO_RULE;
}

/*
 * A link register is saved below the frame's address. The rules of glibc's lazy binder for AArch64
 * have it above, as they leave out the pair of words that the PLT pushed.
 */
static void count_pushed_pair(const struct tacho_arch *cpu, struct tacho_cfi_row *row)
{
	const int32_t pair = 16;
	struct tacho_cfi_rule *cfa = &row->rules[0], *pc = &row->rules[1];

	if (cpu->link == TACHO_CFI_PC || cfa->base != cpu->sp || pc->base != TACHO_CFI_CFA ||
	    pc->offset != pair / 2)
		return;
	for (struct tacho_cfi_rule *rule = pc; rule < row->rules + row->count; rule++)
		if (rule->base == TACHO_CFI_CFA && rule->load)
			rule->offset = (int32_t)((int64_t)rule->offset - pair);
	cfa->offset = (int32_t)((int64_t)cfa->offset + pair);
}

static void find_in_file(const struct tacho_arch *cpu, const struct tacho_image *image,
			 uint64_t offset, struct tacho_rules *out)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	if (!files || files->machine != cpu->machine) {
		out->end = TACHO_STACK_NO_IMAGE;
		return;
	}
	if (is_sigreturn(cpu, image, offset)) {
		use_signal_context(cpu, &out->row);
	} else if (find_in_go(cpu, image, offset, out)) {
		return;
	} else if (tacho_image_cfi_row(image, offset, &out->row)) {
		count_pushed_pair(cpu, &out->row);
		out->end = out->row.outermost ? TACHO_STACK_WHOLE : TACHO_STACK_GOES_ON;
	} else if (files->runtime) {
		memset(&out->row, 0, sizeof(out->row));
		find_without_table(cpu, image, offset, out);
	} else {
		out->end = TACHO_STACK_NO_IMAGE;
	}
}

void tacho_rules_find(const struct tacho_arch *cpu, const struct tacho_image *image,
		      uint64_t offset, struct tacho_rules *out)
{
	memset(out, 0, sizeof(*out));
	if (image->spec.kind == TACHO_IMAGE_JIT)
		use_frame_pointer(cpu, out);
	else if (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO)
		find_in_file(cpu, image, offset, out);
	else
		out->end = TACHO_STACK_NO_RULE;
}

/* A prologue that sets a frame pointer has pushed only that before it does. */
static bool has_frame_without_pointer(const struct tacho_arch *cpu, const struct tacho_cfi_row *row)
{
	const struct tacho_cfi_rule *cfa = &row->rules[0];
	int32_t allowed = sizeof(uint64_t);

	for (size_t i = 1; i < row->count; i++)
		allowed += row->rules[i].target == cpu->fp ? sizeof(uint64_t) : 0;
	return !cfa->op_count && cfa->base == cpu->sp && cfa->offset > allowed;
}

bool tacho_rules_lack_frame_pointer(const struct tacho_image *image, uint64_t start, uint64_t end)
{
	const unsigned probes = 4;
	struct tacho_cfi_row row;
	const char *go_function;
	uint32_t go_size;

	/* The rules of AArch64, and of Go, go by the stack pointer even where there is one. */
	if (image->spec.kind != TACHO_IMAGE_ELF || tacho_image_machine(image, start) != EM_X86_64 ||
	    tacho_go_frame(image, start, &go_function, &go_size))
		return false;
	for (unsigned i = 1; i < probes; i++)
		if (tacho_image_cfi_row(image, start + (end - start) / probes * i, &row) &&
		    has_frame_without_pointer(tacho_arch_find("x86_64"), &row))
			return true;
	return false;
}
