#include "binary/dwarf/checksums.h"

#include <dwarf.h>

#include "binary/dwarf/dwarf_file.h"
#include "binary/dwarf/units.h"

#define MD5_BYTES 16

/* libiberty has it, but does not install its header. */
void *md5_buffer(const char *bytes, size_t size, void *out);

/* Every form takes at least a byte, which bounds the time for a damaged table. */
static void skip_form(struct tacho_cursor *cur, uint64_t form, size_t offset_size)
{
	static const uint8_t sizes[] = { [DW_FORM_data1] = 1,
					 [DW_FORM_data2] = 2,
					 [DW_FORM_data4] = 4,
					 [DW_FORM_data8] = 8,
					 [DW_FORM_data16] = 16 };

	if (form == DW_FORM_string)
		tacho_cursor_string(cur);
	else if (form == DW_FORM_udata)
		tacho_cursor_uleb(cur);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp || form == DW_FORM_strp_sup ||
		 form == DW_FORM_GNU_strp_alt)
		tacho_cursor_take(cur, offset_size, 1);
	else if (form < TACHO_COUNT(sizes) && sizes[form])
		tacho_cursor_take(cur, sizes[form], 1);
	else
		cur->overrun = true;
}

/* Step through a table of directories or files, as far as the checksum of entry `wanted`. */
static const void *read_entries(struct tacho_cursor *cur, size_t offset_size, uint64_t wanted)
{
	const uint8_t fields = tacho_cursor_u8(cur);
	const struct tacho_cursor formats = *cur;

	for (unsigned i = 0; i < 2U * fields; i++)
		tacho_cursor_uleb(cur);
	for (uint64_t entry = 0, count = tacho_cursor_uleb(cur);
	     entry < count && fields && !cur->overrun; entry++) {
		struct tacho_cursor format = formats;

		for (unsigned i = 0; i < fields; i++) {
			const uint64_t content = tacho_cursor_uleb(&format),
				       form = tacho_cursor_uleb(&format);

			if (entry == wanted && content == DW_LNCT_MD5 && form == DW_FORM_data16)
				return tacho_cursor_take(cur, 1, MD5_BYTES);
			skip_form(cur, form, offset_size);
		}
	}
	return NULL;
}

/* libdw skips the checksums. NULL if there is none. */
static const void *find_checksum(Elf *elf, struct tacho_unit *unit, uint64_t file)
{
	struct tacho_cursor cur = tacho_dwarf_section(elf, "line");
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(&unit->line_root, DW_AT_stmt_list, &attribute), &offset) !=
	    0)
		return NULL;
	tacho_cursor_take(&cur, offset, 1);

	const size_t offset_size = tacho_cursor_u32(&cur) == UINT32_MAX ? 8 : 4;
	tacho_cursor_take(&cur, offset_size == 8, 8);
	if (tacho_cursor_u16(&cur) != 5)
		return NULL;
	/* Two sizes, the header's length, and five parameters of the line program. */
	tacho_cursor_take(&cur, 2 + offset_size + 5, 1);
	tacho_cursor_take(&cur, tacho_cursor_u8(&cur) - 1U, 1); /* the opcodes' lengths */
	read_entries(&cur, offset_size, UINT64_MAX);
	return read_entries(&cur, offset_size, file);
}

enum tacho_checksum_result tacho_image_compare_source(const struct tacho_image *image,
						      const char *path, struct tacho_bytes text)
{
	static const unsigned char unset[MD5_BYTES];
	struct tacho_units *units = tacho_image_units(image);
	enum tacho_checksum_result result = TACHO_CHECKSUM_ABSENT;
	uint32_t actual[MD5_BYTES / sizeof(uint32_t)];

	if (!units)
		return result;
	md5_buffer(text.data, text.size, actual);
	tacho_image_lock(image);
	/* Units that were compiled at different times may have seen different headers. */
	for (uint32_t id = 0; id < units->read.count && result != TACHO_CHECKSUM_DIFFERENT; id++) {
		struct tacho_unit *unit = tacho_units_nth(units, id);

		for (size_t file = 0; unit && file < unit->paths.count; file++) {
			const char *known = unit->paths.items[file];
			const void *wanted =
				known && strcmp(known, path) == 0
					? find_checksum(dwarf_getelf(units->dwarf), unit, file)
					: NULL;

			if (wanted && memcmp(wanted, unset, MD5_BYTES) != 0 &&
			    result != TACHO_CHECKSUM_DIFFERENT)
				result = memcmp(wanted, actual, MD5_BYTES) == 0
						 ? TACHO_CHECKSUM_EQUAL
						 : TACHO_CHECKSUM_DIFFERENT;
		}
	}
	tacho_image_unlock(image);
	return result;
}
