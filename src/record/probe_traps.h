/*
 * Samples that are taken while the kernel handles a probe. Their thread seems to be one byte past
 * the probe, perhaps in the next function, or in the page where the kernel steps over a copy of the
 * probed instruction, which has no unwind rules. They are put back at the probe.
 */
#ifndef TACHO_RECORD_PROBE_TRAPS_H
#define TACHO_RECORD_PROBE_TRAPS_H

#include "base/table.h"
#include "capture/calls/timed.h"
#include "machine/maps.h"

/** All zeros is empty. */
struct tacho_probe_traps {
	struct tacho_table places;    /* where probes were hit */
	struct tacho_table last_hits; /* by thread */
	uint64_t registers[64];
};

void tacho_probe_traps_fini(struct tacho_probe_traps *traps);

/** False without memory. */
bool tacho_probe_traps_add(struct tacho_probe_traps *traps, const struct tacho_probe_hit *hit);

/** Correct a sample that has a copy of its stack. It may then point into `traps`. */
void tacho_probe_traps_undo(struct tacho_probe_traps *traps, const struct tacho_maps *maps,
			    struct tacho_sample *sample);

#endif
