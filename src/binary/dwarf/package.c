#include "binary/dwarf/package.h"

#include <dwarf.h>
#include <stdio.h>

#include "binary/dwarf/dwarf.h"
#include "binary/dwarf/dwarf_file.h"
#include "binary/locate/search_paths.h"
#include "binary/locate/snapshot.h"

/* The sections that a unit's entries need. It has a part of each, but all of the strings. */
enum package_section {
	SECTION_INFO,
	SECTION_ABBREV,
	SECTION_STRING_OFFSETS,
	SECTION_RANGES,
	SECTION_STRINGS,
	SECTION_COUNT
};

static const struct {
	const char *name;
	uint32_t column; /* DW_SECT_* */
} package_sections[SECTION_COUNT] = {
	[SECTION_INFO] = { "info.dwo", 1 },
	[SECTION_ABBREV] = { "abbrev.dwo", 3 },
	[SECTION_STRING_OFFSETS] = { "str_offsets.dwo", 6 },
	[SECTION_RANGES] = { "rnglists.dwo", 8 },
	[SECTION_STRINGS] = { "str.dwo", 0 },
};

/* .debug_cu_index: a hash table from the ids of units to rows, which have a column per section. */
struct package_index {
	uint32_t version, column_count, row_count, slot_count;
	struct tacho_cursor ids, rows, columns, offsets, sizes;
};

/* libdw takes sections only from an ELF file, so each unit gets the headers of one. */
struct packaged_unit {
	struct unit_headers {
		Elf64_Ehdr file;
		Elf64_Shdr
			sections[SECTION_COUNT + 2]; /* after a blank one, and before the names */
		char names[128];
	} headers;
	Elf *elf;
	Dwarf *dwarf;
	struct tacho_split_tables tables;
};

struct package {
	struct tacho_elf_file file;
	struct tacho_dwarf_file unpacked;
	struct package_index index;
	size_t known_units; /* of the image's */
	char path[PATH_MAX];
};

struct packaged_dwarf {
	struct package best;
	bool has_candidate;
	TACHO_VEC(struct packaged_unit *) units;
};

static void package_fini(struct package *package)
{
	tacho_dwarf_file_fini(&package->unpacked);
	tacho_elf_file_fini(&package->file);
}

static bool read_index(struct tacho_cursor cur, struct package_index *out)
{
	struct tacho_cursor standard = cur;

	/* DWARF 5 has two bytes of version and two of padding, where GNU's has four of version. */
	out->version = tacho_cursor_u32(&cur);
	if (out->version != 2)
		out->version = tacho_cursor_u16(&standard);
	out->column_count = tacho_cursor_u32(&cur);
	out->row_count = tacho_cursor_u32(&cur);
	out->slot_count = tacho_cursor_u32(&cur);
	out->ids = tacho_cursor_slice(&cur, (uint64_t)out->slot_count * sizeof(uint64_t));
	out->rows = tacho_cursor_slice(&cur, (uint64_t)out->slot_count * sizeof(uint32_t));
	out->columns = tacho_cursor_slice(&cur, (uint64_t)out->column_count * sizeof(uint32_t));

	const uint64_t table_bytes = (uint64_t)out->row_count * out->columns.left;

	out->offsets = tacho_cursor_slice(&cur, table_bytes);
	out->sizes = tacho_cursor_slice(&cur, table_bytes);
	return !cur.overrun && (out->version == 2 || out->version == 5);
}

static uint32_t cell(struct tacho_cursor table, uint64_t index)
{
	tacho_cursor_take(&table, index, sizeof(uint32_t));
	return tacho_cursor_u32(&table);
}

/* From 1; 0 if there is none. */
static uint32_t row_of(const struct package_index *index, uint64_t id)
{
	const uint64_t mask = index->slot_count - 1, step = (id >> 32 & mask) | 1;

	for (uint64_t tries = 0, slot = id & mask; tries < index->slot_count; tries++) {
		struct tacho_cursor ids = index->ids;
		const uint32_t row = cell(index->rows, slot);

		tacho_cursor_take(&ids, slot, sizeof(uint64_t));
		if (!row || tacho_cursor_u64(&ids) == id)
			return row <= index->row_count ? row : 0;
		slot = (slot + step) & mask;
	}
	return 0;
}

