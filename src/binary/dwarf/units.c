#include "binary/dwarf/units.h"

#include <dwarf.h>

#include "binary/dwarf/package.h"

/* How deep entries may nest. Heavy inlining reaches about a hundred. */
#define MAX_NESTING 1000

struct read_unit {
	uint64_t cu;
	struct tacho_unit *unit;
};

struct unit_reader {
	struct tacho_units *units;
	struct tacho_unit *unit;
	unsigned depth;
	uint32_t routine, scope; /* that the next entry is in */
};

enum role {
	HOLDS_ENTRIES = 1 << 0, /* that may be of use */
	IS_SCOPE = 1 << 1,
	IS_FUNCTION = 1 << 2,
	IS_INLINED = 1 << 3,
};

static const uint8_t roles[] = {
	[DW_TAG_namespace] = HOLDS_ENTRIES | IS_SCOPE,
	[DW_TAG_module] = HOLDS_ENTRIES | IS_SCOPE,
	[DW_TAG_class_type] = HOLDS_ENTRIES | IS_SCOPE,
	[DW_TAG_structure_type] = HOLDS_ENTRIES | IS_SCOPE,
	[DW_TAG_union_type] = HOLDS_ENTRIES | IS_SCOPE,
	[DW_TAG_enumeration_type] = HOLDS_ENTRIES | IS_SCOPE, /* Rust's have methods */
	[DW_TAG_subprogram] = HOLDS_ENTRIES | IS_SCOPE | IS_FUNCTION,
	[DW_TAG_inlined_subroutine] = HOLDS_ENTRIES | IS_INLINED,
	[DW_TAG_lexical_block] = HOLDS_ENTRIES,
	[DW_TAG_try_block] = HOLDS_ENTRIES,
	[DW_TAG_catch_block] = HOLDS_ENTRIES,
};

static bool allocated(struct tacho_units *units, bool success)
{
	units->out_of_memory |= !success;
	return success;
}

static bool sound(const struct tacho_units *units, bool success)
{
	if (!success)
		tacho_image_warn_damaged(units->image, TACHO_DEBUG_TABLES);
	return success;
}

static bool add_range(struct tacho_units *units, struct tacho_ranges *ranges,
		      struct tacho_range range)
{
	return range.start >= units->code_start && range.start < range.end &&
	       allocated(units, tacho_vec_push(ranges, range));
}

/* Where the ranges of one entry go. */
struct range_sink {
	struct tacho_units *units;
	struct tacho_ranges *ranges;
	uint32_t parent, id;
};

static void take_range(void *context, uint64_t start, uint64_t end)
{
	const struct range_sink *sink = context;

	add_range(sink->units, sink->ranges,
		  (struct tacho_range){ start, end, sink->parent, sink->id });
}

