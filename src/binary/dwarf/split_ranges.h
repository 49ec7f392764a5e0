/*
 * The addresses of the entries of a split unit, which keeps only indexes into its skeleton's
 * tables. libdw finds those tables only for a .dwo file that it has opened by itself.
 */
#ifndef TACHO_BINARY_DWARF_SPLIT_RANGES_H
#define TACHO_BINARY_DWARF_SPLIT_RANGES_H

#include <elfutils/libdw.h>

#include "base/cursor.h"

struct tacho_split_tables {
	struct tacho_cursor addresses; /* from the unit's first */
	struct tacho_cursor lists;     /* of ranges, from the unit's first list or offset of one */
	struct tacho_cursor section;   /* that has them */
	uint64_t base_addr;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
};

/** `own_lists` is the split unit's .debug_rnglists.dwo, which may be empty. */
struct tacho_split_tables tacho_split_tables_of(Dwarf_Die *skeleton, struct tacho_cursor own_lists);

typedef void tacho_range_visitor(void *context, uint64_t start, uint64_t end);

/** Visit each range of addresses that an entry covers; false if they are damaged. */
bool tacho_split_ranges_each(const struct tacho_split_tables *tables, Dwarf_Die *die,
			     tacho_range_visitor *visit, void *context);

#endif
