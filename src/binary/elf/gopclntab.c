#include "binary/elf/gopclntab.h"

#include "binary/image_state.h"
#include "binary/locate/files.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

struct go_table {
	/* The parts, in the order in which the header gives them; each runs to the end. */
	struct tacho_cursor names, units, files, programs, functions;
	uint64_t count;
	uint64_t text_addr; /* what functions' addresses count from */
	uint8_t quantum;    /* the unit of steps in the code */
	uint8_t field_size; /* of addresses and places in `functions` */
};

struct go_function {
	uint64_t elf_addr;
	const char *name;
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

static bool read_header(struct go_table *go, struct tacho_cursor whole, uint64_t text_section_addr)
{
	struct tacho_cursor cur = whole;
	struct tacho_cursor *parts[] = { &go->names, &go->units, &go->files, &go->programs,
					 &go->functions };
	uint32_t magic = tacho_cursor_u32(&cur);

	tacho_cursor_u16(&cur);
	go->quantum = tacho_cursor_u8(&cur);

	uint8_t word_size = tacho_cursor_u8(&cur);
	go->field_size = magic == MAGIC_1_16 && word_size == 8 ? 8 : 4;
	go->count = read_word(&cur, word_size);
	read_word(&cur, word_size); /* the number of files */
	if (magic != MAGIC_1_16) {
		/* It is zero where a relocation would fill it in. */
		go->text_addr = read_word(&cur, word_size);
		go->text_addr = go->text_addr ? go->text_addr : text_section_addr;
	}
	for (size_t i = 0; i < TACHO_COUNT(parts); i++)
		*parts[i] = at(whole, read_word(&cur, word_size), 1);
	return (magic == MAGIC_1_16 || magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
	       !cur.overrun && go->quantum &&
	       !at(go->functions, go->count, 2 * go->field_size).overrun;
}

static void *load_table(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	GElf_Shdr header;

	if (!files || !files->runtime)
		return NULL;

	Elf_Scn *section = tacho_elf_section(files->runtime, ".gopclntab", &header);
	if (!section)
		section = tacho_elf_section(files->runtime, ".data.rel.ro.gopclntab", &header);
	if (!section || !tacho_elf_section(files->runtime, ".text", &header))
		return NULL;

	struct go_table *go = calloc(1, sizeof(*go));
	if (!go || read_header(go, tacho_elf_contents(files->runtime, section), header.sh_addr))
		return go;
	tacho_image_report_failure(image, TACHO_FAILURE_DAMAGED, image->spec.path);
	free(go);
	return NULL;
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
	return !cur.overrun && *out->name && out->elf_addr == function_addr(go, index);
}

void tacho_go_add_symbols(const struct tacho_image *image, struct tacho_symtab *table)
{
	const struct go_table *go = table_of(image);
	struct go_function function;

	for (uint64_t i = 0; go && i < go->count; i++) {
		struct tacho_symbol symbol = { .binding = STB_GLOBAL };
		uint64_t end_addr = function_addr(go, i + 1);

		if (!read_function(go, i, &function) || end_addr < function.elf_addr ||
		    !tacho_image_offset(image, function.elf_addr, &symbol.start))
			continue;
		symbol.end = symbol.start + end_addr - function.elf_addr;
		symbol.linker_name = function.name;
		tacho_symtab_add(table, symbol);
	}
}

static uint32_t read_varint(struct tacho_cursor *cur)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint8_t byte = tacho_cursor_u8(cur);

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* A program is pairs of a zigzag change of the value, and the length of code that then has it. */
static bool run_program(const struct go_table *go, uint32_t program, uint64_t distance,
			uint32_t *out_value)
{
	struct tacho_cursor cur = at(go->programs, program, 1);
	uint64_t covered = 0;

	*out_value = UINT32_MAX;
	while (program && covered <= distance) {
		uint32_t change = read_varint(&cur);

		if (cur.overrun || (!change && covered))
			return false;
		*out_value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += (uint64_t)read_varint(&cur) * go->quantum;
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

bool tacho_go_frame(const struct tacho_image *image, uint64_t offset, const char **out_function,
		    uint32_t *out_size)
{
	struct go_function function;
	uint64_t distance;

	if (!find_function(image, offset, &function, &distance))
		return false;
	*out_function = function.name;
	return run_program(table_of(image), function.frame_program, distance, out_size);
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
