/* The serial stage, for samples whose meaning depends on other records: counters and deferred
 * stacks. */
#ifndef TACHO_STREAM_SERIAL_STAGE_H
#define TACHO_STREAM_SERIAL_STAGE_H

#include "stream/dispatch.h"

struct tacho_serial_stage {
	const struct tacho_tool *tool;
	struct tacho_resolver *resolver;
	struct tacho_table counters; /* the last value, by id and thread */
	struct tacho_table waiting;  /* by thread: samples that lack their user frames */
	struct tacho_addresses joined;
};

/** Whether this event's samples must be taken one by one, and whether also in time order. */
bool tacho_serial_stage_is_needed(const struct tacho_recorded_event *event);
bool tacho_serial_stage_needs_order(const struct tacho_recorded_event *event);

void tacho_serial_stage_init(struct tacho_serial_stage *stage, const struct tacho_tool *tool,
			     struct tacho_resolver *resolver);
void tacho_serial_stage_fini(struct tacho_serial_stage *stage);

/** Deliver the sample that the resolver has decoded: now, later, or as several. */
TACHO_MUST_CHECK struct tacho_error *tacho_serial_stage_sample(struct tacho_serial_stage *stage);

/** Deliver the samples that waited for the deferred callchain that the resolver has decoded. */
TACHO_MUST_CHECK struct tacho_error *tacho_serial_stage_deferred(struct tacho_serial_stage *stage);

/** Deliver the samples that are still waiting, as they are. */
TACHO_MUST_CHECK struct tacho_error *tacho_serial_stage_flush(struct tacho_serial_stage *stage);

#endif
