/*
 * Mapping in the part of a file that is read next, and letting go of what has been delivered. Where
 * records are large, that costs more than finding them, so workers share it.
 */
#ifndef TACHO_FORMAT_PAGING_H
#define TACHO_FORMAT_PAGING_H

#include "format/block.h"

/** All zeros is nothing to do. It holds a reference to each block. */
struct tacho_paging {
	struct tacho_paged_range {
		struct tacho_block *block;
		const unsigned char *bytes;
		size_t size;
	} spent, ahead;
};

void tacho_paging_fini(struct tacho_paging *paging);

size_t tacho_paging_jobs(const struct tacho_paging *paging);

/** On any thread. */
void tacho_paging_run(const struct tacho_paging *paging, size_t job);

#endif
