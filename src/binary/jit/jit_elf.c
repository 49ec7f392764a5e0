#include "binary/jit/jit_elf.h"

#include <dwarf.h>
#include <elf.h>

#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/jit/jit_dwarf.h"
#include "format/encode.h"

#define MAX_SECTIONS 12
#define TEXT_SECTION 1
/* Between the code and its unwind table. Writers leave a few bytes, for alignment. */
#define MAX_GAP 4096

struct jit_section {
	uint32_t name, type, flags, link, info, alignment, entry_size;
	uint64_t offset, size;
};

/* Every section that is loaded has its offset for its address. */
struct elf_builder {
	struct tacho_text *out;
	bool is_64_bit;
	struct tacho_text names; /* of the sections, and of the function */
	struct jit_section sections[MAX_SECTIONS];
	uint16_t count;
};

static void elf_builder_fini(struct elf_builder *builder)
{
	tacho_text_fini(&builder->names);
}

static void add_word(const struct elf_builder *builder, uint64_t value)
{
	tacho_encode_address(builder->out, builder->is_64_bit, value);
}

static void pad_to(struct tacho_text *out, size_t length)
{
	tacho_text_repeat(out, '\0', (ptrdiff_t)length - (ptrdiff_t)out->length);
}

static uint32_t add_name(struct elf_builder *builder, const char *name)
{
	const size_t start = builder->names.length;

	tacho_text_append(&builder->names, name, strlen(name) + 1);
	return (uint32_t)start;
}

/* Its content is what is appended until end_section. */
static struct jit_section *begin_section(struct elf_builder *builder, const char *name,
					 uint32_t type, uint32_t flags, uint32_t alignment)
{
	struct jit_section *section = &builder->sections[builder->count++];

	pad_to(builder->out, TACHO_ALIGN(builder->out->length, alignment));
	*section = (struct jit_section){ add_name(builder, name), type, flags,
					 .alignment = alignment, .offset = builder->out->length };
	return section;
}

static void end_section(const struct elf_builder *builder, struct jit_section *section)
{
	section->size = builder->out->length - section->offset;
}

static struct jit_section *add_section(struct elf_builder *builder, const char *name,
				       uint32_t flags, const void *bytes, size_t size)
{
	struct jit_section *section = begin_section(builder, name, SHT_PROGBITS, flags, 1);

	tacho_text_append(builder->out, bytes, size);
	end_section(builder, section);
	return section;
}

/* Both are relative to the start of the .eh_frame. */
struct fde_place {
	int64_t code, entry;
};

/* Addresses are taken to be relative and of 4 bytes, as a table that moves with its code needs. */
static bool next_fde(struct tacho_bytes table, struct tacho_cursor *cur, struct fde_place *out)
{
	for (;;) {
		out->entry = (int64_t)(table.size - cur->left);

		struct tacho_cursor body = tacho_cursor_slice(cur, tacho_cursor_u32(cur));
		const bool is_cie = tacho_cursor_u32(&body) == 0;

		out->code = out->entry + 8 + (int32_t)tacho_cursor_u32(&body);
		if (cur->overrun || body.overrun)
			return false;
		if (!is_cie)
			return true;
	}
}

