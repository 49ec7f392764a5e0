/* Starting a new file in the middle of a recording. */
#ifndef TACHO_RECORD_SYNTHESIZE_STATE_H
#define TACHO_RECORD_SYNTHESIZE_STATE_H

#include "format/encode.h"
#include "machine/machine.h"

/** Append records for the host's threads and mappings as they are now, with `event`'s trailer. */
void tacho_synthesize_state(const struct tacho_machines *machines, tacho_moment moment,
			    const struct tacho_recorded_event *event, struct tacho_text *out);

#endif
