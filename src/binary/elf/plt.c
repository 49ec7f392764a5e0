/*
 * A stub jumps through a slot of the GOT, and the slot's relocation names the target. Where we can
 * decode stubs we follow that chain, which holds for every linker. Elsewhere we rely on the stubs
 * being in the order of their relocations.
 */
#include "binary/elf/plt.h"

#include "base/table.h"

/* If a stub starts at the cursor, which is at `elf_addr`, find its slot. */
typedef bool stub_decoder(struct tacho_cursor code, uint64_t elf_addr, uint64_t *out_slot_addr);

struct plt_shape {
	uint16_t machine;
	uint8_t stub_size; /* the largest */
	uint8_t alignment; /* with a decoder */
	stub_decoder *decode;
	uint8_t header_size; /* without one */
};

struct stub {
	uint64_t slot_addr;
	uint64_t elf_addr, end_addr;
};

/* It chooses a function's variant at run time. */
struct resolver {
	uint64_t elf_addr;
	const char *function;
};

struct plt_reader {
	Elf *elf;
	const struct plt_shape *shape;
	const struct tacho_segments *segments;
	const struct tacho_symtab *symbols;
	struct tacho_symtab *out;
	struct tacho_table stubs, resolvers;
	bool listed_resolvers;
};

static bool skip_bytes(struct tacho_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && memcmp(code->pos, bytes, size) == 0 &&
	       tacho_cursor_take(code, 1, size);
}

