/* Ranges of addresses that nest, in one sorted vector. */
#ifndef TACHO_BINARY_SPANS_H
#define TACHO_BINARY_SPANS_H

#include "base/hash.h"
#include "base/vec.h"

struct tacho_span {
	uint64_t start, end;
	uint32_t parent; /* the id of what it lies in, or TACHO_NO_ID */
	uint32_t id;
};

/** A vector. */
struct tacho_spans {
	struct tacho_span *items;
	size_t count, capacity;
};

void tacho_spans_sort(struct tacho_spans *spans);

/** The span directly in `parent` that has the address, or NULL. Of copies, the lowest id. */
const struct tacho_span *tacho_spans_find(const struct tacho_spans *spans, uint32_t parent,
					  uint64_t address);

#endif
