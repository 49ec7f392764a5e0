#include "binary/dwarf/cfi.h"

#include <dwarf.h>

#include "binary/dwarf/dwarf.h"
#include "binary/dwarf/lines.h"

static void *load_eh_frame(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	return files && files->runtime ? dwarf_getcfi_elf(files->runtime) : NULL;
}

static void free_eh_frame(void *cfi)
{
	dwarf_cfi_end(cfi);
}

static Dwarf_Frame *frame_in(Dwarf_CFI *cfi, uint64_t elf_addr)
{
	Dwarf_Frame *frame;

	return cfi && dwarf_cfi_addrframe(cfi, elf_addr, &frame) == 0 ? frame : NULL;
}

static Dwarf_Frame *find_frame(const struct tacho_image *image, uint64_t elf_addr)
{
	static const struct tacho_image_part eh_frame = { TACHO_PART_CFI, load_eh_frame,
							  free_eh_frame };
	Dwarf_Frame *frame = frame_in(tacho_image_part(image, &eh_frame), elf_addr);

	return frame ? frame : frame_in(dwarf_getcfi(tacho_image_frame_dwarf(image)), elf_addr);
}

static bool set_sum(struct tacho_cfi_rule *rule, uint64_t base, uint64_t offset)
{
	rule->base = (uint8_t)base;
	rule->offset = (int32_t)offset;
	return (uint64_t)rule->offset == offset;
}

static bool set_register_sum(struct tacho_cfi_rule *rule, uint64_t base, uint64_t offset)
{
	return base < TACHO_CFI_REGISTERS && set_sum(rule, base, offset);
}

/*
 * libdw gives every rule as an expression, in `scratch` if it made that up from a plain rule.
 * Turn those back into sums.
 */
static bool set_rule(struct tacho_cfi_rule *rule, const Dwarf_Op *ops, size_t count, bool scratch)
{
	if (!count || count > UINT8_MAX)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx)
		return set_register_sum(rule, ops->number, ops->number2);
	if (!scratch) {
		rule->ops = ops;
		rule->op_count = (uint8_t)count;
		return true;
	}
	if (ops->atom == DW_OP_regx) {
		rule->load = false;
		return set_register_sum(rule, ops->number, 0);
	}
	return set_sum(rule, TACHO_CFI_CFA, count > 1 ? ops[1].number : 0);
}

static bool add_cfa(struct tacho_cfi_row *row, Dwarf_Frame *frame)
{
	struct tacho_cfi_rule *rule = &row->rules[row->count++];
	Dwarf_Op *ops;
	size_t count;

	rule->target = TACHO_CFI_CFA;
	return dwarf_frame_cfa(frame, &ops, &count) == 0 && set_rule(rule, ops, count, false);
}

static bool add_register(struct tacho_cfi_row *row, Dwarf_Frame *frame, int number, uint8_t target)
{
	Dwarf_Op scratch[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, scratch, &ops, &count) != 0)
		return false;
	if (!count && target != TACHO_CFI_PC)
		return true;
	if (!count && ops) { /* "undefined", where NULL is "the same value" */
		row->outermost = true;
		return true;
	}

	struct tacho_cfi_rule *rule = &row->rules[row->count++];

	rule->target = target;
	if (!count)
		return set_register_sum(rule, (uint64_t)number, 0);
	rule->load = ops[count - 1].atom != DW_OP_stack_value;
	return set_rule(rule, ops, rule->load ? count : count - 1, ops == scratch);
}

static bool read_row(Dwarf_Frame *frame, uint64_t elf_addr, struct tacho_cfi_row *out)
{
	Dwarf_Addr start = elf_addr;
	const int return_address = dwarf_frame_info(frame, &start, NULL, &out->signal);

	out->age = (uint32_t)TACHO_MIN(elf_addr - start, UINT32_MAX);
	if (!add_cfa(out, frame) || !add_register(out, frame, return_address, TACHO_CFI_PC))
		return false;
	for (int number = 0; number < TACHO_CFI_REGISTERS; number++)
		if (!add_register(out, frame, number, (uint8_t)number))
			return false;
	return true;
}

bool tacho_cfi_row_at(Dwarf_CFI *cfi, uint64_t elf_addr, struct tacho_cfi_row *out)
{
	TACHO_AUTOFREE Dwarf_Frame *frame = frame_in(cfi, elf_addr);

	memset(out, 0, sizeof(*out));
	return frame && read_row(frame, elf_addr, out);
}

bool tacho_image_cfi_row(const struct tacho_image *image, uint64_t offset,
			 struct tacho_cfi_row *out)
{
	uint64_t elf_addr, start, end;

	if (!tacho_image_elf_addr(image, offset, &elf_addr))
		return false;
	memset(out, 0, sizeof(*out));
	tacho_image_lock(image);

	TACHO_AUTOFREE Dwarf_Frame *frame = find_frame(image, elf_addr);
	bool found = frame && read_row(frame, elf_addr, out);

	tacho_image_unlock(image);
	if (!frame && tacho_image_function_bounds(image, offset, &start, &end))
		tacho_image_warn_damaged(image, TACHO_UNWIND_TABLES);
	return found;
}
