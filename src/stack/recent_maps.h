/* Samples hop between a few maps at random, so the search of a tree would be mispredicted. */
#ifndef TACHO_STACK_RECENT_MAPS_H
#define TACHO_STACK_RECENT_MAPS_H

#include "stack/chain.h"

#define TACHO_RECENT_MAPS 256
#define TACHO_RECENT_PLACES 16384
#define TACHO_RECENT_PLACE_BITS 17

struct tacho_recent_map {
	uint64_t context; /* the version of the maps, and the CPU's mode */
	uint64_t start, size, bias;
	const struct tacho_image *image;
	const struct tacho_symtab *symbols; /* for the caller */
};

/** For one thread. All zeros is empty. */
struct tacho_recent_maps {
	uint8_t by_place[TACHO_RECENT_PLACES];
	struct tacho_recent_map items[TACHO_RECENT_MAPS];
};

static TACHO_HOT_INLINE size_t tacho_recent_place(uint64_t context, uint64_t address)
{
	return ((address >> TACHO_RECENT_PLACE_BITS) + (context * 0x9e3779b1 >> 8)) %
	       TACHO_RECENT_PLACES;
}

/** NULL unless it has been added. */
static TACHO_HOT_INLINE const struct tacho_recent_map *tacho_recent_maps_find(
	const struct tacho_recent_maps *maps, const struct tacho_view *view, unsigned cpumode,
	uint64_t address)
{
	const uint64_t context = tacho_context_of(view, cpumode);
	const struct tacho_recent_map *map =
		&maps->items[maps->by_place[tacho_recent_place(context, address)]];

	return TACHO_LIKELY(map->context == context && address - map->start < map->size) ? map
											 : NULL;
}

/** Likewise NULL if nothing is mapped there, or JIT code, which depends on the time too. */
static inline const struct tacho_recent_map *tacho_recent_maps_add(
	struct tacho_recent_maps *maps, const struct tacho_view *view, unsigned cpumode,
	uint64_t address, const struct tacho_symtab *symbols)
{
	const struct tacho_map *map = tacho_map_at(view, cpumode, address);
	const uint64_t context = tacho_context_of(view, cpumode);

	if (!map || map->image->spec.kind == TACHO_IMAGE_JIT)
		return NULL;

	const uint8_t index = (uint8_t)tacho_hash_mix(context, map->start);
	maps->by_place[tacho_recent_place(context, address)] = index;
	maps->items[index] =
		(struct tacho_recent_map){ context,   map->start, map->end - map->start,
					   map->bias, map->image, symbols };
	return &maps->items[index];
}

#endif
