#include "binary/elf/gopclntab.h"

#include "binary/image_state.h"
#include "binary/locate/files.h"
#include "binary/symbol_failures.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_WRITES_SP 2 /* from Go 1.17 */

/* Words of runtime.moduledata: the length and capacity of the function table, and `text`. */
#define MODULE_FUNCTION_COUNT 17
#define MODULE_TEXT 22

struct go_table {
	/* The parts, in the order in which the header gives them; each runs to the end. */
	struct tacho_cursor names, units, files, programs, functions;
	uint64_t count;
	uint64_t text_addr;   /* what functions' addresses count from */
	uint8_t quantum;      /* the unit of steps in the code */
	bool absolute;	      /* Go 1.16 and 1.17 have no text_addr */
	bool has_start_lines; /* from Go 1.20 */
	uint8_t word_size;
	uint8_t field_size; /* of addresses and places in `functions` */
};

struct go_function {
	uint64_t elf_addr, end_addr;
	const char *name;
	uint8_t flags;
	uint32_t frame_program, file_program, line_program, first_file;
};

static struct tacho_cursor at(struct tacho_cursor cur, uint64_t index, size_t size)
{
	tacho_cursor_take(&cur, index, size);
	return cur;
}

static uint64_t read_word(struct tacho_cursor *cur, size_t size)
{
	return size == 8 ? tacho_cursor_u64(cur) : tacho_cursor_u32(cur);
}

static bool read_header(struct go_table *go, struct tacho_cursor table)
{
	struct tacho_cursor cur = table;
	struct tacho_cursor *parts[] = { &go->names, &go->units, &go->files, &go->programs,
					 &go->functions };
	const uint32_t magic = tacho_cursor_u32(&cur);

	if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    tacho_cursor_u16(&cur))
		return false;
	go->quantum = tacho_cursor_u8(&cur);
	go->word_size = tacho_cursor_u8(&cur);
	go->absolute = magic == MAGIC_1_16;
	go->has_start_lines = magic == MAGIC_1_20;
	go->field_size = go->absolute ? go->word_size : 4;
	go->count = read_word(&cur, go->word_size);
	read_word(&cur, go->word_size); /* the number of files */
	go->text_addr = go->absolute ? 0 : read_word(&cur, go->word_size);
	for (size_t i = 0; i < TACHO_COUNT(parts); i++)
		*parts[i] = at(table, read_word(&cur, go->word_size), 1);
	return !cur.overrun && go->quantum && (go->word_size == 4 || go->word_size == 8) &&
	       !at(go->functions, go->count, 2 * go->field_size).overrun;
}

static struct tacho_cursor section_contents(Elf *elf, const char *name, GElf_Shdr *out_header)
{
	return tacho_elf_contents(elf, tacho_elf_section(elf, name, out_header));
}

/* Up to Go 1.25, an external linker merges a PIE's table into .data.rel.ro. */
static bool find_merged_header(struct go_table *go, Elf *elf)
{
	GElf_Shdr header;

	if (!tacho_elf_section(elf, ".go.buildinfo", &header))
		return false;
	for (struct tacho_cursor cur = section_contents(elf, ".data.rel.ro", &header); !cur.overrun;
	     tacho_cursor_u32(&cur))
		if (read_header(go, cur))
			return true;
	return false;
}

/* Some linkers leave a pointer zero in the file, with its value only in its relocation. */
static uint64_t relocation_addend(Elf *elf, uint64_t elf_addr)
{
	GElf_Shdr header;
	GElf_Rela relocation;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
			if (relocation.r_offset == elf_addr)
				return (uint64_t)relocation.r_addend;
	}
	return 0;
}

/*
 * From Go 1.26 only runtime.moduledata says where Go's code starts; with cgo, C code comes before
 * it in .text. The structure is recognised by its lengths, which need no relocation. 0: not found.
 */
static uint64_t module_text_addr(const struct go_table *go, Elf *elf)
{
	GElf_Shdr header;
	struct tacho_cursor data = section_contents(elf, ".go.module", &header);

	if (data.overrun)
		data = section_contents(elf, ".noptrdata", &header);
	for (uint64_t word = 0; word + MODULE_TEXT < data.left / go->word_size; word++) {
		struct tacho_cursor cur = at(data, word + MODULE_FUNCTION_COUNT, go->word_size);
		const uint64_t length = read_word(&cur, go->word_size);

		if (length != go->count + 1 || read_word(&cur, go->word_size) != length)
			continue;
		cur = at(data, word + MODULE_TEXT, go->word_size);

		const uint64_t text_addr = read_word(&cur, go->word_size);
		return text_addr ? text_addr
				 : relocation_addend(elf, header.sh_addr + (word + MODULE_TEXT) *
										   go->word_size);
	}
	return 0;
}

static void *load_table(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	struct go_table go = { 0 };
	GElf_Shdr header;

	if (!files || !files->runtime)
		return NULL;

	struct tacho_cursor table = section_contents(files->runtime, ".gopclntab", &header);
	if (table.overrun)
		table = section_contents(files->runtime, ".data.rel.ro.gopclntab", &header);
	if (table.overrun && !find_merged_header(&go, files->runtime))
		return NULL;

	const bool valid = table.overrun || read_header(&go, table);
	if (valid && !go.absolute && !go.text_addr)
		go.text_addr = module_text_addr(&go, files->runtime);
	if (!valid || (!go.absolute && !go.text_addr)) {
		tacho_image_report_failure(image, TACHO_FAILURE_DAMAGED, image->spec.path);
		return NULL;
	}

	struct go_table *kept = malloc(sizeof(*kept));
	if (kept)
		*kept = go;
	return kept;
}

