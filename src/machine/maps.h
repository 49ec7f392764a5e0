/*
 * An address space at one moment. A set of maps never changes: mapping something gives a new set
 * that shares most of the old one, so keeping the past and forking are both cheap. NULL is empty.
 *
 * Any thread may search a set; one thread at a time makes, keeps and releases them.
 */
#ifndef TACHO_MACHINE_MAPS_H
#define TACHO_MACHINE_MAPS_H

#include "binary/image.h"

struct tacho_map {
	uint64_t start, end;
	uint64_t bias; /* address - bias is the offset in the image */
	const struct tacho_image *image;
	uint32_t execs; /* the address space's count when this was mapped */
	uint8_t prot;	/* PROT_*, as recorded */
	bool is_shared;
};

struct tacho_maps {
	struct tacho_map map;
	struct tacho_maps *lower, *higher;
	size_t references;
};

static inline const struct tacho_map *tacho_maps_find(const struct tacho_maps *maps,
						      uint64_t address)
{
	while (maps) {
		if (address < maps->map.start)
			maps = maps->lower;
		else if (address >= maps->map.end)
			maps = maps->higher;
		else
			return &maps->map;
	}
	return NULL;
}

/** A new set: `maps` with `map` cut into it. NULL without memory. */
struct tacho_maps *tacho_maps_with(struct tacho_maps *maps, const struct tacho_map *map);

struct tacho_maps *tacho_maps_keep(struct tacho_maps *maps);
void tacho_maps_release(struct tacho_maps *maps);

#endif
