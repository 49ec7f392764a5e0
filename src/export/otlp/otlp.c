#include "export/otlp/otlp.h"

#include "export/otlp/dictionary.h"
#include "export/protobuf.h"
#include "export/sink.h"
#include "profile/wall_time.h"

#define SERVICE "service.name"

enum {
	REQUEST_RESOURCE_PROFILES = 1,
	REQUEST_DICTIONARY = 2,

	GROUP_RESOURCE = 1,
	GROUP_SCOPE_PROFILES = 2,
	RESOURCE_ATTRIBUTE = 1,

	SCOPED_SCOPE = 1,
	SCOPED_PROFILE = 2,
	SCOPE_NAME = 1,
	SCOPE_VERSION = 2,

	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_TIME = 3,
	PROFILE_DURATION = 4,
	PROFILE_PERIOD_TYPE = 5,
	PROFILE_PERIOD = 6,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_STACK = 1,
	SAMPLE_ATTRIBUTES = 2,
	SAMPLE_VALUES = 4,
	SAMPLE_TIMES = 5,
};

struct otlp_track {
	const struct tacho_track *track;
	uint32_t resource, service; /* in `resources` and `services` */
};

struct otlp_writer {
	const struct tacho_profile *profile;
	struct tacho_span wall;
	struct tacho_stack_table stack_table;
	struct tacho_otlp_dictionary dictionary;
	struct tacho_strings resources, services; /* the former as they are encoded */
	TACHO_VEC(struct otlp_track) tracks;
	struct tacho_text scoped, message, sample, attributes, part;
};

static void otlp_writer_fini(struct otlp_writer *writer)
{
	struct tacho_text *const texts[] = { &writer->scoped, &writer->message, &writer->sample,
					     &writer->attributes, &writer->part };

	for (size_t i = 0; i < TACHO_COUNT(texts); i++)
		tacho_text_fini(texts[i]);
	tacho_vec_fini(&writer->tracks);
	tacho_strings_fini(&writer->resources);
	tacho_strings_fini(&writer->services);
	tacho_otlp_dictionary_fini(&writer->dictionary);
	tacho_stack_table_fini(&writer->stack_table);
}

/* Resources. */

/* The semantic conventions have names for some of our labels. */
static const char *attribute_name(const char *key)
{
	static const char *const names[][2] = {
		{ TACHO_LABEL_CONTAINER, "container.id" },
		{ TACHO_LABEL_UNIT, "systemd.unit" },
		{ TACHO_LABEL_TITLE, "process.title" },
		{ "host", "host.name" },
		{ "service", SERVICE },
		{ "service_name", SERVICE },
	};

	for (size_t i = 0; i < TACHO_COUNT(names); i++)
		if (strcmp(key, names[i][0]) == 0)
			return names[i][1];
	return key;
}

/* By the label that says so, or else the systemd service, or else the process's name. */
static const char *service_of(const struct tacho_track *track, struct tacho_label *room)
{
	const struct tacho_stream *stream = track->input->stream;

	for (const char *rest = track->labels; tacho_labels_next(&rest, room);)
		if (strcmp(attribute_name(room->key), SERVICE) == 0)
			return room->value;

	char *suffix = tacho_labels_find(track->labels, TACHO_LABEL_UNIT, room)
			       ? strrchr(room->value, '.')
			       : NULL;
	if (suffix && strcmp(suffix, ".service") == 0) {
		*suffix = '\0';
		return room->value;
	}

	const uint32_t comm = stream ? tacho_machines_last_comm(stream->machines, track->pid) : 0;
	return stream && !(comm & TACHO_COMM_UNNAMED)
		       ? tacho_machines_comm(stream->machines, comm, room->value)
		       : "unknown_service";
}

/* The first to have a name keeps it. */
static void put_once(struct otlp_writer *writer, struct tacho_strings *names, const char *name,
		     const char *value)
{
	const size_t known = names->list.count;

	if (tacho_strings_add(names, name, strlen(name)) == known)
		tacho_otlp_put_pair(&writer->dictionary, RESOURCE_ATTRIBUTE, name, value,
				    &writer->message);
}

static bool add_track(struct otlp_writer *writer, const struct tacho_track *track)
{
	const struct tacho_stream *stream = track->input->stream;
	struct tacho_text *resource = &writer->message;
	TACHO_LOCAL(tacho_strings) names = { 0 };
	struct tacho_label label;
	const char *service = service_of(track, &label);
	struct otlp_track added = {
		track, 0, tacho_strings_add(&writer->services, service, strlen(service))
	};

	put_once(writer, &names, SERVICE, service);
	for (const char *rest = track->labels; tacho_labels_next(&rest, &label);)
		if (strcmp(label.key, TACHO_LABEL_TITLE) != 0)
			put_once(writer, &names, attribute_name(label.key), label.value);
	put_once(writer, &names, "host.name", stream ? stream->recording.hostname : NULL);
	added.resource = tacho_strings_add(&writer->resources, tacho_text_string(resource),
					   resource->length);
	resource->length = 0;
	return added.resource != TACHO_NO_ID && added.service != TACHO_NO_ID &&
	       tacho_vec_push(&writer->tracks, added);
}

