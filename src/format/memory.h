/* A sample's data source, in the words that perf uses: where a memory access was served from. */
#ifndef TACHO_FORMAT_MEMORY_H
#define TACHO_FORMAT_MEMORY_H

#include "base/text.h"

void tacho_memory_operation(struct tacho_text *out, uint64_t data_src);
void tacho_memory_level(struct tacho_text *out, uint64_t data_src);
void tacho_memory_snoop(struct tacho_text *out, uint64_t data_src);
void tacho_memory_tlb(struct tacho_text *out, uint64_t data_src);
void tacho_memory_lock(struct tacho_text *out, uint64_t data_src);
void tacho_memory_block(struct tacho_text *out, uint64_t data_src);

/** All of those, in perf's order; the last has no name. */
extern const struct tacho_memory_part {
	const char *name, *label;
	void (*describe)(struct tacho_text *out, uint64_t data_src);
} tacho_memory_parts[];

/** Such as 4K; N/A for 0. */
void tacho_memory_page_size(struct tacho_text *out, uint64_t bytes);

#endif