/* Whether the entry has any code. `split` may be NULL. */
static bool add_ranges(struct range_sink sink, Dwarf_Die *die,
		       const struct tacho_split_tables *split)
{
	const size_t count = sink.ranges->count;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while (!split && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		take_range(&sink, start, end);
	sound(sink.units, split ? tacho_split_ranges_each(split, die, take_range, &sink) : at == 0);
	return sink.ranges->count > count;
}

bool tacho_unit_die(const struct tacho_unit *unit, void *die_addr, Dwarf_Die *out)
{
	return dwarf_die_addr_die(dwarf_cu_getdwarf(unit->root.cu), die_addr, out) &&
	       out->cu == unit->root.cu;
}

static void enter_routine(struct unit_reader *reader, Dwarf_Die *die, uint32_t caller)
{
	struct tacho_unit *unit = reader->unit;
	size_t id = unit->routines.count;

	reader->routine = TACHO_NO_ID;
	if (allocated(reader->units, tacho_vec_reserve(&unit->routines, 1)) &&
	    (caller != TACHO_NO_ID ||
	     add_ranges((struct range_sink){ reader->units, &unit->ranges, caller, (uint32_t)id },
			die, unit->split))) {
		unit->routines.items[unit->routines.count++] =
			(struct tacho_routine){ .die_addr = die->addr, .caller = caller };
		reader->routine = (uint32_t)id;
	}
}

/* Few of a unit's functions have samples, and the calls in the others are most of its entries. */
const struct tacho_ranges *tacho_unit_calls(struct tacho_units *units, struct tacho_unit *unit,
					    uint32_t function)
{
	struct tacho_routine *routines = unit->routines.items, *holder = &routines[function];
	Dwarf_Die call;

	if (holder->calls)
		return holder->calls;
	holder->calls = tacho_arena_new(&units->arena, struct tacho_ranges);
	if (!allocated(units, holder->calls))
		return NULL;
	for (uint32_t id = function + 1; id < holder->end; id++)
		if (routines[id].caller != TACHO_NO_ID &&
		    tacho_unit_die(unit, routines[id].die_addr, &call))
			add_ranges((struct range_sink){ units, holder->calls, routines[id].caller,
							id },
				   &call, unit->split);
	tacho_ranges_sort(holder->calls);
	return holder->calls;
}

static void *read_children(struct unit_reader reader, Dwarf_Die *die);

static void *read_scope(struct unit_reader reader, Dwarf_Die *die)
{
	struct tacho_unit *unit = reader.unit;
	struct tacho_scope scope = { die->addr, NULL, reader.scope };

	reader.scope = (uint32_t)unit->scopes.count;
	if (!allocated(reader.units, tacho_vec_push(&unit->scopes, scope)))
		return NULL;

	void *end = read_children(reader, die);

	unit->scopes.items[reader.scope].die_end = end;
	return end;
}

/* Returns what follows its children, or NULL if they were not all read. */
static void *read_entry(struct unit_reader reader, Dwarf_Die *die)
{
	unsigned tag = (unsigned)dwarf_tag(die);
	unsigned role = tag < TACHO_COUNT(roles) ? roles[tag] : 0;

	if (role & IS_FUNCTION)
		enter_routine(&reader, die, TACHO_NO_ID);
	else if (role & IS_INLINED && reader.routine != TACHO_NO_ID)
		enter_routine(&reader, die, reader.routine);
	if (!(role & HOLDS_ENTRIES) || dwarf_haschildren(die) <= 0)
		return NULL;

	void *end = role & IS_SCOPE ? read_scope(reader, die) : read_children(reader, die);

	if (role & IS_FUNCTION && reader.routine != TACHO_NO_ID)
		reader.unit->routines.items[reader.routine].end =
			(uint32_t)reader.unit->routines.count;
	return end;
}

/*
 * As dwarf_siblingof, which would pass over the children again, once for each level of nesting.
 * At the end of a list, `next->addr` is the zero that ends it.
 */
static int find_sibling(const struct tacho_unit *unit, Dwarf_Die *die, void *children_end,
			Dwarf_Die *next)
{
	if (children_end && tacho_unit_die(unit, children_end, next))
		return *(const unsigned char *)children_end == 0;
	return dwarf_siblingof(die, next);
}

static void *read_children(struct unit_reader reader, Dwarf_Die *die)
{
	Dwarf_Die child, next = { 0 };
	int status = ++reader.depth > MAX_NESTING ? -1 : dwarf_child(die, &child);

	for (; status == 0; child = next)
		status = find_sibling(reader.unit, &child, read_entry(reader, &child), &next);
	return sound(reader.units, status > 0) && next.addr ? (char *)next.addr + 1 : NULL;
}

static struct tacho_unit *find_unit(const struct tacho_units *units, const Dwarf_Die *die)
{
	uint64_t cu = (uintptr_t)die->cu;
	const struct read_unit *entry = tacho_table_find(&units->read, &cu);

	return entry ? entry->unit : NULL;
}

static bool file_unit(struct tacho_units *units, const Dwarf_Die *root, struct tacho_unit *unit)
{
	uint64_t cu = (uintptr_t)root->cu;
	struct read_unit *entry = tacho_table_get(&units->read, &cu);

	if (entry)
		entry->unit = unit;
	return allocated(units, entry);
}

static void read_unit(struct tacho_units *units, struct tacho_unit *unit, Dwarf_Die root,
		      const struct tacho_split_tables *split)
{
	unit->root = root;
	unit->split = split;
	unit->routines.count = unit->ranges.count = unit->scopes.count = 0;
	if (file_unit(units, &unit->root, unit))
		read_children((struct unit_reader){ units, unit, 0, TACHO_NO_ID, TACHO_NO_ID },
			      &unit->root);
	tacho_ranges_sort(&unit->ranges);
}

/*
 * The id that ties a split unit to its skeleton is a hash of names and types, and may stay the same
 * when the code changes. The sizes of the functions then seldom do.
 */
static bool fits_symbols(const struct tacho_units *units, const struct tacho_unit *unit)
{
	tacho_vec_each(range, &unit->ranges) {
		uint64_t offset;
		Dwarf_Die die;

		if (!tacho_image_offset(units->image, range->start, &offset))
			continue;

		const struct tacho_symbol *symbol = tacho_image_symbol(units->image, offset);

		if (symbol && symbol->is_function && !symbol->sizeless && symbol->start == offset &&
		    symbol->end - symbol->start != range->end - range->start &&
		    tacho_unit_die(unit, unit->routines.items[range->id].die_addr, &die) &&
		    dwarf_hasattr(&die, DW_AT_high_pc))
			return false;
	}
	return true;
}

static bool read_split_unit(struct tacho_units *units, struct tacho_unit *unit)
{
	const struct tacho_image *image = units->image;
	Dwarf_Die root;
	const struct tacho_split_tables *split = tacho_package_unit(image, &unit->line_root, &root);

	if (split) {
		read_unit(units, unit, root, split);
		if (fits_symbols(units, unit))
			return true;
	}

	const bool has_dwo = tacho_dwarf_follow_skeleton(image, &unit->line_root, &root);

	if (has_dwo) {
		read_unit(units, unit, root, NULL);
		if (fits_symbols(units, unit))
			return true;
	}
	if (split || has_dwo || tacho_image_has_package_file(image))
		tacho_image_warn_no_inlines(
			image, "its .dwp or .dwo files are damaged, or of another build",
			"build it again, and make its .dwp again if it has one");
	else
		tacho_image_warn_no_inlines(
			image, "cannot find its .dwo files or its .dwp",
			"put them back where they were built, or beside the program");
	return false;
}

static bool is_skeleton(const Dwarf_Die *root)
{
	uint8_t type;

	return dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
	       type == DW_UT_skeleton;
}

struct tacho_unit *tacho_units_of(struct tacho_units *units, Dwarf_Die *die)
{
	struct tacho_unit *unit = find_unit(units, die);

	if (unit)
		return unit;
	unit = tacho_arena_new(&units->arena, struct tacho_unit);
	if (!allocated(units, unit) || !dwarf_diecu(die, &unit->line_root, NULL, NULL) ||
	    !file_unit(units, &unit->line_root, unit))
		return NULL;
	if (!is_skeleton(&unit->line_root) || !read_split_unit(units, unit))
		read_unit(units, unit, unit->line_root, NULL);
	return unit;
}

static void list_by_aranges(struct tacho_units *units)
{
	Dwarf_Aranges *aranges;
	size_t count;

	if (dwarf_getaranges(units->dwarf, &aranges, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off root;

		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &root) == 0 &&
		    allocated(units, tacho_vec_push(&units->roots, root)))
			add_range(units, &units->ranges,
				  (struct tacho_range){ start, start + size, TACHO_NO_ID,
							(uint32_t)units->roots.count - 1 });
	}
	tacho_ranges_sort(&units->ranges);
}