static int by_resource(const void *left, const void *right)
{
	const struct otlp_track *a = left, *b = right;

	return a->resource != b->resource ? TACHO_CMP(a->resource, b->resource)
					  : TACHO_CMP(a->track, b->track);
}

/* Profiles. */

static void put_type(struct otlp_writer *writer, unsigned field, const char *name, const char *unit)
{
	tacho_proto_number(&writer->part, TYPE_NAME, tacho_otlp_string(&writer->dictionary, name));
	tacho_proto_number(&writer->part, TYPE_UNIT, tacho_otlp_string(&writer->dictionary, unit));
	tacho_proto_message(&writer->message, field, &writer->part);
}

static bool has_one_period(const struct tacho_stack_table *stack_table, uint32_t event,
			   uint64_t period)
{
	tacho_vec_each(track, &stack_table->tracks)
		tacho_track_each(sample, stack_table, track)
			if (track->event == event && sample->period != sample->count * period)
				return false;
	return true;
}

struct otlp_event {
	const char *name;
	uint64_t period; /* on average */
	bool as_counts;
};

/* Stores know CPU time as a count of samples with a period, which serves where that is exact. */
static struct otlp_event describe_event(const struct otlp_writer *writer, uint32_t id)
{
	const struct tacho_stack_table_event *event = &writer->stack_table.events.items[id];
	const struct tacho_total total = event->totals[0];
	const bool is_wall = event->of->wall && writer->profile->opts.wall != TACHO_WALL_ON;
	struct otlp_event described = { event->of->name,
					TACHO_MAX(total.period / TACHO_MAX(total.count, 1), 1),
					false };

	if (!event->of->nanoseconds || (writer->stack_table.sampled_events > 1 && id))
		return described;
	described.name = is_wall ? "wall" : "cpu";
	described.as_counts =
		!is_wall && has_one_period(&writer->stack_table, id, described.period);
	return described;
}

/* Pyroscope looks for the service here. */
static void set_attributes(struct otlp_writer *writer, const struct otlp_track *of)
{
	struct tacho_otlp_dictionary *dictionary = &writer->dictionary;
	struct tacho_text *list = &writer->attributes;
	struct tacho_label title;

	list->length = 0;
	tacho_otlp_add_text(dictionary, SERVICE, tacho_strings_at(&writer->services, of->service),
			    list);
	tacho_otlp_add_text(dictionary, "thread.name", of->track->name, list);
	if (tacho_labels_find(of->track->labels, TACHO_LABEL_TITLE, &title))
		tacho_otlp_add_text(dictionary, attribute_name(title.key), title.value, list);
	if (of->track->input->stream) {
		tacho_otlp_add_number(dictionary, "process.pid", of->track->pid, list);
		tacho_otlp_add_number(dictionary, "thread.id", of->track->tid, list);
	}
}

/* Each has one value, as Pyroscope refuses more. */
static void put_sample(struct otlp_writer *writer, const struct tacho_track *track,
		       const struct tacho_stack_table_sample *sample, bool as_count)
{
	const uint64_t unix_ns = tacho_input_unix_ns(track->input, sample->time_ns);
	struct tacho_text *message = &writer->sample, *part = &writer->part;

	tacho_proto_number(message, SAMPLE_STACK,
			   tacho_otlp_stack(&writer->dictionary, sample->node));
	tacho_text_append(part, writer->attributes.bytes, writer->attributes.length);
	if (writer->stack_table.events.items[track->event].of->wall)
		tacho_otlp_add_text(&writer->dictionary, "thread.state",
				    tacho_state_name(sample->state), part);
	tacho_proto_message(message, SAMPLE_ATTRIBUTES, part);
	tacho_text_varint(part, as_count ? sample->count : sample->period);
	tacho_proto_message(message, SAMPLE_VALUES, part);
	if (unix_ns)
		tacho_proto_bytes(message, SAMPLE_TIMES,
				  &(uint64_t){ htole64(TACHO_MAX(unix_ns, writer->wall.start_ns)) },
				  sizeof(uint64_t));
	message->failed |= writer->attributes.failed;
	tacho_proto_message(&writer->message, PROFILE_SAMPLE, message);
}

