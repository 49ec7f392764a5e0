/* What a recording says about itself: its events and header features. Readers and writers share it.
 */
#ifndef TACHO_FORMAT_RECORDING_H
#define TACHO_FORMAT_RECORDING_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/table.h"
#include "format/layout.h"

#define TACHO_MAX_EVENTS 65535
#define TACHO_ATTR_ROOM 256

struct tacho_recorded_event {
	/** In our byte order, with zeros after what was recorded. */
	union {
		struct perf_event_attr attr;
		uint64_t attr_words[TACHO_ATTR_ROOM / 8];
	};
	uint32_t index;
	const char *name; /* made from the attr unless `named` */
	bool named;
	const char *unit; /* NULL: none */
	double scale;
	TACHO_VEC(uint64_t) ids;

	uint32_t leader;	/* its own index, if it leads or stands alone */
	uint32_t members;	/* of a leader, itself included; else 0 */
	const char *group_name; /* of a leader; NULL: none */

	/* Byte offsets from a sample's start; 0: absent. */
	uint16_t time_offset, id_offset;
	/* The trailer of its other records: size, and the id's distance from the end; 0: absent. */
	uint16_t trailer_size, trailer_id_distance;
};

struct tacho_known_build_id {
	const char *path;
	struct tacho_build_id build_id;
	int32_t machine_pid;
	uint16_t cpumode;
};

struct tacho_recording {
	bool swapped, pipe_form;
	_Atomic bool incomplete;   /* known to be cut or unfinished */
	struct tacho_section data; /* of the file form */
	TACHO_VEC(struct tacho_recorded_event *) events;
	struct tacho_table event_by_id;
	size_t time_offset; /* that all of them have, in our byte order; else 0 */

	/** As stored; `data` is NULL for an absent one. Tracing data from the stream is here too.
	 */
	struct tacho_bytes features[TACHO_FEATURE_BITS];
	const char *hostname, *os_release, *arch; /* NULL: unknown */
	struct tacho_bytes cpu_positions;	  /* for each CPU, its core and its socket */
	TACHO_VEC(struct tacho_known_build_id) build_ids;

	struct tacho_arena arena;
};

void tacho_recording_init(struct tacho_recording *recording);
void tacho_recording_fini(struct tacho_recording *recording);

/** Add an event from an attr of `size` bytes in the recording's byte order. */
TACHO_MUST_CHECK struct tacho_error *tacho_recording_add_event(struct tacho_recording *recording,
							       const void *attr, size_t size,
							       struct tacho_recorded_event **out);

TACHO_MUST_CHECK struct tacho_error *tacho_recording_add_id(struct tacho_recording *recording,
							    struct tacho_recorded_event *event,
							    uint64_t id);

TACHO_MUST_CHECK struct tacho_error *tacho_recording_name_event(struct tacho_recording *recording,
								struct tacho_recorded_event *event,
								const char *name);

TACHO_MUST_CHECK struct tacho_error *tacho_recording_add_build_id(
	struct tacho_recording *recording, const struct tacho_known_build_id *entry);

/** A lone event owns every id, and id 0 means the first. NULL for an unknown id. */
static inline struct tacho_recorded_event *tacho_recording_event(
	const struct tacho_recording *recording, uint64_t id)
{
	if (recording->events.count == 1 || (id == 0 && recording->events.count))
		return recording->events.items[0];

	const uint64_t *entry = tacho_table_find(&recording->event_by_id, &id);
	return entry ? recording->events.items[entry[1]] : NULL;
}

/** Whether it is there only to bring records other than samples. */
static inline bool tacho_recorded_event_is_dummy(const struct tacho_recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/** Whether tacho wrote it. */
static inline bool tacho_recorded_event_is_ours(const struct tacho_recorded_event *event)
{
	return (event->attr.sig_data & UINT64_MAX >> 8) == TACHO_ATTR_MAGIC && !event->attr.sigtrap;
}

/** A cursor over a feature; it has overrun already if the feature is absent. */
static inline struct tacho_cursor tacho_recording_feature(const struct tacho_recording *recording,
							  unsigned feature)
{
	const struct tacho_bytes *bytes = &recording->features[feature];

	return (struct tacho_cursor){ bytes->data, bytes->size, recording->swapped, !bytes->data };
}

#endif
