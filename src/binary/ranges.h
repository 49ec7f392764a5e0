/* Ranges of addresses that nest, in one sorted vector. */
#ifndef TACHO_BINARY_RANGES_H
#define TACHO_BINARY_RANGES_H

#include "base/hash.h"
#include "base/vec.h"

struct tacho_range {
	uint64_t start, end;
	uint32_t parent; /* the id of what it lies in, or TACHO_NO_ID */
	uint32_t id;
};

/** A vector. */
struct tacho_ranges {
	struct tacho_range *items;
	size_t count, capacity;
};

void tacho_ranges_sort(struct tacho_ranges *ranges);

/** The range directly in `parent` that has the address, or NULL. Of copies, the lowest id. */
const struct tacho_range *tacho_ranges_find(const struct tacho_ranges *ranges, uint32_t parent,
					    uint64_t address);

#endif