static bool decode_x86_64(struct tacho_cursor code, uint64_t elf_addr, uint64_t *out_slot_addr)
{
	const unsigned char *start = code.pos;

	skip_bytes(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (skip_bytes(&code, "\x41\xbb"))     /* mov $INDEX, %r11d */
		tacho_cursor_u32(&code);
	skip_bytes(&code, "\xf2");	    /* bnd */
	if (!skip_bytes(&code, "\xff\x25")) /* jmp *DISTANCE(%rip) */
		return false;

	int32_t distance = (int32_t)tacho_cursor_u32(&code);
	*out_slot_addr = elf_addr + (uint64_t)(code.pos - start) + (uint64_t)distance;
	return !code.overrun;
}

static bool decode_aarch64(struct tacho_cursor code, uint64_t elf_addr, uint64_t *out_slot_addr)
{
	if (skip_bytes(&code, "\x5f\x24\x03\xd5")) /* bti c */
		elf_addr += 4;

	uint32_t adrp = tacho_cursor_u32(&code), ldr = tacho_cursor_u32(&code);
	uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;

	*out_slot_addr =
		(elf_addr & ~UINT64_C(0xfff)) + (uint64_t)distance + (ldr >> 10 & 0xfff) * 8;
	/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
	return (adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211;
}

static const struct plt_shape shapes[] = {
	{ EM_X86_64, 16, .alignment = 8, .decode = decode_x86_64 },
	{ EM_AARCH64, 24, .alignment = 4, .decode = decode_aarch64 },
	{ EM_386, 16, .header_size = 16 },
	{ EM_ARM, 12, .header_size = 20 },
	{ EM_RISCV, 16, .header_size = 32 },
	{ EM_S390, 32, .header_size = 32 },
};

static void decode_section(struct plt_reader *reader, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = tacho_elf_section(reader->elf, name, &header);
	struct tacho_cursor code = tacho_elf_contents(reader->elf, section);

	for (uint64_t at = 0, slot_addr; !code.overrun; at += reader->shape->alignment) {
		uint64_t elf_addr = header.sh_addr + at;

		if (reader->shape->decode(code, elf_addr, &slot_addr)) {
			struct stub *stub = tacho_table_get(&reader->stubs, &slot_addr);

			if (!stub)
				reader->out->failed = true;
			else if (!stub->end_addr)
				*stub = (struct stub){
					slot_addr, elf_addr,
					elf_addr + TACHO_MIN(code.left, reader->shape->stub_size)
				};
		}
		tacho_cursor_take(&code, 1, reader->shape->alignment);
	}
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (!data || data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*out = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static void assume_order(struct plt_reader *reader)
{
	GElf_Shdr plt, header;
	GElf_Rela relocation;
	Elf_Scn *section = tacho_elf_section(reader->elf, ".rela.plt", &header);
	uint64_t at = 0, size = reader->shape->stub_size;

	if (!section)
		section = tacho_elf_section(reader->elf, ".rel.plt", &header);
	if (!tacho_elf_section(reader->elf, ".plt.sec", &plt)) {
		if (!tacho_elf_section(reader->elf, ".plt", &plt))
			return;
		at = reader->shape->header_size;
	}

	Elf_Data *data = elf_getdata(section, NULL);
	for (int i = 0; at < plt.sh_size && get_relocation(data, i, &relocation); i++, at += size) {
		struct stub *stub = tacho_table_get(&reader->stubs, &relocation.r_offset);

		if (stub)
			*stub = (struct stub){ relocation.r_offset, plt.sh_addr + at,
					       plt.sh_addr + at + size };
		reader->out->failed |= !stub;
	}
}

/* strchr is plainer than __strchr, and than index. */
static bool is_plainer(const char *a, const char *b)
{
	return strspn(a, "_") != strspn(b, "_") ? strspn(a, "_") < strspn(b, "_")
						: strlen(a) > strlen(b);
}

static void list_resolvers(struct plt_reader *reader, const struct tacho_elf_symbols *symbols)
{
	for (size_t i = 0; i < symbols->count; i++) {
		GElf_Sym symbol = { 0 };
		const char *name = tacho_elf_symbols_get(symbols, i, &symbol);
		struct resolver *known =
			GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC
				? tacho_table_get(&reader->resolvers, &symbol.st_value)
				: NULL;

		if (known && (!known->function || is_plainer(name, known->function)))
			known->function = name;
	}
}

static const char *target_name(struct plt_reader *reader, const struct tacho_elf_symbols *imports,
			       const GElf_Rela *relocation)
{
	GElf_Sym import;
	uint64_t offset;

	if (GELF_R_SYM(relocation->r_info))
		return tacho_elf_symbols_get(imports, GELF_R_SYM(relocation->r_info), &import);
	if (!reader->listed_resolvers)
		list_resolvers(reader, imports);
	reader->listed_resolvers = true;

	const struct resolver *resolver =
		tacho_table_find(&reader->resolvers, &relocation->r_addend);
	if (resolver)
		return resolver->function;
	if (!tacho_segments_offset(reader->segments, (uint64_t)relocation->r_addend, &offset))
		return "";

	const struct tacho_symbol *symbol = tacho_symtab_find(reader->symbols, offset);
	return symbol && symbol->start == offset ? symbol->linker_name : "";
}

static void name_stubs(struct plt_reader *reader, const char *section_name)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	Elf_Scn *section = tacho_elf_section(reader->elf, section_name, &header);
	struct tacho_elf_symbols imports = { 0 };

	if (!section)
		return;
	if (!tacho_elf_symbols_init(&imports, reader->elf, elf_getscn(reader->elf, header.sh_link)))
		imports.count = 0;

	Elf_Data *data = elf_getdata(section, NULL);
	for (int i = 0; reader->out->symbols.count < reader->stubs.count &&
			get_relocation(data, i, &relocation);
	     i++) {
		const struct stub *stub = tacho_table_find(&reader->stubs, &relocation.r_offset);
		struct tacho_symbol symbol = { .sizeless = true, .is_stub = true };

		if (!stub ||
		    !tacho_segments_offset(reader->segments, stub->elf_addr, &symbol.start))
			continue;
		symbol.end = symbol.start + stub->end_addr - stub->elf_addr;
		symbol.linker_name = target_name(reader, &imports, &relocation);
		tacho_symtab_add(reader->out, symbol);
	}
}

void tacho_plt_add_stubs(const struct tacho_elf_file *file, const struct tacho_segments *segments,
			 const struct tacho_symtab *symbols, struct tacho_symtab *stubs)
{
	static const char *const code[] = { ".plt.sec", ".plt", ".plt.got", ".iplt" };
	static const char *const relocations[] = { ".rela.plt", ".rel.plt", ".rela.dyn" };
	struct plt_reader reader = { file->elf,
				     NULL,
				     segments,
				     symbols,
				     stubs,
				     TACHO_TABLE(uint64_t, struct stub),
				     .resolvers = TACHO_TABLE(uint64_t, struct resolver) };

	for (size_t i = 0; i < TACHO_COUNT(shapes); i++)
		if (shapes[i].machine == file->header.e_machine)
			reader.shape = &shapes[i];
	if (!reader.shape)
		return;
	if (!reader.shape->decode)
		assume_order(&reader);
	for (size_t i = 0; reader.shape->decode && i < TACHO_COUNT(code); i++)
		decode_section(&reader, code[i]);
	for (size_t i = 0; i < TACHO_COUNT(relocations); i++)
		name_stubs(&reader, relocations[i]);
	tacho_table_fini(&reader.stubs);
	tacho_table_fini(&reader.resolvers);
	tacho_symtab_normalize(stubs, false);
}
