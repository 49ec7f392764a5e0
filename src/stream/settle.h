/* The serial stage, for samples whose meaning depends on other records: counters and deferred
 * stacks. */
#ifndef TACHO_STREAM_SETTLE_H
#define TACHO_STREAM_SETTLE_H

#include "stream/dispatch.h"

struct tacho_settler {
	const struct tacho_tool *tool;
	struct tacho_resolver *resolver;
	struct tacho_table counters; /* the last value, by id and thread */
	struct tacho_table waiting;  /* by thread: samples that lack their user frames */
	struct tacho_addresses joined;
};

/** Whether this event's samples must be taken one by one, and whether also in time order. */
bool tacho_settle_is_needed(const struct tacho_recorded_event *event);
bool tacho_settle_needs_order(const struct tacho_recorded_event *event);

void tacho_settler_init(struct tacho_settler *settler, const struct tacho_tool *tool,
			struct tacho_resolver *resolver);
void tacho_settler_fini(struct tacho_settler *settler);

/** Deliver the sample that the resolver has decoded: now, later, or as several. */
TACHO_MUST_CHECK struct tacho_error *tacho_settle_sample(struct tacho_settler *settler);

/** Deliver the samples that waited for the deferred callchain that the resolver has decoded. */
TACHO_MUST_CHECK struct tacho_error *tacho_settle_deferred(struct tacho_settler *settler);

/** Deliver the samples that are still waiting, as they are. */
TACHO_MUST_CHECK struct tacho_error *tacho_settle_rest(struct tacho_settler *settler);

#endif
