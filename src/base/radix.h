/* Sorting by an integer, for arrays that are too long for qsort. */
#ifndef TACHO_BASE_RADIX_H
#define TACHO_BASE_RADIX_H

#include "base/macros.h"

struct tacho_keyed {
	uint64_t key, value;
};

/** By rising key; equal keys keep their order. False without memory. */
bool tacho_radix_sort(struct tacho_keyed *items, size_t count);

#endif
