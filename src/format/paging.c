#include "format/paging.h"

/* Each eviction interrupts the CPUs of all other threads, so they are few. */
#define EVICTED_PER_JOB ((size_t)2 << 20)
#define MAPPED_PER_JOB ((size_t)512 << 10)
#define MAPPED_PER_FAULT ((size_t)64 << 10)

void tacho_paging_fini(struct tacho_paging *paging)
{
	tacho_block_release(paging->spent.block);
	tacho_block_release(paging->ahead.block);
}

static size_t parts_of(struct tacho_paged_range range, size_t part_bytes)
{
	return TACHO_ALIGN(range.size, part_bytes) / part_bytes;
}

size_t tacho_paging_jobs(const struct tacho_paging *paging)
{
	return parts_of(paging->spent, EVICTED_PER_JOB) + parts_of(paging->ahead, MAPPED_PER_JOB);
}

void tacho_paging_run(const struct tacho_paging *paging, size_t job)
{
	const size_t evictions = parts_of(paging->spent, EVICTED_PER_JOB);

	if (job < evictions) {
		tacho_block_evict(
			paging->spent.block, paging->spent.bytes + job * EVICTED_PER_JOB,
			TACHO_MIN(EVICTED_PER_JOB, paging->spent.size - job * EVICTED_PER_JOB));
		return;
	}

	const size_t start = (job - evictions) * MAPPED_PER_JOB;
	for (size_t at = start; at < TACHO_MIN(start + MAPPED_PER_JOB, paging->ahead.size);
	     at += MAPPED_PER_FAULT)
		(void)*(const volatile unsigned char *)(paging->ahead.bytes + at);
}