/* Some compilers write no .debug_aranges, and their objects may be linked with others that do. */
static void list_the_rest(struct tacho_units *units)
{
	struct tacho_table listed = TACHO_TABLE(Dwarf_Off, Dwarf_Off);
	Dwarf_CU *cu = NULL;
	Dwarf_Die root;
	int status;

	units->all_listed = true;
	tacho_vec_each(offset, &units->roots)
		allocated(units, tacho_table_get(&listed, offset));
	while ((status = dwarf_get_units(units->dwarf, cu, &cu, NULL, NULL, &root, NULL)) == 0) {
		Dwarf_Off offset = dwarf_dieoffset(&root);

		if (sound(units, root.addr) && !tacho_table_find(&listed, &offset) &&
		    allocated(units, tacho_vec_push(&units->roots, offset)))
			add_ranges((struct range_sink){ units, &units->ranges, TACHO_NO_ID,
							(uint32_t)units->roots.count - 1 },
				   &root, NULL);
	}
	sound(units, status > 0);
	tacho_table_fini(&listed);
	tacho_ranges_sort(&units->ranges);
}

struct tacho_unit *tacho_units_at(struct tacho_units *units, uint64_t elf_addr)
{
	const struct tacho_range *range = tacho_ranges_find(&units->ranges, TACHO_NO_ID, elf_addr);
	Dwarf_Die root;

	if (!range && !units->all_listed) {
		list_the_rest(units);
		return tacho_units_at(units, elf_addr);
	}
	if (!range ||
	    !sound(units, dwarf_offdie(units->dwarf, units->roots.items[range->id], &root)))
		return NULL;
	return tacho_units_of(units, &root);
}

static uint64_t find_code_start(Elf *elf)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			start = TACHO_MIN(start, header.sh_addr);
	return start;
}

static void *load_units(const struct tacho_image *image)
{
	Dwarf *dwarf = tacho_image_dwarf(image);
	struct tacho_units *units = dwarf ? calloc(1, sizeof(*units)) : NULL;

	if (!units)
		return NULL;
	units->image = image;
	units->dwarf = dwarf;
	units->code_start = find_code_start(dwarf_getelf(dwarf));
	units->read = TACHO_TABLE(uint64_t, struct read_unit);
	units->names = TACHO_TABLE(uint64_t, struct tacho_named_entry);
	list_by_aranges(units);
	return units;
}

struct tacho_unit *tacho_units_nth(const struct tacho_units *units, uint32_t index)
{
	return ((struct read_unit *)tacho_table_at(&units->read, index))->unit;
}

static void free_units(void *part)
{
	struct tacho_units *units = part;

	for (uint32_t id = 0; id < units->read.count; id++) {
		struct tacho_unit *unit = tacho_units_nth(units, id);

		tacho_vec_each(routine, &unit->routines)
			if (routine->calls)
				tacho_vec_fini(routine->calls);
		tacho_vec_fini(&unit->routines);
		tacho_vec_fini(&unit->ranges);
		tacho_vec_fini(&unit->scopes);
		tacho_vec_fini(&unit->paths);
	}
	tacho_vec_fini(&units->roots);
	tacho_vec_fini(&units->ranges);
	tacho_table_fini(&units->read);
	tacho_table_fini(&units->names);
	tacho_arena_fini(&units->arena);
	free(units);
}

struct tacho_units *tacho_image_units(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_LINES, load_units, free_units };

	return tacho_image_part(image, &part);
}
