#include "export/perfetto/packets.h"

#include "export/protobuf.h"

/* The numbers of fields, and of their values. */
enum {
	TRACE_PACKET = 1,

	PACKET_CLOCKS = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	PACKET_SAMPLE = 66,
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2,

	CLOCKS_READING = 1,
	READING_CLOCK = 1,
	READING_TIME = 2,
	WALL_CLOCK = 1,
	TRACE_CLOCK = 6, /* BOOTTIME, which packets have unless they say otherwise */

	DEFAULTS_SAMPLE = 12,
	SAMPLE_DEFAULTS_TIMEBASE = 1,
	TIMEBASE_NAME = 10,

	TRACK_ID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TASK_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	PROCESS_NAME = 6,

	EVENT_CATEGORY = 3,
	EVENT_ARGUMENT = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK = 11,
	EVENT_FLOW = 47,
	EVENT_ENDING_FLOW = 48,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	ARGUMENT_NAME = 1,
	ARGUMENT_STRING = 17,

	SAMPLE_PID = 2,
	SAMPLE_TID = 3,
	SAMPLE_STACK = 4,
	SAMPLE_MODE = 5,
	MODE_KERNEL = 1,
	MODE_USER = 2,

	INTERNED_CATEGORY = 1,
	INTERNED_EVENT_NAME = 2,
	INTERNED_ARGUMENT_NAME = 3,
	INTERNED_FUNCTION_NAME = 5,
	INTERNED_FRAME = 6,
	INTERNED_STACK = 7,
	INTERNED_PATH = 17,
	INTERNED_MAPPING = 19,
	INTERNED_ARGUMENT_STRING = 29,
	ITEM_ID = 1,
	STRING_TEXT = 2,
	FRAME_NAME = 2,
	FRAME_MAPPING = 3,
	STACK_FRAME = 2,
	MAPPING_PATH = 7,
};

struct packet_item {
	uint64_t field, key;
};

void tacho_packets_fini(struct tacho_packets *packets)
{
	struct tacho_text *const texts[] = { &packets->packet,	 &packets->body, &packets->part,
					     &packets->interned, &packets->item, &packets->name };

	for (size_t i = 0; i < TACHO_COUNT(texts); i++)
		tacho_text_fini(texts[i]);
	tacho_strings_fini(&packets->strings);
	tacho_table_fini(&packets->written);
}

static void end_packet(struct tacho_packets *packets, unsigned field, unsigned flags)
{
	tacho_proto_number(&packets->packet, PACKET_SEQUENCE, packets->sequence);
	tacho_proto_number(&packets->packet, PACKET_FLAGS, flags);
	if (packets->interned.length || packets->interned.failed)
		tacho_proto_message(&packets->packet, PACKET_INTERNED, &packets->interned);
	tacho_proto_message(&packets->packet, field, &packets->body);
	tacho_proto_message(packets->out, TRACE_PACKET, &packets->packet);
}

static void put_name(struct tacho_packets *packets, struct tacho_text *out, unsigned field,
		     const char *name)
{
	tacho_text_name(&packets->name, name);
	tacho_proto_message(out, field, &packets->name);
}

void tacho_packets_clock(struct tacho_packets *packets, uint64_t time_ns, uint64_t unix_ns)
{
	const uint64_t readings[][2] = { { TRACE_CLOCK, time_ns }, { WALL_CLOCK, unix_ns } };

	for (size_t i = 0; i < TACHO_COUNT(readings); i++) {
		tacho_proto_number(&packets->part, READING_CLOCK, readings[i][0]);
		tacho_proto_number(&packets->part, READING_TIME, readings[i][1]);
		tacho_proto_message(&packets->body, CLOCKS_READING, &packets->part);
	}
	end_packet(packets, PACKET_CLOCKS, 0);
}

void tacho_packets_begin(struct tacho_packets *packets, const char *event)
{
	packets->sequence++;
	tacho_strings_fini(&packets->strings);
	tacho_table_fini(&packets->written);
	packets->strings = (struct tacho_strings){ 0 };
	packets->written = TACHO_TABLE(struct packet_item, struct packet_item);
	if (event) {
		put_name(packets, &packets->item, TIMEBASE_NAME, event);
		tacho_proto_message(&packets->part, SAMPLE_DEFAULTS_TIMEBASE, &packets->item);
		tacho_proto_message(&packets->body, DEFAULTS_SAMPLE, &packets->part);
	}
	end_packet(packets, PACKET_DEFAULTS, FLAG_STATE_CLEARED);
}

