/* Qualified names for DWARF entries: from the linker's name, or else from the scopes around. */
#include <dwarf.h>

#include "binary/demangle/demangle.h"
#include "binary/dwarf/units.h"

/* Damaged entries can refer to each other in a ring. */
#define MAX_REFERENCES 16
#define MAX_SCOPES 64
/* Newer than libdw 0.188. */
#define LANG_ADA_2005 0x2e
#define LANG_ADA_2012 0x2f

struct declaration {
	Dwarf_Die die; /* the entry that stands in the scope it belongs to */
	const char *name, *linker_name;
};

static const char *string_of(Dwarf_Die *die, unsigned attribute, const char *found)
{
	return found ? found : tacho_dwarf_string(die, attribute);
}

/* libdw 0.188 looks for these in the wrong file. They are laid out as the form that they replace.
 */
static Dwarf_Attribute *as_gnu_reference(Dwarf_Attribute *value)
{
	if (value && value->form == DW_FORM_ref_sup4)
		value->form = DW_FORM_GNU_ref_alt;
	return value;
}

static bool follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	Dwarf_Die target;

	if (!dwarf_formref_die(as_gnu_reference(dwarf_attr(die, attribute, &value)), &target))
		return false;
	*die = target;
	return true;
}

static struct declaration find_declaration(const Dwarf_Die *die)
{
	struct declaration found = { .die = *die };

	for (unsigned i = 0; i < MAX_REFERENCES; i++) {
		found.name = string_of(&found.die, DW_AT_name, found.name);
		found.linker_name = string_of(&found.die, DW_AT_linkage_name, found.linker_name);
		found.linker_name =
			string_of(&found.die, DW_AT_MIPS_linkage_name, found.linker_name);
		if (!follow(&found.die, DW_AT_abstract_origin) &&
		    !follow(&found.die, DW_AT_specification) &&
		    !follow(&found.die, DW_AT_signature))
			break;
	}
	return found;
}

static bool find_scope(struct tacho_units *units, Dwarf_Die *die, Dwarf_Die *out)
{
	const struct tacho_unit *unit = tacho_units_of(units, die);
	size_t low = 0, high = unit ? unit->scopes.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (unit->scopes.items[middle].die_addr < die->addr)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t id = low ? (uint32_t)low - 1 : TACHO_NO_ID; id != TACHO_NO_ID;) {
		const struct tacho_scope *scope = &unit->scopes.items[id];

		if ((uintptr_t)die->addr < (uintptr_t)scope->die_end)
			return tacho_unit_die(unit, scope->die_addr, out);
		id = scope->parent;
	}
	return false;
}

static const char *name_for_unnamed(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
		return "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return "{unnamed type}";
	default:
		return "[unknown]";
	}
}

static bool add_linker_name(const struct tacho_units *units, const char *linker_name,
			    struct tacho_text *out)
{
	if (!tacho_image_opts(units->image)->no_demangle)
		return tacho_demangle(linker_name, out);
	tacho_text_add(out, linker_name);
	return true;
}

static bool is_in_ada_unit(Dwarf_Die *die)
{
	Dwarf_Die unit;
	const int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language == DW_LANG_Ada83 || language == DW_LANG_Ada95 ||
	       language == LANG_ADA_2005 || language == LANG_ADA_2012;
}

static void add_name(struct tacho_units *units, const Dwarf_Die *die, unsigned depth,
		     struct tacho_text *out)
{
	struct declaration found = find_declaration(die);
	const char *name = found.name ? found.name : found.linker_name;
	Dwarf_Die scope;

	if (found.linker_name && add_linker_name(units, found.linker_name, out))
		return;
	/* GNAT gives an entry its full name. */
	if (name && is_in_ada_unit(&found.die)) {
		if (tacho_image_opts(units->image)->no_demangle || !tacho_demangle_ada(name, out))
			tacho_text_add(out, name);
		return;
	}
	if (depth < MAX_SCOPES && find_scope(units, &found.die, &scope)) {
		add_name(units, &scope, depth + 1, out);
		tacho_text_add(out, "::");
	}
	tacho_text_add(out, name ? name : name_for_unnamed(&found.die));
}

const char *tacho_units_name(struct tacho_units *units, Dwarf_Die *die)
{
	Dwarf_Die origin = *die;

	follow(&origin, DW_AT_abstract_origin); /* which many inlined calls share */

	uint64_t key = (uintptr_t)origin.addr;
	struct tacho_named_entry *entry = tacho_table_get(&units->names, &key);

	if (entry && !entry->name) {
		TACHO_LOCAL(tacho_text) name = { 0 };

		add_name(units, &origin, 0, &name);
		if (!name.failed)
			entry->name = tacho_arena_strdup(&units->arena, tacho_text_string(&name));
	}
	if (entry && entry->name)
		return entry->name;
	units->out_of_memory = true;
	return "";
}
