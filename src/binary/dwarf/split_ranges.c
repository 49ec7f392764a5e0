#include "binary/dwarf/split_ranges.h"

#include <dwarf.h>

#include "binary/dwarf/dwarf_file.h"

/* A header of .debug_rnglists, after its length: a version, two sizes and a count. */
#define LISTS_HEADER_BYTES 8

static uint64_t take_sized(struct tacho_cursor *cur, size_t size)
{
	return size == sizeof(uint64_t) ? tacho_cursor_u64(cur) : tacho_cursor_u32(cur);
}

static struct tacho_cursor after(struct tacho_cursor cur, uint64_t count, size_t size)
{
	tacho_cursor_take(&cur, count, size);
	return cur;
}

/* An offset or an index as it is stored: libdw would check it against tables that it lacks. */
static bool stored_number(const struct tacho_split_tables *tables, Dwarf_Attribute value,
			  Dwarf_Word *out)
{
	value.code = DW_AT_const_value;
	if (value.form == DW_FORM_sec_offset)
		value.form =
			tables->offset_size == sizeof(uint64_t) ? DW_FORM_data8 : DW_FORM_data4;
	return dwarf_formudata(&value, out) == 0;
}

static struct tacho_cursor from_base(const struct tacho_split_tables *tables,
				     struct tacho_cursor section, Dwarf_Die *skeleton,
				     unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Word base = 0;

	if (dwarf_attr(skeleton, attribute, &value) && !stored_number(tables, value, &base))
		section.overrun = true;
	return after(section, base, 1);
}

struct tacho_split_tables tacho_split_tables_of(Dwarf_Die *skeleton, struct tacho_cursor own_lists)
{
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	struct tacho_split_tables tables = { 0 };
	Dwarf_Addr low_pc;

	dwarf_cu_info(skeleton->cu, &tables.version, NULL, NULL, NULL, NULL, &tables.address_size,
		      &tables.offset_size);

	const bool is_gnu = tables.version < 5;

	tables.base_addr = dwarf_lowpc(skeleton, &low_pc) == 0 ? low_pc : 0;
	tables.addresses = from_base(&tables, tacho_dwarf_section(elf, "addr"), skeleton,
				     is_gnu ? DW_AT_GNU_addr_base : DW_AT_addr_base);
	if (own_lists.left) {
		const size_t length_bytes = tables.offset_size == sizeof(uint64_t) ? 12 : 4;

		tables.section = own_lists;
		tables.lists = after(own_lists, length_bytes + LISTS_HEADER_BYTES, 1);
	} else {
		/* GCC 10 leaves DWARF 5's lists with the skeleton, as DWARF 4's always are. */
		tables.section = tacho_dwarf_section(elf, is_gnu ? "ranges" : "rnglists");
		tables.lists = from_base(&tables, tables.section, skeleton,
					 is_gnu ? DW_AT_GNU_ranges_base : DW_AT_rnglists_base);
	}
	return tables;
}

struct range_reader {
	const struct tacho_split_tables *tables;
	struct tacho_cursor list; /* has overrun once anything is damaged */
	tacho_range_visitor *visit;
	void *context;
};

static uint64_t address_at(struct range_reader *reader, uint64_t index)
{
	const struct tacho_split_tables *tables = reader->tables;
	struct tacho_cursor slot = after(tables->addresses, index, tables->address_size);
	const uint64_t address = take_sized(&slot, tables->address_size);

	reader->list.overrun |= slot.overrun;
	return address;
}

static void give(struct range_reader *reader, uint64_t start, uint64_t end)
{
	if (!reader->list.overrun)
		reader->visit(reader->context, start, end);
}

static void read_pairs(struct range_reader *reader)
{
	const size_t size = reader->tables->address_size;
	const uint64_t sets_base = size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;

	for (uint64_t base = reader->tables->base_addr;;) {
		const uint64_t start = take_sized(&reader->list, size);
		const uint64_t end = take_sized(&reader->list, size);

		if (!start && !end)
			return;
		if (start == sets_base)
			base = end;
		else
			give(reader, base + start, base + end);
	}
}

static uint64_t take_address(struct range_reader *reader, bool is_index)
{
	return is_index ? address_at(reader, tacho_cursor_uleb(&reader->list))
			: take_sized(&reader->list, reader->tables->address_size);
}

static void read_entries(struct range_reader *reader)
{
	struct tacho_cursor *list = &reader->list;
	uint64_t base = reader->tables->base_addr, start;

	for (uint8_t kind; (kind = tacho_cursor_u8(list)) != DW_RLE_end_of_list;) {
		switch (kind) {
		case DW_RLE_base_addressx:
		case DW_RLE_base_address:
			base = take_address(reader, kind == DW_RLE_base_addressx);
			break;
		case DW_RLE_startx_endx:
		case DW_RLE_start_end:
			start = take_address(reader, kind == DW_RLE_startx_endx);
			give(reader, start, take_address(reader, kind == DW_RLE_startx_endx));
			break;
		case DW_RLE_startx_length:
		case DW_RLE_start_length:
			start = take_address(reader, kind == DW_RLE_startx_length);
			give(reader, start, start + tacho_cursor_uleb(list));
			break;
		case DW_RLE_offset_pair:
			start = base + tacho_cursor_uleb(list);
			give(reader, start, base + tacho_cursor_uleb(list));
			break;
		default:
			list->overrun = true;
		}
	}
}

static void read_list(struct range_reader *reader, Dwarf_Attribute value)
{
	const struct tacho_split_tables *tables = reader->tables;
	Dwarf_Word number;

	if (!stored_number(tables, value, &number)) {
		reader->list.overrun = true;
	} else if (value.form == DW_FORM_rnglistx) {
		struct tacho_cursor slot = after(tables->lists, number, tables->offset_size);

		reader->list = after(tables->lists, take_sized(&slot, tables->offset_size), 1);
		reader->list.overrun |= slot.overrun;
	} else {
		reader->list =
			after(tables->version < 5 ? tables->lists : tables->section, number, 1);
	}
	(tables->version < 5 ? read_pairs : read_entries)(reader);
}

static bool is_address(const Dwarf_Attribute *value)
{
	return value->form == DW_FORM_addr || value->form == DW_FORM_addrx ||
	       value->form == DW_FORM_GNU_addr_index ||
	       (value->form >= DW_FORM_addrx1 && value->form <= DW_FORM_addrx4);
}

/* An address; or for the end of a range, a size. */
static uint64_t value_of(struct range_reader *reader, Dwarf_Attribute *value)
{
	Dwarf_Word number = 0;

	if (value->form == DW_FORM_addr ? dwarf_formaddr(value, &number) != 0
					: !stored_number(reader->tables, *value, &number))
		reader->list.overrun = true;
	return is_address(value) && value->form != DW_FORM_addr ? address_at(reader, number)
								: number;
}

bool tacho_split_ranges_each(const struct tacho_split_tables *tables, Dwarf_Die *die,
			     tacho_range_visitor *visit, void *context)
{
	struct range_reader reader = { tables, .visit = visit, .context = context };
	Dwarf_Attribute low, high, list;

	if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high)) {
		const uint64_t start = value_of(&reader, &low);

		give(&reader, start, value_of(&reader, &high) + (is_address(&high) ? 0 : start));
	} else if (dwarf_attr(die, DW_AT_ranges, &list)) {
		read_list(&reader, list);
	}
	return !reader.list.overrun;
}
