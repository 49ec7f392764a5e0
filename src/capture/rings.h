/*
 * Each CPU's two rings. Threads and mappings have one to themselves, so that a flood of samples
 * cannot push them out, and so that they can be dealt with at once.
 */
#ifndef TACHO_CAPTURE_RINGS_H
#define TACHO_CAPTURE_RINGS_H

#include "kernel/ring.h"
#include "kernel/target.h"

struct tacho_cpu_rings {
	int cpu;
	struct tacho_ring tracking;
	struct tacho_ring samples; /* none on a CPU that is not sampled */
};

/** All zeros is empty. */
struct tacho_rings {
	TACHO_VEC(struct tacho_cpu_rings) cpus;
	size_t sample_size;
	size_t sampled_cpus, online_cpus;
	bool shrunk; /* larger ones were refused */
	/** A ring of samples is then readable at each one, and a tracking ring only when half full.
	 */
	bool is_sparse;
};

struct tacho_rings_opts {
	const tacho_ids *online, *sampled;
	clockid_t clock;
	size_t size;	 /* of each ring for samples */
	bool size_given; /* by the user, who is told if it must shrink */
	bool is_sparse;	 /* rings of that size need emptying only now and then */
};

/** The rings shrink until they fit in the memory that may be locked. */
TACHO_MUST_CHECK struct tacho_error *tacho_rings_init(struct tacho_rings *rings,
						      const struct tacho_rings_opts *opts,
						      struct tacho_diagnostics *diagnostics);
void tacho_rings_fini(struct tacho_rings *rings);

/** The smallest size of sample rings that comes with larger tracking rings than these. */
size_t tacho_rings_size_for_more_tracking(const struct tacho_rings *rings);

/**
 * Give `err`, which is about full or small rings, a way to larger ones (of `min_size` or more) that
 * works for this user, and an alternative. Takes err and returns it.
 */
TACHO_NEW_ERROR struct tacho_error *tacho_rings_advise(const struct tacho_rings *rings,
						       size_t min_size, struct tacho_error *err,
						       const char *alternative);

#endif