/* Tracks. */

static uint64_t end_track(struct tacho_packets *packets)
{
	tacho_proto_number(&packets->body, TRACK_ID, ++packets->last_track);
	end_packet(packets, PACKET_TRACK, 0);
	return packets->last_track;
}

/* Perfetto tells a missing id from 0, which is that of an idle CPU. */
static void put_id(struct tacho_text *out, unsigned field, int32_t id)
{
	tacho_text_varint(out, field << 3);
	tacho_text_varint(out, (uint64_t)TACHO_MAX(id, 0));
}

uint64_t tacho_packets_process(struct tacho_packets *packets, int32_t pid, const char *name)
{
	put_id(&packets->part, TASK_PID, pid);
	if (name)
		put_name(packets, &packets->part, PROCESS_NAME, name);
	tacho_proto_message(&packets->body, TRACK_PROCESS, &packets->part);
	return end_track(packets);
}

uint64_t tacho_packets_thread(struct tacho_packets *packets, int32_t pid, int32_t tid,
			      const char *name)
{
	put_id(&packets->part, TASK_PID, pid);
	put_id(&packets->part, THREAD_TID, tid);
	put_name(packets, &packets->part, THREAD_NAME, name);
	tacho_proto_message(&packets->body, TRACK_THREAD, &packets->part);
	return end_track(packets);
}

uint64_t tacho_packets_track(struct tacho_packets *packets, uint64_t parent, const char *name)
{
	tacho_proto_number(&packets->body, TRACK_PARENT, parent);
	put_name(packets, &packets->body, TRACK_NAME, name);
	return end_track(packets);
}

/* Interning. Ids start at 1, and what is new goes in the packet that is being made. */

static uint64_t intern_string(struct tacho_packets *packets, unsigned field, const char *string)
{
	const size_t known = packets->strings.list.count;

	tacho_text_char(&packets->name, (char)field);
	tacho_text_add(&packets->name, string);

	const uint32_t id = tacho_strings_add(&packets->strings, tacho_text_string(&packets->name),
					      packets->name.length);
	packets->name.length = 0;
	packets->out->failed |= id == TACHO_NO_ID || packets->name.failed;
	if (id == known) {
		tacho_proto_number(&packets->item, ITEM_ID, id + 1);
		put_name(packets, &packets->item, STRING_TEXT, string);
		tacho_proto_message(&packets->interned, field, &packets->item);
	}
	return id + 1;
}

/* True if it is new, and so has yet to be written. */
static bool intern_item(struct tacho_packets *packets, struct packet_item item, uint64_t *out_id)
{
	const uint32_t known = packets->written.count;
	const void *entry = tacho_table_get(&packets->written, &item);

	packets->out->failed |= !entry;
	*out_id = entry ? tacho_table_id(&packets->written, entry) + 1 : 0;
	return *out_id > known;
}

/* Perfetto puts a slash before each part of a path. */
static uint64_t intern_mapping(struct tacho_packets *packets, const struct tacho_module *module)
{
	const char *path = module && module->path ? module->path : "";
	uint64_t id;

	if (!intern_item(packets, (struct packet_item){ INTERNED_MAPPING, (uintptr_t)module }, &id))
		return id;

	const uint64_t name = intern_string(packets, INTERNED_PATH, path + (*path == '/'));
	tacho_proto_number(&packets->item, ITEM_ID, id);
	tacho_proto_number(&packets->item, MAPPING_PATH, name);
	tacho_proto_message(&packets->interned, INTERNED_MAPPING, &packets->item);
	return id;
}

