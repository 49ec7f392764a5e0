/* A sample's data source, in the words that perf uses: where a memory access was served from. */
#ifndef TACHO_FORMAT_DATA_SOURCE_H
#define TACHO_FORMAT_DATA_SOURCE_H

#include "base/text.h"

enum {
	TACHO_MEMORY_OPERATION,
	TACHO_MEMORY_LEVEL,
	TACHO_MEMORY_SNOOP,
	TACHO_MEMORY_TLB,
	TACHO_MEMORY_LOCK,
	TACHO_MEMORY_BLOCK
};

/** By that index, which is perf's order; one without a name ends them. */
extern const struct tacho_memory_part {
	const char *name, *label;
	void (*describe)(struct tacho_text *out, uint64_t data_src);
} tacho_memory_parts[];

/** Such as 4K; N/A for 0. */
void tacho_memory_page_size(struct tacho_text *out, uint64_t bytes);

#endif
