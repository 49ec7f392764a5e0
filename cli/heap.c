#include "heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include "base/pool.h"

#define HUGE_HEAP_BYTES (128 << 20) /* of addresses; it takes memory only as it is used */
#define LARGEST_IN_HEAP (4 << 20)
#define USUAL_PAD_BYTES (128 << 10)
#define CPUS_PER_ARENA 4

void cli_heap_favour_speed(void)
{
	const uintptr_t start = TACHO_ALIGN((uintptr_t)sbrk(0), (uintptr_t)getpagesize());

	mallopt(M_ARENA_MAX,
		(int)(TACHO_ALIGN(tacho_allowed_cpus(), CPUS_PER_ARENA) / CPUS_PER_ARENA));
	mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP_BYTES);
	mallopt(M_TOP_PAD, HUGE_HEAP_BYTES);

	/* This makes the heap grow by its padding. */
	void *volatile probe = malloc(LARGEST_IN_HEAP / 2);
	const uintptr_t end = (uintptr_t)sbrk(0);

	free(probe);
	mallopt(M_TOP_PAD, USUAL_PAD_BYTES);
	if (end > start)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
}