/* The table goes as far behind the code as it says that it is. Returns its index, or NULL. */
static const struct jit_section *add_unwind_table(struct elf_builder *builder,
						  const struct tacho_jit_code *code)
{
	const struct tacho_bytes table = code->eh_frame;
	struct tacho_cursor cur = { .pos = table.data, .left = table.size };
	struct tacho_text *out = builder->out;
	TACHO_LOCAL_VEC(struct fde_place) places = { 0 };

	for (struct fde_place place; next_fde(table, &cur, &place);)
		if (!places.count || place.code > tacho_vec_last(&places)->code)
			out->failed |= !tacho_vec_push(&places, place);
	if (!places.count || (uint64_t)-places.items->code - code->size > MAX_GAP)
		return NULL;
	pad_to(out, TACHO_JIT_ELF_TEXT + (size_t)-places.items->code);

	const uint64_t frames =
		add_section(builder, ".eh_frame", SHF_ALLOC, table.data, table.size)->offset;
	struct jit_section *index =
		begin_section(builder, ".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, 4);
	const int64_t shift = (int64_t)frames - (int64_t)index->offset;
	const uint8_t encodings[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };

	tacho_text_append(out, encodings, sizeof(encodings));
	tacho_encode_u32(out, (uint32_t)(shift - (int64_t)sizeof(encodings)));
	tacho_encode_u32(out, (uint32_t)places.count);
	tacho_vec_each(place, &places) {
		tacho_encode_u32(out, (uint32_t)(place->code + shift));
		tacho_encode_u32(out, (uint32_t)(place->entry + shift));
	}
	end_section(builder, index);
	return index;
}

/* The id is its last bytes, and is filled in at the end. */
static const struct jit_section *add_note(struct elf_builder *builder)
{
	struct jit_section *note =
		begin_section(builder, ".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, 4);
	const Elf32_Nhdr header = { sizeof(ELF_NOTE_GNU), TACHO_BUILD_ID_MAX, NT_GNU_BUILD_ID };

	tacho_text_append(builder->out, &header, sizeof(header));
	tacho_text_append(builder->out, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	tacho_text_repeat(builder->out, '\0', TACHO_BUILD_ID_MAX);
	end_section(builder, note);
	return note;
}

static void add_symbol_and_names(struct elf_builder *builder, const char *name, uint64_t size)
{
	struct jit_section *table = begin_section(builder, ".symtab", SHT_SYMTAB, 0, 8);
	const Elf64_Sym wide = { .st_name = add_name(builder, name),
				 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				 .st_shndx = TEXT_SECTION,
				 .st_value = TACHO_JIT_ELF_TEXT,
				 .st_size = size };
	const Elf32_Sym narrow = { wide.st_name, TACHO_JIT_ELF_TEXT, (uint32_t)size,
				   wide.st_info, STV_DEFAULT,	     TEXT_SECTION };

	table->entry_size = builder->is_64_bit ? sizeof(wide) : sizeof(narrow);
	table->link = builder->count;
	table->info = 1; /* the first that is not local */
	tacho_text_repeat(builder->out, '\0', table->entry_size);
	tacho_text_append(builder->out, builder->is_64_bit ? (const void *)&wide : &narrow,
			  table->entry_size);
	end_section(builder, table);

	struct jit_section *names = begin_section(builder, ".strtab", SHT_STRTAB, 0, 1);
	tacho_text_append(builder->out, builder->names.bytes, builder->names.length);
	end_section(builder, names);
}

static void add_section_headers(const struct elf_builder *builder)
{
	for (size_t i = 0; i < builder->count; i++) {
		const struct jit_section *section = &builder->sections[i];

		tacho_encode_u32(builder->out, section->name);
		tacho_encode_u32(builder->out, section->type);
		add_word(builder, section->flags);
		add_word(builder, section->flags & SHF_ALLOC ? section->offset : 0);
		add_word(builder, section->offset);
		add_word(builder, section->size);
		tacho_encode_u32(builder->out, section->link);
		tacho_encode_u32(builder->out, section->info);
		add_word(builder, section->alignment);
		add_word(builder, section->entry_size);
	}
}

static void add_segment(const struct elf_builder *builder, uint32_t type, uint64_t offset,
			uint64_t size)
{
	const uint32_t flags = type == PT_LOAD ? PF_R | PF_X : PF_R;
	const uint64_t words[] = { offset, offset, offset, size, size };

	tacho_encode_u32(builder->out, type);
	if (builder->is_64_bit)
		tacho_encode_u32(builder->out, flags);
	for (size_t i = 0; i < TACHO_COUNT(words); i++)
		add_word(builder, words[i]);
	if (!builder->is_64_bit)
		tacho_encode_u32(builder->out, flags);
	add_word(builder, 4);
}

static void add_header(const struct elf_builder *builder, uint16_t machine, uint16_t segments,
		       uint64_t sections_offset)
{
	const bool wide = builder->is_64_bit;
	const uint16_t size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const uint8_t ident[EI_NIDENT] = { ELFMAG0,
					   ELFMAG1,
					   ELFMAG2,
					   ELFMAG3,
					   wide ? ELFCLASS64 : ELFCLASS32,
					   BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
					   EV_CURRENT };
	const uint16_t sizes[] = { size,	   wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr),
				   segments,	   wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr),
				   builder->count, builder->count - 1 };

	tacho_text_append(builder->out, ident, sizeof(ident));
	tacho_encode_u16(builder->out, ET_DYN);
	tacho_encode_u16(builder->out, machine);
	tacho_encode_u32(builder->out, EV_CURRENT);
	add_word(builder, TACHO_JIT_ELF_TEXT);
	add_word(builder, size);
	add_word(builder, sections_offset);
	tacho_encode_u32(builder->out, 0);
	tacho_text_append(builder->out, sizes, sizeof(sizes));
}

/* Each part is the checksum of the file with the parts before it filled in. */
static void identify(struct tacho_jit_elf *elf, char *place)
{
	elf->build_id.size = TACHO_BUILD_ID_MAX;
	for (size_t at = 0; at < TACHO_BUILD_ID_MAX; at += sizeof(uint64_t)) {
		const uint64_t sum = tacho_checksum(elf->file.bytes, elf->file.length);

		memcpy(place + at, &sum, TACHO_MIN(sizeof(sum), TACHO_BUILD_ID_MAX - at));
	}
	memcpy(elf->build_id.bytes, place, TACHO_BUILD_ID_MAX);
}

struct tacho_error *tacho_jit_elf_init(struct tacho_jit_elf *elf, const struct tacho_image *image,
				       uint64_t offset, uint16_t machine)
{
	TACHO_LOCAL(tacho_jit_dwarf) dwarf = { 0 };
	struct tacho_text *out = &elf->file;
	struct tacho_jit_code code = { 0 };

	tacho_jitdump_code(image, offset, &code);
	if (code.machine == EM_NONE)
		code.machine = machine;

	TACHO_LOCAL(elf_builder)
	builder = { out, code.machine != EM_386 && code.machine != EM_ARM && code.machine != EM_PPC,
		    .count = TEXT_SECTION };
	TACHO_TRY(tacho_jit_dwarf_init(&dwarf, tacho_jitdump_lines(image, offset),
				       TACHO_JIT_ELF_TEXT, builder.is_64_bit));
	add_name(&builder, "");
	pad_to(out, TACHO_JIT_ELF_TEXT);
	add_section(&builder, ".text", SHF_ALLOC | SHF_EXECINSTR, code.bytes, code.size);

	const struct jit_section *index = add_unwind_table(&builder, &code);
	elf->mapped_size = code.maps_eh_frame ? out->length - TACHO_JIT_ELF_TEXT : code.size;

	const struct jit_section *note = add_note(&builder);
	if (dwarf.line.length) {
		add_section(&builder, ".debug_line", 0, dwarf.line.bytes, dwarf.line.length);
		add_section(&builder, ".debug_info", 0, dwarf.info.bytes, dwarf.info.length);
		add_section(&builder, ".debug_abbrev", 0, dwarf.abbrev.bytes, dwarf.abbrev.length);
	}
	add_symbol_and_names(&builder, tacho_jitdump_symbol(image, offset)->linker_name, code.size);
	pad_to(out, TACHO_ALIGN(out->length, 8));

	const size_t sections_offset = out->length;
	add_section_headers(&builder);
	TACHO_TRY(tacho_text_check(&builder.names));
	TACHO_TRY(tacho_text_check(out));

	/* The headers go in the room that was left before the code. */
	const size_t size = out->length, loaded_end = note->offset + note->size;
	out->length = 0;
	add_header(&builder, code.machine, index ? 3 : 2, sections_offset);
	add_segment(&builder, PT_LOAD, TACHO_JIT_ELF_TEXT, loaded_end - TACHO_JIT_ELF_TEXT);
	add_segment(&builder, PT_NOTE, note->offset, note->size);
	if (index)
		add_segment(&builder, PT_GNU_EH_FRAME, index->offset, index->size);
	out->length = size;
	identify(elf, out->bytes + loaded_end - TACHO_BUILD_ID_MAX);
	return NULL;
}

void tacho_jit_elf_fini(struct tacho_jit_elf *elf)
{
	tacho_text_fini(&elf->file);
}