static const struct go_table *table_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_GO, load_table, free };

	return tacho_image_part(image, &part);
}

/* The index may be `count`, for the end of the last function. */
static uint64_t function_addr(const struct go_table *go, uint64_t index)
{
	struct tacho_cursor entry = at(go->functions, index, 2 * go->field_size);

	return go->text_addr + read_word(&entry, go->field_size);
}

static bool read_function(const struct go_table *go, uint64_t index, struct go_function *out)
{
	struct tacho_cursor entry = at(go->functions, 2 * index + 1, go->field_size);
	struct tacho_cursor cur = at(go->functions, read_word(&entry, go->field_size), 1);

	out->elf_addr = go->text_addr + read_word(&cur, go->field_size);

	struct tacho_cursor name = at(go->names, tacho_cursor_u32(&cur), 1);
	out->name = tacho_cursor_string(&name);
	tacho_cursor_take(&cur, 2, 4); /* arguments, deferred return */
	out->frame_program = tacho_cursor_u32(&cur);
	out->file_program = tacho_cursor_u32(&cur);
	out->line_program = tacho_cursor_u32(&cur);
	tacho_cursor_u32(&cur); /* the number of further programs */
	out->first_file = tacho_cursor_u32(&cur);
	tacho_cursor_take(&cur, go->has_start_lines ? 5 : 1, 1); /* first line, kind */
	out->flags = tacho_cursor_u8(&cur);
	out->end_addr = function_addr(go, index + 1);
	return !cur.overrun && *out->name && out->elf_addr == function_addr(go, index);
}

void tacho_go_add_symbols(const struct tacho_image *image, struct tacho_symtab *table)
{
	const struct go_table *go = table_of(image);
	struct go_function function;

	for (uint64_t i = 0; go && i < go->count; i++) {
		struct tacho_symbol symbol = { .binding = STB_GLOBAL, .is_function = true };

		if (!read_function(go, i, &function) || function.end_addr < function.elf_addr ||
		    !tacho_image_offset(image, function.elf_addr, &symbol.start))
			continue;
		symbol.end = symbol.start + function.end_addr - function.elf_addr;
		symbol.linker_name = function.name;
		tacho_symtab_add(table, symbol);
	}
}

/* A program is pairs of a zigzag change of the value, and the length of code that then has it. */
static bool run_program(const struct go_table *go, uint32_t program, uint64_t distance,
			uint32_t *out_value)
{
	struct tacho_cursor cur = at(go->programs, program, 1);
	uint64_t covered = 0;

	*out_value = UINT32_MAX;
	while (program && covered <= distance) {
		uint32_t change = (uint32_t)tacho_cursor_uleb(&cur);

		if (cur.overrun || (!change && covered))
			return false;
		*out_value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += tacho_cursor_uleb(&cur) * go->quantum;
	}
	return program && !cur.overrun;
}

/* The function at an offset, and how far into it that is. */
static bool find_function(const struct tacho_image *image, uint64_t offset, struct go_function *out,
			  uint64_t *out_distance)
{
	const struct go_table *go = table_of(image);
	uint64_t elf_addr, index = 0;

	if (!go || !go->count || !tacho_image_elf_addr(image, offset, &elf_addr))
		return false;
	for (uint64_t left = go->count; left > 1; left -= left / 2)
		index += function_addr(go, index + left / 2) <= elf_addr ? left / 2 : 0;
	if (!read_function(go, index, out) || elf_addr < out->elf_addr)
		return false;
	*out_distance = elf_addr - out->elf_addr;
	return true;
}

static bool describe(const struct tacho_image *image, uint64_t offset, struct go_function *function,
		     struct tacho_go_frame *out)
{
	uint64_t distance;

	if (!find_function(image, offset, function, &distance) ||
	    function->elf_addr + distance >= function->end_addr)
		return false;
	*out = (struct tacho_go_frame){ function->name, offset - distance,
					offset - distance + function->end_addr - function->elf_addr,
					0, function->flags & FLAG_WRITES_SP };
	return true;
}

bool tacho_go_function(const struct tacho_image *image, uint64_t offset, struct tacho_go_frame *out)
{
	struct go_function function;

	return describe(image, offset, &function, out);
}

bool tacho_go_frame(const struct tacho_image *image, uint64_t offset, struct tacho_go_frame *out)
{
	struct go_function function;

	return describe(image, offset, &function, out) &&
	       run_program(table_of(image), function.frame_program, offset - out->start,
			   &out->size);
}

bool tacho_go_line(const struct tacho_image *image, uint64_t offset, const char **out_file,
		   uint32_t *out_line)
{
	const struct go_table *go = table_of(image);
	struct go_function function;
	uint64_t distance;
	uint32_t file;

	if (!find_function(image, offset, &function, &distance) ||
	    !run_program(go, function.file_program, distance, &file) ||
	    !run_program(go, function.line_program, distance, out_line))
		return false;

	struct tacho_cursor unit = at(go->units, (uint64_t)function.first_file + file, 4);
	struct tacho_cursor name = at(go->files, tacho_cursor_u32(&unit), 1);
	*out_file = tacho_cursor_string(&name);
	return !unit.overrun && !name.overrun;
}