static uint64_t intern_frame(struct tacho_packets *packets, uint32_t site_id)
{
	const struct tacho_stack_table_site *site = &packets->stack_table->sites.items[site_id];
	uint64_t id;

	if (!intern_item(packets, (struct packet_item){ INTERNED_FRAME, site_id }, &id))
		return id;

	const uint64_t mapping = intern_mapping(packets, site->module);
	const uint64_t name = intern_string(packets, INTERNED_FUNCTION_NAME, site->name);
	tacho_proto_number(&packets->item, ITEM_ID, id);
	tacho_proto_number(&packets->item, FRAME_NAME, name);
	tacho_proto_number(&packets->item, FRAME_MAPPING, mapping);
	tacho_proto_message(&packets->interned, INTERNED_FRAME, &packets->item);
	return id;
}

static uint64_t intern_stack(struct tacho_packets *packets, uint32_t node)
{
	uint64_t id;

	if (!intern_item(packets, (struct packet_item){ INTERNED_STACK, node }, &id))
		return id;

	TACHO_AUTOFREE uint32_t *path = calloc(packets->stack_table->depth + 1, sizeof(*path));
	const size_t depth = path ? tacho_stack_table_path(packets->stack_table, node, path) : 0;
	packets->out->failed |= !path;
	tacho_proto_number(&packets->part, ITEM_ID, id);
	for (size_t i = 0; i < depth; i++)
		tacho_proto_number(&packets->part, STACK_FRAME, intern_frame(packets, path[i]));
	tacho_proto_message(&packets->interned, INTERNED_STACK, &packets->part);
	return id;
}

/* Events. */

static void end_event(struct tacho_packets *packets, unsigned type, uint64_t track,
		      uint64_t time_ns)
{
	tacho_proto_number(&packets->body, EVENT_TYPE, type);
	tacho_proto_number(&packets->body, EVENT_TRACK, track);
	tacho_proto_number(&packets->packet, PACKET_TIMESTAMP, time_ns);
	end_packet(packets, PACKET_TRACK_EVENT, FLAG_NEEDS_STATE);
}

void tacho_packets_slice(struct tacho_packets *packets, const struct tacho_slice *slice)
{
	tacho_proto_number(&packets->body, EVENT_CATEGORY,
			   intern_string(packets, INTERNED_CATEGORY, slice->category));
	tacho_proto_number(&packets->body, EVENT_NAME,
			   intern_string(packets, INTERNED_EVENT_NAME, slice->name));
	for (size_t i = 0; i < TACHO_COUNT(slice->arguments); i++) {
		const char *name = slice->arguments[i].name, *value = slice->arguments[i].value;

		if (!value || !*value)
			continue;
		tacho_proto_number(&packets->part, ARGUMENT_NAME,
				   intern_string(packets, INTERNED_ARGUMENT_NAME, name));
		tacho_proto_number(&packets->part, ARGUMENT_STRING,
				   intern_string(packets, INTERNED_ARGUMENT_STRING, value));
		tacho_proto_message(&packets->body, EVENT_ARGUMENT, &packets->part);
	}
	if (slice->starts_flow)
		tacho_proto_fixed64(&packets->body, EVENT_FLOW, slice->starts_flow);
	if (slice->ends_flow)
		tacho_proto_fixed64(&packets->body, EVENT_ENDING_FLOW, slice->ends_flow);
	end_event(packets, slice->is_instant ? TYPE_INSTANT : TYPE_BEGIN, slice->track,
		  slice->time_ns);
}

void tacho_packets_slice_end(struct tacho_packets *packets, uint64_t track, uint64_t time_ns)
{
	end_event(packets, TYPE_END, track, time_ns);
}

void tacho_packets_sample(struct tacho_packets *packets, const struct tacho_track *track,
			  const struct tacho_stack_table_sample *sample)
{
	const struct tacho_stack_table *table = packets->stack_table;
	const bool in_kernel =
		sample->node &&
		table->sites.items[table->nodes.items[sample->node].site].kind == TACHO_SITE_KERNEL;

	put_id(&packets->body, SAMPLE_PID, track->pid);
	put_id(&packets->body, SAMPLE_TID, track->tid);
	tacho_proto_number(&packets->body, SAMPLE_STACK, intern_stack(packets, sample->node));
	tacho_proto_number(&packets->body, SAMPLE_MODE, in_kernel ? MODE_KERNEL : MODE_USER);
	tacho_proto_number(&packets->packet, PACKET_TIMESTAMP, sample->time_ns);
	end_packet(packets, PACKET_SAMPLE, FLAG_NEEDS_STATE);
}