/* Empty if the unit has none. */
static struct tacho_cursor part_of(const struct package *package, uint32_t row,
				   enum package_section section)
{
	const struct package_index *index = &package->index;
	struct tacho_cursor all =
		tacho_dwarf_section(package->file.elf, package_sections[section].name);

	if (section == SECTION_STRINGS)
		return all;
	/* GNU's index has that number for macros. */
	if (section == SECTION_RANGES && index->version == 2)
		return (struct tacho_cursor){ 0 };
	for (uint32_t column = 0; column < index->column_count; column++) {
		const uint64_t at = (uint64_t)(row - 1) * index->column_count + column;

		if (cell(index->columns, column) == package_sections[section].column) {
			tacho_cursor_take(&all, cell(index->offsets, at), 1);
			return tacho_cursor_slice(&all, cell(index->sizes, at));
		}
	}
	return (struct tacho_cursor){ 0 };
}

static bool id_of(Dwarf_CU *unit, uint8_t wanted_type, uint64_t *out_id)
{
	uint8_t type;

	return dwarf_cu_info(unit, NULL, &type, NULL, NULL, out_id, NULL, NULL) == 0 &&
	       type == wanted_type;
}

/* Count the image's units that the package has. Returns whether that is all of them. */
static bool count_known_units(const struct tacho_image *image, struct package *package)
{
	Dwarf *dwarf = tacho_image_dwarf(image);
	size_t skeletons = 0;
	uint64_t id;

	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, NULL, NULL) == 0;) {
		if (id_of(cu, DW_UT_skeleton, &id)) {
			skeletons++;
			package->known_units += row_of(&package->index, id) != 0;
		}
	}
	return package->known_units == skeletons;
}

/* Returns whether there is no need to look further. */
static bool try_package(const struct tacho_search_keys *keys, const char *pattern,
			struct packaged_dwarf *found)
{
	TACHO_LOCAL(package) package = { 0 };
	struct stat status;
	int fd;
	TACHO_SCOPED(tacho_error) err =
		tacho_search_open(keys, pattern, package.path, &fd, &status);

	if (err)
		return false;
	found->has_candidate = true;
	if (pattern[1] != 'C')
		fd = tacho_image_snapshot(keys->image, fd, package.path);
	err = tacho_elf_file_init(&package.file, fd, package.path);
	if (err || !tacho_dwarf_file_unpack(&package.unpacked, package.file.elf, keys->image) ||
	    !read_index(tacho_dwarf_section(package.file.elf, "cu_index"), &package.index))
		return false;

	const bool has_all = count_known_units(keys->image, &package);

	if (package.known_units > found->best.known_units) {
		package_fini(&found->best);
		found->best = package;
		package = (struct package){ 0 };
	}
	return has_all;
}

/*
 * The one beside the file that ran comes before the cache's copy, as it may have been made again.
 * If that file is gone from its path, the package there is likely to be its successor's.
 */
static void find_package(const struct tacho_image *image, const struct tacho_image_files *files,
			 struct packaged_dwarf *found)
{
	const struct {
		const char *pattern, *beside;
	} places[] = {
		{ "%B.dwp", NULL },
		{ "%L.dwp", files->runtime_path },
		{ "%L.dwp", files->debug_path },
		{ "%C.dwp", NULL },
		{ "%S%P.dwp", NULL },
		{ "%R%P.dwp", NULL },
		{ "%S/%F.dwp", NULL },
		{ "%S%D/.debug/%F.dwp", NULL },
		{ "%S/usr/lib/debug%P.dwp", NULL },
		{ "%S/usr/lib/debug/.build-id/%I.dwp", NULL },
	};
	struct tacho_search_keys keys = { image, .build_id = tacho_image_build_id(image) };

	for (size_t i = 0; i < TACHO_COUNT(places); i++) {
		keys.debug_link =
			places[i].beside && places[i].beside[0] == '/' ? places[i].beside : NULL;
		if (try_package(&keys, places[i].pattern, found))
			return;
	}
}

static void *load_package(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	if (!files || !files->debug || !tacho_elf_may_have_split_dwarf(files->debug))
		return NULL;

	struct packaged_dwarf *found = calloc(1, sizeof(*found));

	if (found)
		find_package(image, files, found);
	return found;
}

