/* The record that says when sampling was turned off or on. docs/formats.md gives the layout. */
#ifndef TACHO_FORMAT_PAUSE_H
#define TACHO_FORMAT_PAUSE_H

#include <tacho/records.h>

#include "base/text.h"

struct tacho_pause_change {
	uint64_t time_ns;
	bool resumes;
};

void tacho_encode_pause_change(struct tacho_text *out, uint64_t event_id,
			       struct tacho_pause_change change);

/** False if the update is of another kind, or damaged. */
bool tacho_pause_change_of(const struct tacho_event_update *update, struct tacho_pause_change *out);

#endif
