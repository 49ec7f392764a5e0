/*
 * The events as the kernel has them, the events as the file has them, and the way between.
 *
 * The file has no event for tracking, no stack copies that were unwound, and one id for each event
 * unless its records carry counts. A lone event's records have no id at all.
 */
#ifndef TACHO_RECORD_SCHEMA_H
#define TACHO_RECORD_SCHEMA_H

#include "capture/sampling.h"
#include "capture/wakeups.h"
#include "format/encode.h"

/** What becomes of the records that have one id. */
struct tacho_route {
	uint64_t id;
	const struct tacho_recorded_event *stored;
	uint64_t stored_id;
	uint32_t lane; /* the same for descriptors of the same event and CPU */
	bool tracks, switches, wakes, unwinds, only_leaf, cpu_wide;
	bool reaches_far; /* BPF may copy more of its stacks, as the user set no size */
	/* Of a probe that times calls, whose samples become those of the stored event `calls`. */
	const struct tacho_recorded_event *calls;
	const struct tacho_timed_function *function;
	const struct tacho_placed_probe *probe;
};

struct tacho_schema {
	struct tacho_recording live, stored;
	struct tacho_table routes;
	struct tacho_route synthetic; /* for what does not come from the kernel, and has id 0 */
	const struct tacho_recorded_event *tracking;		 /* a live one */
	const struct tacho_recorded_event *sleeping, *preempted; /* stored; NULL without `wall` */
	const struct tacho_recorded_event *runnable; /* likewise, and if wake-ups cannot be timed */
	struct tacho_wakeup_format wakeups;
	bool has_wait_stacks; /* the kernel samples context switches */
	bool has_ids;	      /* the stored records do */
	bool may_repeat;      /* a thread may have two descriptors in one lane */
};

struct tacho_descriptors;
struct tacho_plan;

/** Call tacho_schema_fini even if it fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_schema_init(struct tacho_schema *schema,
						       const struct tacho_descriptors *descriptors,
						       const struct tacho_sampling *sampling);
void tacho_schema_fini(struct tacho_schema *schema);

/** Which of the file's events stands for one of the plan's. */
size_t tacho_schema_stored_index(const struct tacho_plan *plan, size_t event);

static inline const struct tacho_route *tacho_schema_route(const struct tacho_schema *schema,
							   uint64_t id)
{
	const struct tacho_route *route = tacho_table_find(&schema->routes, &id);

	return route ? route : &schema->synthetic;
}

/** Append a record of the kernel's as the file has it, given that only its id differs. */
void tacho_schema_copy(const struct tacho_schema *schema, const struct tacho_route *route,
		       const struct tacho_record *record, struct tacho_text *out);

/** The start of a record of ours, for the encoder. It belongs to a stored event. */
static inline struct tacho_record tacho_schema_stamp(const struct tacho_recorded_event *stored,
						     uint32_t type, uint16_t misc)
{
	return (struct tacho_record){
		.type = type, .misc = misc, .event = stored, .id = stored->ids.items[0]
	};
}

#endif
