/*
 * The kernel reports a loss only before the next record that fits in the same ring, and before
 * Linux 6.0 it cannot be asked. So at the end a last record is provoked in each ring.
 */
#ifndef TACHO_CAPTURE_PENDING_LOSS_H
#define TACHO_CAPTURE_PENDING_LOSS_H

#include "capture/rings.h"

struct tacho_pending_loss {
	uint64_t samples, tracking;
};

/**
 * The records that were lost and not yet reported, on the CPUs that this process may run on.
 * The rings must have been emptied, and nothing else may still read them. `clock` is theirs.
 */
struct tacho_pending_loss tacho_pending_loss_take(struct tacho_rings *rings, clockid_t clock);

#endif
