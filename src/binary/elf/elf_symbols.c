#include "binary/elf/elf_symbols.h"

#define HIDDEN_VERSION 0x8000

struct elf_symbols_section {
	uint64_t base_addr; /* that the values of its symbols count from */
	uint64_t end_addr;
	bool loaded;
	bool has_labels; /* untyped symbols in it name code or data */
};

bool tacho_elf_symbols_init(struct tacho_elf_symbols *symbols, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	if (!data || !data->d_buf || data->d_type != ELF_T_SYM || !gelf_getshdr(section, &header))
		return false;

	struct tacho_cursor names = tacho_elf_contents(elf, elf_getscn(elf, header.sh_link));
	*symbols = (struct tacho_elf_symbols){
		.data = data,
		.count = data->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT),
		.names = (const char *)names.pos,
		.names_size = names.left,
	};
	if (header.sh_type == SHT_DYNSYM)
		symbols->versions =
			elf_getdata(tacho_elf_section(elf, ".gnu.version", &header), NULL);
	return names.left && names.pos[names.left - 1] == '\0';
}

const char *tacho_elf_symbols_get(const struct tacho_elf_symbols *symbols, size_t index,
				  GElf_Sym *out)
{
	if (index >= symbols->count || !gelf_getsym(symbols->data, (int)index, out) ||
	    !out->st_name || out->st_name >= symbols->names_size)
		return "";
	return symbols->names + out->st_name;
}

bool tacho_elf_symbols_is_old(const struct tacho_elf_symbols *symbols, size_t index)
{
	GElf_Versym version;

	return symbols->versions && gelf_getversym(symbols->versions, (int)index, &version) &&
	       version & HIDDEN_VERSION;
}

/* An array by section index, or NULL without memory. */
static struct elf_symbols_section *read_sections(const struct tacho_elf_file *file,
						 size_t *out_count)
{
	GElf_Shdr header;

	elf_getshdrnum(file->elf, out_count);
	*out_count = TACHO_MIN(*out_count, SHN_LORESERVE);

	struct elf_symbols_section *sections = calloc(*out_count + 1, sizeof(*sections));
	for (size_t i = 1; sections && i < *out_count; i++) {
		if (!gelf_getshdr(elf_getscn(file->elf, i), &header))
			continue;

		const char *name = tacho_elf_section_name(file->elf, &header);
		sections[i] = (struct elf_symbols_section){
			file->header.e_type == ET_REL ? header.sh_addr : 0,
			header.sh_addr + header.sh_size, header.sh_flags & SHF_ALLOC,
			strstr(name, "text") || strstr(name, "data")
		};
	}
	return sections;
}

/* On Arm and RISC-V, $x, $d and their like only say how to read the bytes that follow. */
static bool is_mapping_symbol(const char *name)
{
	return name[0] == '$' && name[1] && strchr("adtx", name[1]);
}

static bool is_wanted(const GElf_Sym *symbol, const char *name,
		      const struct elf_symbols_section *section)
{
	unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);

	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return section->loaded;
	case STT_NOTYPE:
		return section->loaded && section->has_labels && visibility != STV_HIDDEN &&
		       visibility != STV_INTERNAL && !is_mapping_symbol(name);
	default:
		return false;
	}
}

static void add_symbol(struct tacho_symtab *table, const GElf_Sym *symbol, const char *name,
		       bool is_old, const struct elf_symbols_section *section,
		       const struct tacho_segments *segments)
{
	const unsigned type = GELF_ST_TYPE(symbol->st_info);
	uint64_t start, size = symbol->st_size;

	if (!size && section->end_addr > symbol->st_value)
		size = section->end_addr - symbol->st_value;
	/* A marker at the end of one section must not hide what starts the next. */
	if (size && tacho_segments_offset(segments, symbol->st_value, &start))
		tacho_symtab_add(table,
				 (struct tacho_symbol){
					 .start = start,
					 .end = start + size,
					 .linker_name = name,
					 .binding = GELF_ST_BIND(symbol->st_info),
					 .sizeless = !symbol->st_size,
					 .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
					 .is_old_version = is_old,
				 });
}

bool tacho_elf_add_symbols(const struct tacho_elf_file *file, const char *section_name,
			   const struct tacho_segments *segments, struct tacho_symtab *table)
{
	GElf_Shdr header;
	Elf_Scn *found = tacho_elf_section(file->elf, section_name, &header);
	struct tacho_elf_symbols symbols;
	size_t section_count;

	if (!tacho_elf_symbols_init(&symbols, file->elf, found))
		return !found;

	TACHO_AUTOFREE struct elf_symbols_section *sections = read_sections(file, &section_count);
	table->failed |= !sections || !tacho_vec_reserve(&table->symbols, symbols.count);
	for (size_t i = 0; sections && i < symbols.count; i++) {
		GElf_Sym symbol = { 0 };
		const char *name = tacho_elf_symbols_get(&symbols, i, &symbol);

		/* Without reading the name, which would page in all the strings. */
		if (!symbol.st_name || symbol.st_name >= symbols.names_size ||
		    symbol.st_shndx >= section_count ||
		    !is_wanted(&symbol, name, &sections[symbol.st_shndx]))
			continue;
		symbol.st_value += sections[symbol.st_shndx].base_addr;
		/* The low bit of an Arm function's address only says that it is Thumb code. */
		if (file->header.e_machine == EM_ARM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			symbol.st_value &= ~UINT64_C(1);
		add_symbol(table, &symbol, name, tacho_elf_symbols_is_old(&symbols, i),
			   &sections[symbol.st_shndx], segments);
	}
	return true;
}

bool tacho_elf_symbol_address(Elf *elf, const char *name, uint64_t *out_elf_addr)
{
	GElf_Shdr header;
	struct tacho_elf_symbols symbols;

	if (!tacho_elf_symbols_init(&symbols, elf, tacho_elf_section(elf, ".symtab", &header)))
		return false;
	for (size_t i = 0; i < symbols.count; i++) {
		GElf_Sym symbol = { 0 };

		if (strcmp(tacho_elf_symbols_get(&symbols, i, &symbol), name) == 0) {
			*out_elf_addr = symbol.st_value;
			return true;
		}
	}
	return false;
}
