#include "format/recording.h"

#include <tacho/stream.h>

#include "format/event_name.h"

#define LEADING_FIELDS                                                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_ADDR)
#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

void tacho_recording_init(struct tacho_recording *recording)
{
	*recording = (struct tacho_recording){ .event_by_id = TACHO_TABLE(uint64_t, uint64_t[2]) };
}

void tacho_recording_fini(struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		tacho_vec_fini(&(*event)->ids);
	tacho_vec_fini(&recording->events);
	tacho_vec_fini(&recording->build_ids);
	tacho_table_fini(&recording->event_by_id);
	tacho_arena_fini(&recording->arena);
}

static unsigned char reverse_bits(unsigned char byte)
{
	unsigned reversed = 0;

	for (int bit = 0; bit < 8; bit++)
		reversed |= (byte >> bit & 1U) << (7 - bit);
	return (unsigned char)reversed;
}

static void swap_attr(unsigned char *bytes)
{
	/* The width of each member in turn; 0 is the word of flags. All later ones are 8 wide. */
	static const unsigned char widths[] = { 4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8,
						8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };

	for (size_t at = 0, member = 0; at < TACHO_ATTR_ROOM; member++) {
		size_t width = member < TACHO_COUNT(widths) ? widths[member] : 8;
		unsigned char old[8];

		memcpy(old, bytes + at, width ? width : 8);
		for (size_t i = 0; i < (width ? width : 8); i++)
			bytes[at++] = width ? old[width - 1 - i] : reverse_bits(old[i]);
	}
}

static uint16_t bytes_for(uint64_t fields)
{
	return (uint16_t)(8 * __builtin_popcountll(fields));
}

static void plan_layout(struct tacho_recorded_event *event)
{
	const uint64_t type = event->attr.sample_type;
	const uint16_t header = sizeof(struct perf_event_header);

	if (type & PERF_SAMPLE_TIME)
		event->time_offset = header + bytes_for(type & (PERF_SAMPLE_IDENTIFIER |
								PERF_SAMPLE_IP | PERF_SAMPLE_TID));
	if (type & PERF_SAMPLE_IDENTIFIER) {
		event->id_offset = header;
		event->trailer_id_distance = 8;
	} else if (type & PERF_SAMPLE_ID) {
		event->id_offset = header + bytes_for(type & LEADING_FIELDS);
		event->trailer_id_distance =
			8 + bytes_for(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	}
	if (event->attr.sample_id_all)
		event->trailer_size = bytes_for(type & TRAILER_FIELDS);
	else
		event->trailer_id_distance = 0;
}

struct tacho_error *tacho_recording_add_event(struct tacho_recording *recording, const void *attr,
					      size_t size, struct tacho_recorded_event **out)
{
	if (recording->events.count == TACHO_MAX_EVENTS)
		return tacho_error_new(TACHO_ERR_LIMIT, "record fewer events at once",
				       "more than %d events", TACHO_MAX_EVENTS);

	struct tacho_recorded_event *event =
		tacho_arena_new(&recording->arena, struct tacho_recorded_event);
	if (!event)
		return tacho_error_no_memory();
	memcpy(event->attr_words, attr, TACHO_MIN(size, TACHO_ATTR_ROOM));
	if (recording->swapped) {
		swap_attr((unsigned char *)event->attr_words);
		/* The only flag of two bits, which have changed places with each other too. */
		event->attr.precise_ip = reverse_bits(event->attr.precise_ip) >> 6;
	}
	event->index = event->leader = (uint32_t)recording->events.count;
	event->members = 1;
	event->scale = 1;
	event->name = tacho_event_default_name(&event->attr, &recording->arena);
	plan_layout(event);
	if (!event->name || !tacho_vec_push(&recording->events, event))
		return tacho_error_no_memory();
	recording->time_offset =
		!recording->swapped &&
				(!event->index || event->time_offset == recording->time_offset)
			? event->time_offset
			: 0;
	*out = event;
	return NULL;
}

struct tacho_error *tacho_recording_add_id(struct tacho_recording *recording,
					   struct tacho_recorded_event *event, uint64_t id)
{
	uint64_t *entry = tacho_table_get(&recording->event_by_id, &id);

	if (!entry || !tacho_vec_push(&event->ids, id))
		return tacho_error_no_memory();
	entry[1] = event->index;
	return NULL;
}

struct tacho_error *tacho_recording_name_event(struct tacho_recording *recording,
					       struct tacho_recorded_event *event, const char *name)
{
	const char *copy = tacho_arena_strdup(&recording->arena, name);

	if (!copy)
		return tacho_error_no_memory();
	event->name = copy;
	event->named = true;
	return NULL;
}

struct tacho_error *tacho_recording_add_build_id(struct tacho_recording *recording,
						 const struct tacho_known_build_id *entry)
{
	struct tacho_known_build_id copy = *entry;

	copy.path = tacho_arena_strdup(&recording->arena, entry->path);
	if (!copy.path || !tacho_vec_push(&recording->build_ids, copy))
		return tacho_error_no_memory();
	return NULL;
}

size_t tacho_recorded_event_index(const struct tacho_recorded_event *event)
{
	return event->index;
}

const char *tacho_recorded_event_name(const struct tacho_recorded_event *event)
{
	return event->name;
}

const struct perf_event_attr *tacho_recorded_event_attr(const struct tacho_recorded_event *event)
{
	return &event->attr;
}
