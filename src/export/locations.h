/*
 * A stack table as pprof and OTLP have it: stacks of locations, each of which is an address with
 * the calls that are inlined there. Locations and functions are numbered from 1.
 */
#ifndef TACHO_EXPORT_LOCATIONS_H
#define TACHO_EXPORT_LOCATIONS_H

#include "profile/stack_table.h"

struct tacho_located_function {
	const char *name, *file;
};

/** All zeros is empty. */
struct tacho_location_table {
	struct tacho_strings sites; /* of each location */
	struct tacho_table functions;
	uint32_t *function_of_site;
	struct tacho_location_step *steps; /* by node */
};

/** Of the stacks that have samples. False without memory; finish it even so. */
bool tacho_location_table_init(struct tacho_location_table *table,
			       const struct tacho_stack_table *stack_table);
void tacho_location_table_fini(struct tacho_location_table *table);

/** The innermost first. */
static inline const uint32_t *tacho_location_table_sites(const struct tacho_location_table *table,
							 uint32_t location, size_t *out_count)
{
	*out_count = table->sites.list.items[location - 1].length / sizeof(uint32_t);
	return (const void *)table->sites.list.items[location - 1].text;
}

/** Append the locations of a sample's node, the leaf first, as varints. */
void tacho_location_table_pack(const struct tacho_location_table *table, uint32_t node,
			       struct tacho_text *out);

#endif
