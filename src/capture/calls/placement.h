/*
 * Where to probe a function in order to time its calls.
 *
 * A return probe would replace the return address, which Go and exceptions do not survive. So each
 * way out of the function gets a plain probe, as do those of the functions that it ends by jumping
 * to. All of them see the stack pointer that its entry saw, which is how they are paired.
 */
#ifndef TACHO_CAPTURE_CALLS_PLACEMENT_H
#define TACHO_CAPTURE_CALLS_PLACEMENT_H

#include "base/vec.h"
#include "binary/image.h"

/** What reaching an instruction means. If it means several things, they happen in this order. */
enum tacho_probe_role {
	TACHO_PROBE_RETURNED = 1 << 0, /* in a caller, just after the call */
	TACHO_PROBE_BYPASS = 1 << 1,   /* in a caller, a jump to there, which is no return */
	TACHO_PROBE_PANIC = 1 << 2,    /* a goroutine starts to unwind */
	TACHO_PROBE_ENTRY = 1 << 3,
	TACHO_PROBE_TAIL_ENTRY = 1 << 4, /* of a function that it may jump to */
	TACHO_PROBE_NOT_TAKEN = 1 << 5,	 /* the instruction after a conditional TACHO_PROBE_JUMP */
	TACHO_PROBE_JUMP = 1 << 6,	 /* to one of those entries, which continues the call */
	TACHO_PROBE_ESCAPE = 1 << 7,	 /* a tail call to code without probes */
	TACHO_PROBE_RETURN = 1 << 8,
};

struct tacho_placed_probe {
	uint64_t offset;
	unsigned roles;
	int64_t from_entry; /* its address, less that of the entry's probe */
};

/** All zeros is empty. */
struct tacho_placement {
	TACHO_VEC(struct tacho_placed_probe) probes; /* the entry's is the first */
	bool is_go;
};

/** For the function that starts at `offset`. Finish it even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_placement_init(struct tacho_placement *placement,
							  const struct tacho_image *image,
							  uint64_t offset);
void tacho_placement_fini(struct tacho_placement *placement);

#endif
