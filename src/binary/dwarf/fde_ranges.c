/* Where functions begin and end, by the unwind tables. libdw keeps this to itself. */
#include <dwarf.h>

#include "base/cursor.h"
#include "base/table.h"
#include "binary/dwarf/cfi.h"
#include "binary/dwarf/dwarf.h"
#include "binary/dwarf/lines.h"
#include "binary/ranges.h"

#define ENCODING_FORMAT 0x0f
#define ENCODING_RELATIVE_TO 0x70

struct cie {
	uint64_t offset;
	uint8_t encoding; /* of its FDEs' addresses */
};

struct section_reader {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t elf_addr;
	bool is_eh_frame;
	struct tacho_table cies;
};

static struct tacho_cursor cursor_for(const struct section_reader *reader, const uint8_t *start,
				      size_t size)
{
	bool big_endian = reader->ident[EI_DATA] == ELFDATA2MSB;

	return (struct tacho_cursor){ start, size, big_endian != (BYTE_ORDER == BIG_ENDIAN),
				      false };
}

static uint64_t read_encoded(const struct section_reader *reader, struct tacho_cursor *cur,
			     uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return reader->ident[EI_CLASS] == ELFCLASS32 ? tacho_cursor_u32(cur)
							     : tacho_cursor_u64(cur);
	case DW_EH_PE_udata4:
		return tacho_cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)tacho_cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return tacho_cursor_u64(cur);
	default: /* linkers take no others for addresses */
		cur->overrun = true;
		return 0;
	}
}

static bool add_cie(struct section_reader *reader, uint64_t offset, const Dwarf_CIE *entry)
{
	struct tacho_cursor cur =
		cursor_for(reader, entry->augmentation_data, entry->augmentation_data_size);
	struct cie *cie = tacho_table_get(&reader->cies, &offset);

	if (!cie)
		return false;
	for (const char *letter = entry->augmentation; *letter; letter++) {
		if (*letter == 'R')
			cie->encoding = tacho_cursor_u8(&cur);
		else if (*letter == 'P')
			read_encoded(reader, &cur, tacho_cursor_u8(&cur));
		else if (*letter == 'L')
			tacho_cursor_u8(&cur);
	}
	return !cur.overrun;
}

static bool add_fde(const struct section_reader *reader, const Dwarf_FDE *fde,
		    struct tacho_ranges *out)
{
	const struct cie *cie = tacho_table_find(&reader->cies, &fde->CIE_pointer);

	if (!cie && reader->is_eh_frame) /* only .debug_frame may put a CIE after its FDEs */
		return false;

	uint8_t encoding = cie ? cie->encoding : DW_EH_PE_absptr;
	struct tacho_cursor cur = cursor_for(reader, fde->start, (size_t)(fde->end - fde->start));
	uint64_t start = read_encoded(reader, &cur, encoding);
	uint64_t size = read_encoded(reader, &cur, encoding);

	if (cur.overrun || fde->start > fde->end)
		return false;
	if (!start || !size) /* code that the linker dropped */
		return true;
	if ((encoding & ENCODING_RELATIVE_TO) == DW_EH_PE_pcrel)
		start += reader->elf_addr + (uint64_t)(fde->start - (uint8_t *)reader->data->d_buf);
	return tacho_vec_push(out, (struct tacho_range){ start, start + size, TACHO_NO_ID, 0 });
}

static bool read_entries(struct section_reader *reader, struct tacho_ranges *out)
{
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;; offset = next) {
		int status = dwarf_next_cfi(reader->ident, reader->data, reader->is_eh_frame,
					    offset, &next, &entry);

		if (status != 0)
			return status > 0;
		if (dwarf_cfi_cie_p(&entry) ? !add_cie(reader, offset, &entry.cie)
					    : !add_fde(reader, &entry.fde, out))
			return false;
	}
}

/* False if it is damaged; what came before the damage is kept. */
static bool read_section(Elf *elf, const char *name, bool is_eh_frame, struct tacho_ranges *out)
{
	GElf_Shdr header;
	Elf_Scn *section = tacho_elf_section(elf, name, &header);

	if (!section)
		return true;

	struct section_reader reader = { (const unsigned char *)elf_getident(elf, NULL),
					 elf_getdata(section, NULL), header.sh_addr, is_eh_frame,
					 TACHO_TABLE(uint64_t, struct cie) };
	bool sound = reader.data && reader.data->d_buf && read_entries(&reader, out);

	tacho_table_fini(&reader.cies);
	return sound;
}

bool tacho_eh_frame_first_addr(Elf *elf, uint64_t *out_elf_addr)
{
	TACHO_AUTOFREE struct tacho_ranges ranges = { 0 };

	read_section(elf, ".eh_frame", true, &ranges);
	tacho_ranges_sort(&ranges);
	*out_elf_addr = ranges.count ? ranges.items[0].start : 0;
	return ranges.count;
}

static void *load_bounds(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	struct tacho_ranges *bounds = files ? calloc(1, sizeof(*bounds)) : NULL;

	if (!bounds)
		return NULL;

	/* libdw has inflated .debug_frame by now. */
	Elf *debug = dwarf_getelf(tacho_image_frame_dwarf(image));

	if (!read_section(files->runtime, ".eh_frame", true, bounds) ||
	    !read_section(debug, ".debug_frame", false, bounds))
		tacho_image_warn_damaged(image, TACHO_UNWIND_TABLES);
	tacho_ranges_sort(bounds);
	return bounds;
}

static void free_bounds(void *part)
{
	struct tacho_ranges *bounds = part;

	tacho_vec_fini(bounds);
	free(bounds);
}

bool tacho_image_function_bounds(const struct tacho_image *image, uint64_t offset,
				 uint64_t *out_start, uint64_t *out_end)
{
	static const struct tacho_image_part part = { TACHO_PART_BOUNDS, load_bounds, free_bounds };
	const struct tacho_ranges *bounds = tacho_image_part(image, &part);
	uint64_t elf_addr;

	if (!bounds || !tacho_image_elf_addr(image, offset, &elf_addr))
		return false;

	const struct tacho_range *range = tacho_ranges_find(bounds, TACHO_NO_ID, elf_addr);

	if (!range)
		return false;
	*out_start = offset - (elf_addr - range->start);
	*out_end = offset + (range->end - elf_addr);
	return true;
}