/* Of the tracks from `first` on that share its resource and its event. Returns the next one. */
static const struct otlp_track *put_profile(struct otlp_writer *writer,
					    const struct otlp_track *first,
					    const struct otlp_event *event)
{
	const char *unit = tacho_stack_table_unit(&writer->stack_table, first->track->event);
	const struct otlp_track *at = first, *end = writer->tracks.items + writer->tracks.count;

	put_type(writer, PROFILE_SAMPLE_TYPE, event->as_counts ? "samples" : event->name,
		 event->as_counts ? "count" : unit);
	put_type(writer, PROFILE_PERIOD_TYPE, event->name, unit);
	tacho_proto_number(&writer->message, PROFILE_PERIOD, event->period);
	tacho_proto_fixed64(&writer->message, PROFILE_TIME, writer->wall.start_ns);
	tacho_proto_number(&writer->message, PROFILE_DURATION, tacho_span_length(writer->wall));
	for (;
	     at < end && at->resource == first->resource && at->track->event == first->track->event;
	     at++) {
		set_attributes(writer, at);
		tacho_track_each(sample, &writer->stack_table, at->track)
			put_sample(writer, at->track, sample, event->as_counts);
	}
	tacho_proto_message(&writer->scoped, SCOPED_PROFILE, &writer->message);
	return at;
}

static void put_resources(struct otlp_writer *writer, const struct otlp_event *events,
			  struct tacho_text *out)
{
	const struct otlp_track *end = writer->tracks.items + writer->tracks.count;

	for (const struct otlp_track *at = writer->tracks.items; at < end;) {
		const uint32_t id = at->resource;
		const struct tacho_string *resource = &writer->resources.list.items[id];

		tacho_proto_bytes(&writer->part, SCOPE_NAME, "tacho", strlen("tacho"));
		tacho_proto_bytes(&writer->part, SCOPE_VERSION, TACHO_VERSION,
				  strlen(TACHO_VERSION));
		tacho_proto_message(&writer->scoped, SCOPED_SCOPE, &writer->part);
		while (at < end && at->resource == id)
			at = put_profile(writer, at, &events[at->track->event]);
		tacho_proto_bytes(&writer->message, GROUP_RESOURCE, resource->text,
				  resource->length);
		tacho_proto_message(&writer->message, GROUP_SCOPE_PROFILES, &writer->scoped);
		tacho_proto_message(out, REQUEST_RESOURCE_PROFILES, &writer->message);
	}
}

struct tacho_error *tacho_otlp_encode(const struct tacho_profile *profile, const char *event,
				      struct tacho_span wall, struct tacho_text *out)
{
	const struct tacho_stack_table_opts wanted = {
		.granularity = TACHO_GRANULARITY_ADDRESS,
		.event = event,
		.by_comm = true,
		.by_thread = true,
		.by_labels = true,
		.by_state = true,
		.by_time = profile->opts.needs & TACHO_NEED_TIME,
	};
	TACHO_LOCAL(otlp_writer) writer = { .profile = profile, .wall = wall };
	TACHO_AUTOFREE struct otlp_event *events =
		calloc(profile->events.count + 1, sizeof(*events));

	TACHO_TRY(tacho_stack_table_init(&writer.stack_table, profile, &wanted));
	if (!tacho_otlp_dictionary_init(&writer.dictionary, profile, &writer.stack_table) ||
	    !events)
		return tacho_error_no_memory();
	tacho_vec_each(track, &writer.stack_table.tracks)
		if (!add_track(&writer, track))
			return tacho_error_no_memory();
	tacho_vec_sort(&writer.tracks, by_resource);
	for (uint32_t id = 0; id < profile->events.count; id++)
		events[id] = describe_event(&writer, id);
	if (writer.tracks.count)
		put_resources(&writer, events, out);
	tacho_otlp_dictionary_write(&writer.dictionary, &writer.message);
	tacho_proto_message(out, REQUEST_DICTIONARY, &writer.message);
	return tacho_text_check(out);
}

static struct tacho_error *write_otlp(const struct tacho_profile *profile,
				      const struct tacho_export_opts *opts, struct tacho_sink *sink)
{
	struct tacho_span wall;

	TACHO_TRY(tacho_profile_wall_span(profile, &wall));
	return tacho_otlp_encode(profile, opts->event, wall, &sink->text);
}

const struct tacho_export_format tacho_export_otlp = {
	.name = "otlp",
	.summary = "for the OpenTelemetry Collector and Pyroscope",
	.extensions = { ".otlp" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_LINES |
		 TACHO_NEED_LABELS,
	.takes = TACHO_TAKES_QUANTUM,
	.binary = true,
	.write = write_otlp,
};
