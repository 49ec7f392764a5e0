/* A buffer that the kernel writes one CPU's records to. */
#ifndef TACHO_KERNEL_RING_H
#define TACHO_KERNEL_RING_H

#include <linux/perf_event.h>
#include <time.h>

#include "base/error.h"

/**
 * It belongs to an idle event of its own, so it outlasts the threads whose events write to it.
 * All zeros is none. For one thread at a time.
 */
struct tacho_ring {
	int fd; /* to poll, and for PERF_EVENT_IOC_SET_OUTPUT */
	struct perf_event_mmap_page *control;
	const unsigned char *data;
	size_t size;
	uint64_t head, tail;
};

struct tacho_ring_opts {
	int cpu;
	clockid_t clock;   /* of every event that will write to it */
	size_t size;	   /* a power of two, and at least a page; 0 if nothing will be written */
	size_t wake_bytes; /* it polls readable each time more than this has been written */
};

/** Fails with TACHO_ERR_LIMIT if a smaller one might fit in memory that may be locked. */
TACHO_MUST_CHECK struct tacho_error *tacho_ring_init(struct tacho_ring *ring,
						     const struct tacho_ring_opts *opts);
void tacho_ring_fini(struct tacho_ring *ring);

/** Take notice of the records that the kernel has written so far. */
static inline void tacho_ring_refresh(struct tacho_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/** The oldest of those, or NULL. One that wraps is joined in `scratch`, which holds any record. */
const struct perf_event_header *tacho_ring_peek(const struct tacho_ring *ring, void *scratch);

/** Give the space of the oldest record back to the kernel. */
static inline void tacho_ring_release(struct tacho_ring *ring,
				      const struct perf_event_header *oldest)
{
	ring->tail += oldest->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

#endif
