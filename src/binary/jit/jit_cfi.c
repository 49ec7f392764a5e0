#include "binary/jit/jit_cfi.h"

#include "binary/dwarf/dwarf.h"
#include "binary/jit/jit.h"

#define SECTION_NAMES "\0.eh_frame\0.shstrtab"
/* Any address will do that leaves room before it for the code. */
#define TABLE_ADDR UINT64_C(0x40000000)

/* libdw reads tables only from ELF files. */
struct table_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[24];
	unsigned char table[];
};

static struct table_file *wrap(const struct tacho_jit_code *code)
{
	struct table_file *file = calloc(1, sizeof(*file) + code->eh_frame.size);

	if (!file)
		return NULL;
	file->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = code->machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct table_file, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = TACHO_COUNT(file->sections),
		.e_shstrndx = 2,
	};
	file->sections[1] = (Elf64_Shdr){ .sh_name = 1,
					  .sh_type = SHT_PROGBITS,
					  .sh_flags = SHF_ALLOC,
					  .sh_addr = TABLE_ADDR,
					  .sh_offset = sizeof(*file),
					  .sh_size = code->eh_frame.size };
	file->sections[2] = (Elf64_Shdr){ .sh_name = sizeof("\0.eh_frame"),
					  .sh_type = SHT_STRTAB,
					  .sh_offset = offsetof(struct table_file, names),
					  .sh_size = sizeof(SECTION_NAMES) };
	memcpy(file->names, SECTION_NAMES, sizeof(SECTION_NAMES));
	memcpy(file->table, code->eh_frame.data, code->eh_frame.size);
	return file;
}

bool tacho_jitdump_cfi_row(const struct tacho_image *image, uint64_t offset,
			   struct tacho_cfi_row *out)
{
	struct tacho_jit_code code;
	uint64_t start;

	if (!tacho_jitdump_code(image, offset, &code) || !code.eh_frame.size)
		return false;

	TACHO_AUTOFREE struct table_file *file = wrap(&code);
	elf_version(EV_CURRENT);

	Elf *elf = file ? elf_memory((char *)file, sizeof(*file) + code.eh_frame.size) : NULL;
	Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	/* Writers disagree on how far before its table the code is said to be. */
	bool found = cfi && tacho_eh_frame_first_addr(elf, &start) &&
		     tacho_cfi_row_at(cfi, start + offset - code.offset, out);

	for (size_t i = 0; found && i < out->count; i++)
		found = !out->rules[i].op_count;
	dwarf_cfi_end(cfi);
	elf_end(elf);
	if (!found)
		memset(out, 0, sizeof(*out));
	return found;
}