static void free_package(void *part)
{
	struct packaged_dwarf *found = part;

	tacho_vec_each(unit, &found->units) {
		dwarf_end((*unit)->dwarf);
		elf_end((*unit)->elf);
		free(*unit);
	}
	tacho_vec_fini(&found->units);
	package_fini(&found->best);
	free(found);
}

static struct packaged_dwarf *packaged_dwarf_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_PACKAGE, load_package,
						      free_package };

	return tacho_image_part(image, &part);
}

Elf *tacho_image_package(const struct tacho_image *image, const char **out_path)
{
	const struct packaged_dwarf *found = packaged_dwarf_of(image);

	*out_path = found ? found->best.path : NULL;
	return found ? found->best.file.elf : NULL;
}

bool tacho_image_has_package_file(const struct tacho_image *image)
{
	const struct packaged_dwarf *found = packaged_dwarf_of(image);

	return found && found->has_candidate;
}

static bool put_in_order(void *structs, size_t size, Elf_Type type, unsigned byte_order)
{
	Elf_Data data = { structs, type, EV_CURRENT, .d_size = size };

	return elf64_xlatetof(&data, &data, byte_order);
}

/* Each section is the first byte of the file, until it is given its contents. */
static bool write_headers(struct unit_headers *headers, const GElf_Ehdr *package)
{
	const unsigned byte_order = package->e_ident[EI_DATA];
	int length = 1;

	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     (unsigned char)byte_order, EV_CURRENT },
		.e_type = ET_REL,
		.e_machine = package->e_machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct unit_headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = TACHO_COUNT(headers->sections),
		.e_shstrndx = SECTION_COUNT + 1,
	};
	for (size_t i = 0; i < SECTION_COUNT; i++) {
		headers->sections[i + 1] =
			(Elf64_Shdr){ (Elf64_Word)length, SHT_PROGBITS, .sh_size = 1 };
		length +=
			1 + sprintf(headers->names + length, ".debug_%s", package_sections[i].name);
	}
	headers->sections[SECTION_COUNT + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct unit_headers, names),
			      .sh_size = sizeof(headers->names) };
	return put_in_order(&headers->file, sizeof(headers->file), ELF_T_EHDR, byte_order) &&
	       put_in_order(headers->sections, sizeof(headers->sections), ELF_T_SHDR, byte_order);
}

static bool open_unit(const struct package *package, uint32_t row, struct packaged_unit *unit)
{
	if (!write_headers(&unit->headers, &package->file.header))
		return false;
	unit->elf = elf_memory((char *)&unit->headers, sizeof(unit->headers));
	for (enum package_section section = 0; section < SECTION_COUNT; section++) {
		const struct tacho_cursor part = part_of(package, row, section);

		if (!tacho_elf_set_contents(elf_getscn(unit->elf, section + 1), part.pos,
					    part.left))
			return false;
	}
	unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
	return unit->dwarf;
}

const struct tacho_split_tables *tacho_package_unit(const struct tacho_image *image,
						    Dwarf_Die *skeleton, Dwarf_Die *out_root)
{
	struct packaged_dwarf *found = packaged_dwarf_of(image);
	uint64_t id, own_id;
	const uint32_t row = found && id_of(skeleton->cu, DW_UT_skeleton, &id)
				     ? row_of(&found->best.index, id)
				     : 0;
	Dwarf_CU *cu;

	if (!row || !tacho_vec_reserve(&found->units, 1))
		return NULL;

	struct packaged_unit *unit = calloc(1, sizeof(*unit));

	if (!unit)
		return NULL;
	found->units.items[found->units.count++] = unit;
	if (!open_unit(&found->best, row, unit) ||
	    dwarf_get_units(unit->dwarf, NULL, &cu, NULL, NULL, out_root, NULL) != 0 ||
	    !id_of(cu, DW_UT_split_compile, &own_id) || own_id != id) {
		tacho_image_warn_damaged(image, TACHO_DEBUG_TABLES);
		return NULL;
	}
	unit->tables = tacho_split_tables_of(skeleton, part_of(&found->best, row, SECTION_RANGES));
	return &unit->tables;
}
