/* The compilation units of an image, each read when first needed. Hold the image's lock. */
#ifndef TACHO_BINARY_DWARF_UNITS_H
#define TACHO_BINARY_DWARF_UNITS_H

#include "base/arena.h"
#include "base/table.h"
#include "binary/dwarf/dwarf.h"
#include "binary/ranges.h"

/** The code of a function, or of one inlined call. */
struct tacho_routine {
	void *die_addr;
	const char *name;	    /* NULL until it is first asked for */
	uint32_t caller;	    /* TACHO_NO_ID for a function */
	uint32_t end;		    /* of a function: the first routine after those within it */
	struct tacho_ranges *calls; /* see tacho_unit_calls */
};

/** A namespace, type or function, whose name qualifies the names in it. */
struct tacho_scope {
	void *die_addr, *die_end;
	uint32_t parent; /* TACHO_NO_ID at the top */
};

struct tacho_unit {
	Dwarf_Die line_root;			/* has the line table */
	Dwarf_Die root;				/* has the entries; it differs for split DWARF */
	const struct tacho_split_tables *split; /* NULL unless `root` is in a package */
	TACHO_VEC(struct tacho_routine) routines;
	struct tacho_ranges ranges;	      /* of functions */
	TACHO_VEC(struct tacho_scope) scopes; /* in the order of their entries */
	TACHO_VEC(const char *) paths;	      /* by file number; NULL until first asked for */
};

struct tacho_named_entry {
	uint64_t die_addr;
	const char *name;
};

struct tacho_units {
	const struct tacho_image *image;
	Dwarf *dwarf;
	uint64_t code_start; /* ranges below it are of code that the linker dropped */
	TACHO_VEC(Dwarf_Off) roots;
	struct tacho_ranges ranges; /* of roots */
	bool all_listed;	    /* not just those in .debug_aranges */
	struct tacho_table read;    /* struct tacho_unit *, by Dwarf_CU * */
	struct tacho_table names;   /* of struct tacho_named_entry */
	struct tacho_arena arena;
	bool out_of_memory; /* sticks */
};

/** NULL if the image has no DWARF. */
struct tacho_units *tacho_image_units(const struct tacho_image *image);

/** The unit with the code at this address, or NULL. */
struct tacho_unit *tacho_units_at(struct tacho_units *units, uint64_t elf_addr);

/** The unit that an entry is in, or NULL. */
struct tacho_unit *tacho_units_of(struct tacho_units *units, Dwarf_Die *die);

/** One of the `read.count` units that have been read. */
struct tacho_unit *tacho_units_nth(const struct tacho_units *units, uint32_t index);

/** The ranges of a function's inlined calls, each within its caller's. NULL without memory. */
const struct tacho_ranges *tacho_unit_calls(struct tacho_units *units, struct tacho_unit *unit,
					    uint32_t function);

/** The entry at an address that was kept for it; false if that is outside the unit. */
bool tacho_unit_die(const struct tacho_unit *unit, void *die_addr, Dwarf_Die *out);

/** The qualified name of what an entry describes or is an instance of. Never NULL. */
const char *tacho_units_name(struct tacho_units *units, Dwarf_Die *die);

#endif
