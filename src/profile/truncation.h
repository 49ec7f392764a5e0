/* Why stacks are truncated or unreliable, by weight, and what would help. */
#ifndef TACHO_PROFILE_TRUNCATION_H
#define TACHO_PROFILE_TRUNCATION_H

#include "stack/chain.h"
#include "stream/stream.h"

/** Less of an event's weight is not worth a warning: every program has a few odd samples. */
#define TACHO_MIN_WARNING_SHARE 0.005

/** A stack that does not reach its root, or seems not to. */
struct tacho_bad_stack {
	const struct tacho_stream *stream;
	const struct tacho_recorded_event *recorded; /* for its attr */
	uint32_t event;				     /* as in tacho_truncations_count */
	enum tacho_stack_end end;		     /* TACHO_STACK_UNCHECKED: it is unreliable */
	bool from_memory;		     /* of a blocked thread, and not from a sample */
	const struct tacho_location *frames; /* the leaf first, without inlined calls */
	size_t depth;
};

/** All zeros is empty. It points into the streams. */
struct tacho_truncations {
	TACHO_VEC(struct tacho_truncation_event {
		const char *name;
		uint64_t weight;
	}) events;
	struct tacho_table endings;
};

void tacho_truncations_fini(struct tacho_truncations *truncations);

/* Without memory, these two leave out what they are given. */

/** Add to the weight of all of an event's stacks, good or bad. The name must last. */
static inline void tacho_truncations_count(struct tacho_truncations *truncations, uint32_t event,
					   const char *name, uint64_t weight)
{
	while (TACHO_UNLIKELY(event >= truncations->events.count))
		if (!tacho_vec_add(&truncations->events))
			return;
	truncations->events.items[event].name = name;
	truncations->events.items[event].weight += weight;
}

void tacho_truncations_add(struct tacho_truncations *truncations,
			   const struct tacho_bad_stack *stack, uint64_t weight);

void tacho_truncations_merge(struct tacho_truncations *truncations,
			     const struct tacho_truncations *more);

/** Add one warning for each cause that has a large enough share of some event. */
void tacho_truncations_warn(const struct tacho_truncations *truncations,
			    struct tacho_diagnostics *diagnostics);

#endif
