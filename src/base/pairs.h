/*
 * Numbering pairs of ids in order of arrival, where most second ids only ever have one first id.
 * Those take no hashing, and are found in the order of their ids.
 */
#ifndef TACHO_BASE_PAIRS_H
#define TACHO_BASE_PAIRS_H

#include "base/table.h"

struct tacho_pairs {
	struct tacho_first_pair {
		uint32_t first, number_plus_1;
	} * by_second;
	struct tacho_table others;
	uint32_t count;
};

/** For second ids below `seconds`. False without memory. */
bool tacho_pairs_init(struct tacho_pairs *pairs, size_t seconds);
void tacho_pairs_fini(struct tacho_pairs *pairs);

/** A new pair gets the number `count`. TACHO_NO_ID without memory. */
uint32_t tacho_pairs_number(struct tacho_pairs *pairs, uint32_t first, uint32_t second);

#endif
