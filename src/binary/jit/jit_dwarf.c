#include "binary/jit/jit_dwarf.h"

#include <dwarf.h>

#include "base/intern.h"
#include "format/encode.h"

#define VERSION 4
#define UNIT_ABBREVIATION 1

void tacho_jit_dwarf_fini(struct tacho_jit_dwarf *dwarf)
{
	tacho_text_fini(&dwarf->line);
	tacho_text_fini(&dwarf->info);
	tacho_text_fini(&dwarf->abbrev);
}

#define ADD_BYTES(out, ...)                                                                        \
	tacho_text_append(out, (const uint8_t[]){ __VA_ARGS__ },                                   \
			  sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* As a signed LEB128. One that is not negative is also a valid unsigned one. */
static void add_leb(struct tacho_text *out, int64_t value)
{
	for (; value < -64 || value >= 64; value >>= 7)
		tacho_text_char(out, (char)(value | 0x80));
	tacho_text_char(out, (char)(value & 0x7f));
}

static void add_step(struct tacho_text *out, uint8_t opcode, int64_t operand)
{
	tacho_text_char(out, (char)opcode);
	add_leb(out, operand);
}

static size_t begin_length(struct tacho_text *out)
{
	tacho_encode_u32(out, 0);
	return out->length;
}

static void end_length(struct tacho_text *out, size_t start)
{
	const uint32_t length = (uint32_t)(out->length - start);

	if (!out->failed)
		memcpy(out->bytes + start - sizeof(length), &length, sizeof(length));
}

static void add_program(struct tacho_text *out, struct tacho_jit_lines *lines,
			struct tacho_strings *files)
{
	uint64_t offset = 0;
	uint32_t line = 1;

	while (tacho_jit_lines_next(lines)) {
		const char *name = *lines->file ? lines->file : "??"; /* "" would end the list */
		const uint32_t file = tacho_strings_add(files, name, strlen(name));

		out->failed |= file == TACHO_NO_ID;
		add_step(out, DW_LNS_set_file, (int64_t)file + 1);
		add_step(out, DW_LNS_advance_line, (int64_t)lines->line - line);
		if (lines->offset > offset)
			add_step(out, DW_LNS_advance_pc, (int64_t)(lines->offset - offset));
		ADD_BYTES(out, DW_LNS_copy);
		offset = TACHO_MAX(offset, lines->offset);
		line = lines->line;
	}
	if (!lines->is_damaged)
		add_step(out, DW_LNS_advance_pc, (int64_t)(lines->code_size - offset));
	ADD_BYTES(out, 0, 1, DW_LNE_end_sequence);
}

static void add_line_header(struct tacho_text *out, const struct tacho_strings *files)
{
	const size_t start = begin_length(out);

	/* The size of an instruction, its operations, is_stmt, line_base and line_range. */
	ADD_BYTES(out, 1, 1, 1, 0, 1);
	/* opcode_base, and the number of operands of each standard opcode. */
	ADD_BYTES(out, DW_LNS_set_isa + 1, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1);
	ADD_BYTES(out, 0); /* no directories */
	tacho_vec_each(file, &files->list) {
		tacho_text_add(out, file->text);
		ADD_BYTES(out, 0, 0, 0, 0); /* its end; no directory, time or size */
	}
	ADD_BYTES(out, 0);
	end_length(out, start);
}

struct tacho_error *tacho_jit_dwarf_init(struct tacho_jit_dwarf *dwarf,
					 struct tacho_jit_lines lines, uint64_t elf_addr,
					 bool is_64_bit)
{
	TACHO_LOCAL(tacho_strings) files = { 0 };
	TACHO_LOCAL(tacho_text) program = { 0 };
	const uint8_t address_size = is_64_bit ? 8 : 4;

	ADD_BYTES(&program, 0, 1 + address_size, DW_LNE_set_address);
	tacho_encode_address(&program, is_64_bit, elf_addr);
	add_program(&program, &lines, &files);
	if (program.failed || !files.list.count)
		return tacho_text_check(&program);

	size_t start = begin_length(&dwarf->line);
	tacho_encode_u16(&dwarf->line, VERSION);
	add_line_header(&dwarf->line, &files);
	tacho_text_append(&dwarf->line, program.bytes, program.length);
	end_length(&dwarf->line, start);

	ADD_BYTES(&dwarf->abbrev, UNIT_ABBREVIATION, DW_TAG_compile_unit, DW_CHILDREN_no,
		  DW_AT_name, DW_FORM_string, DW_AT_stmt_list, DW_FORM_sec_offset, DW_AT_low_pc,
		  DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4, 0, 0, 0);

	start = begin_length(&dwarf->info);
	tacho_encode_u16(&dwarf->info, VERSION);
	tacho_encode_u32(&dwarf->info, 0); /* of the abbreviations */
	ADD_BYTES(&dwarf->info, address_size, UNIT_ABBREVIATION);
	tacho_text_add(&dwarf->info, files.list.items->text);
	ADD_BYTES(&dwarf->info, 0);
	tacho_encode_u32(&dwarf->info, 0); /* of the lines */
	tacho_encode_address(&dwarf->info, is_64_bit, elf_addr);
	tacho_encode_u32(&dwarf->info, (uint32_t)lines.code_size);
	end_length(&dwarf->info, start);
	return dwarf->line.failed || dwarf->abbrev.failed || dwarf->info.failed
		       ? tacho_error_no_memory()
		       : NULL;
}
