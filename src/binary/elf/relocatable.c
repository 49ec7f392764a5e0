#include "binary/elf/relocatable.h"

#include "binary/elf/elf_symbols.h"

#define CODE_FLAGS (SHF_ALLOC | SHF_EXECINSTR)

/* True unless the module's version string shows a kernel that cannot unload it. */
static bool keeps_exit_code(Elf *elf)
{
	GElf_Shdr header;
	struct tacho_cursor info =
		tacho_elf_contents(elf, tacho_elf_section(elf, ".modinfo", &header));

	while (!info.overrun) {
		const char *field = tacho_cursor_string(&info);

		if (tacho_starts_with(field, "vermagic="))
			return strstr(field, " mod_unload");
	}
	return true;
}

/* The kernel puts these sections first, in their order. Code for start-up it puts elsewhere. */
static bool is_lasting_code(Elf *elf, const GElf_Shdr *header)
{
	const char *name = tacho_elf_section_name(elf, header);

	return (header->sh_flags & CODE_FLAGS) == CODE_FLAGS && !tacho_starts_with(name, ".init") &&
	       (!tacho_starts_with(name, ".exit") || keeps_exit_code(elf));
}

static uint64_t place_sections(Elf *elf, bool lasting_code, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    is_lasting_code(elf, &header) != lasting_code)
			continue;
		header.sh_addr = TACHO_ALIGN(address, TACHO_MAX(header.sh_addralign, 1));
		address = header.sh_addr + header.sh_size;
		gelf_update_shdr(section, &header);
	}
	return address;
}

void tacho_relocatable_place(Elf *elf)
{
	place_sections(elf, false, place_sections(elf, true, 0));
}

/* These get their sizes when the module is loaded, so there is no telling where the next starts. */
static bool is_filled_by_kernel(const char *name)
{
	return strcmp(name, ".plt") == 0 || strcmp(name, ".stubs") == 0 ||
	       strcmp(name, ".text.ftrace_trampoline") == 0;
}

uint64_t tacho_relocatable_code_size(Elf *elf)
{
	uint64_t size = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_lasting_code(elf, &header))
			continue;
		if (is_filled_by_kernel(tacho_elf_section_name(elf, &header)))
			break;
		size = header.sh_addr + header.sh_size;
	}
	return size;
}

/* The bytes that a relocation fills with an address: 0 if it can be ignored, -1 if it is unknown.
 */
static int width_of(uint16_t machine, uint32_t type)
{
	static const struct {
		uint16_t machine, type;
		int width;
	} types[] = {
		{ EM_X86_64, R_X86_64_64, 8 },
		{ EM_X86_64, R_X86_64_32, 4 },
		{ EM_X86_64, R_X86_64_32S, 4 },
		{ EM_X86_64, R_X86_64_DTPOFF32, 0 },
		{ EM_X86_64, R_X86_64_DTPOFF64, 0 },
		{ EM_AARCH64, R_AARCH64_ABS64, 8 },
		{ EM_AARCH64, R_AARCH64_ABS32, 4 },
		{ EM_386, R_386_32, 4 },
		{ EM_ARM, R_ARM_ABS32, 4 },
		{ EM_PPC64, R_PPC64_ADDR64, 8 },
		{ EM_PPC64, R_PPC64_ADDR32, 4 },
		{ EM_S390, R_390_64, 8 },
		{ EM_S390, R_390_32, 4 },
	};

	for (size_t i = 0; i < TACHO_COUNT(types); i++)
		if (types[i].machine == machine && types[i].type == type)
			return types[i].width;
	return type ? -1 : 0;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static uint64_t address_of(Elf *elf, const GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (symbol->st_shndx >= SHN_LORESERVE ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
	    !(header.sh_flags & SHF_ALLOC))
		return symbol->st_value;
	return TACHO_RELOCATED_BASE + header.sh_addr + symbol->st_value;
}

/* A relocation without an addend of its own adds to what is there. */
static void store(unsigned char *place, int width, bool big_endian, bool adds, uint64_t value)
{
	for (int i = 0; i < width; i++) {
		unsigned char *byte = &place[big_endian ? width - 1 - i : i];

		value += adds ? *byte : 0;
		*byte = (unsigned char)value;
		value >>= 8;
	}
}

bool tacho_relocatable_apply(Elf *elf, Elf_Scn *relocations, unsigned char *bytes, size_t size)
{
	Elf_Data *data = elf_getdata(relocations, NULL);
	struct tacho_elf_symbols symbols;
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!data || !gelf_getehdr(elf, &file) || !gelf_getshdr(relocations, &header) ||
	    !tacho_elf_symbols_init(&symbols, elf, elf_getscn(elf, header.sh_link)))
		return false;
	for (int i = 0; read_relocation(data, i, &relocation); i++) {
		const int width = width_of(file.e_machine, GELF_R_TYPE(relocation.r_info));
		GElf_Sym symbol;

		if (width < 0 || relocation.r_offset > size ||
		    size - relocation.r_offset < (size_t)width ||
		    !gelf_getsym(symbols.data, (int)GELF_R_SYM(relocation.r_info), &symbol))
			return false;
		store(bytes + relocation.r_offset, width, file.e_ident[EI_DATA] == ELFDATA2MSB,
		      data->d_type == ELF_T_REL,
		      address_of(elf, &symbol) + (uint64_t)relocation.r_addend);
	}
	return true;
}
