/* Sorted sets of small numbers, such as CPUs and pids, and the one parser of lists of them. */
#ifndef TACHO_BASE_IDS_H
#define TACHO_BASE_IDS_H

#include "base/error.h"
#include "base/vec.h"

typedef TACHO_VEC(int) tacho_ids;

/** Append the numbers of a list such as "0,2-5", then sort. */
TACHO_MUST_CHECK struct tacho_error *tacho_ids_parse(const char *list, tacho_ids *out);

/** Sort, and drop duplicates. */
void tacho_ids_sort(tacho_ids *ids);

/** The ids must be sorted. */
bool tacho_ids_has(const tacho_ids *ids, int id);

#endif
