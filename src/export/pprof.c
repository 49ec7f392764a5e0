/* pprof's profile.proto. */
#include "binary/build_id.h"
#include "export/export.h"
#include "export/locations.h"
#include "export/protobuf.h"
#include "export/sink.h"
#include "profile/wall_time.h"

#define PAGE_BYTES 4096
/* Processes map a file at different addresses, so each gets a made-up range of this size. */
#define MAPPING_BITS 36

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_STRING = 2,

	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_PATH = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	MAPPING_HAS_INLINE = 10,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

struct mapping {
	const struct tacho_module *module;
	uint64_t lowest, highest; /* offsets */
	uint64_t base;		  /* what makes an offset an address */
	uint32_t first_site, sites;
	uint32_t id;
	bool program, lines;
};

struct pprof_writer {
	const struct tacho_profile *profile;
	struct tacho_stack_table stack_table;
	struct tacho_text *out;
	struct tacho_text message, part, name, labels;
	struct tacho_strings strings;
	struct tacho_location_table locations;
	struct mapping *mappings; /* by module */
};

static void pprof_writer_fini(struct pprof_writer *writer)
{
	tacho_stack_table_fini(&writer->stack_table);
	tacho_text_fini(&writer->message);
	tacho_text_fini(&writer->part);
	tacho_text_fini(&writer->name);
	tacho_text_fini(&writer->labels);
	tacho_strings_fini(&writer->strings);
	tacho_location_table_fini(&writer->locations);
	free(writer->mappings);
}

/* pprof prints names as they are, and protobuf wants UTF-8. */
static uint32_t string_id(struct pprof_writer *writer, const char *string)
{
	struct tacho_text *name = &writer->name;

	name->length = 0;
	tacho_text_name(name, string ? string : "");

	const uint32_t id =
		tacho_strings_add(&writer->strings, tacho_text_string(name), name->length);
	writer->out->failed |= name->failed || id == TACHO_NO_ID;
	return id;
}

/* Sample types. */

static void put_type(struct pprof_writer *writer, unsigned field, const char *name,
		     const char *unit)
{
	tacho_proto_number(&writer->message, TYPE_NAME, string_id(writer, name));
	tacho_proto_number(&writer->message, TYPE_UNIT, string_id(writer, unit));
	tacho_proto_message(writer->out, field, &writer->message);
}

static void put_types(struct pprof_writer *writer)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;
	const bool alone = stack_table->sampled_events == 1;
	TACHO_LOCAL(tacho_text) samples = { 0 };
	bool first = true;

	for (uint32_t id = 0; id < stack_table->events.count; id++) {
		const struct tacho_stack_table_event *event = &stack_table->events.items[id];
		const struct tacho_total *total = &event->totals[0];
		const char *name = event->of->name, *unit = tacho_stack_table_unit(stack_table, id);

		if (!total->count)
			continue;
		/* Profile stores know time by these two names. */
		if (alone && event->of->nanoseconds)
			name = event->of->wall && writer->profile->opts.wall != TACHO_WALL_ON
				       ? "wall"
				       : "cpu";
		/* Folded text has weights, and says nothing of samples. */
		if (event->of->recorded) {
			samples.length = 0;
			tacho_text_printf(&samples, "%s%ssamples", alone ? "" : name,
					  alone ? "" : "_");
			put_type(writer, PROFILE_SAMPLE_TYPE, tacho_text_string(&samples), "count");
		}
		put_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
		if (first) {
			put_type(writer, PROFILE_PERIOD_TYPE, name, unit);
			tacho_proto_number(writer->out, PROFILE_PERIOD,
					   total->period / total->count);
			tacho_proto_number(writer->out, PROFILE_DEFAULT_TYPE,
					   string_id(writer, name));
		}
		first = false;
	}
	writer->out->failed |= samples.failed;
}

static struct tacho_error *put_description(struct pprof_writer *writer)
{
	uint64_t longest_ns = 0;
	struct tacho_span wall;

	TACHO_TRY(tacho_profile_wall_span(writer->profile, &wall));
	tacho_proto_number(writer->out, PROFILE_TIME, wall.start_ns);
	tacho_vec_each(input, &writer->profile->inputs) {
		struct tacho_span extent = input->covered;

		if (input->stream && !writer->profile->opts.filter.time)
			TACHO_TRY(tacho_stream_extent(input->stream, &extent));
		longest_ns = TACHO_MAX(longest_ns, tacho_span_length(extent));
	}
	tacho_proto_number(writer->out, PROFILE_DURATION, longest_ns);
	tacho_vec_each(warning, &writer->profile->diagnostics.list)
		tacho_proto_number(writer->out, PROFILE_COMMENT,
				   string_id(writer, tacho_error_cause(*warning)));
	return NULL;
}

/* Mappings. */

static struct mapping *mapping_of(const struct pprof_writer *writer,
				  const struct tacho_stack_table_site *site)
{
	return &writer->mappings[site->module ? site->module - writer->profile->modules.items : 0];
}

/* pprof takes the first for the main program. */
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = *(struct mapping *const *)left,
			     *b = *(struct mapping *const *)right;
	int order = TACHO_CMP(b->program, a->program);

	order = order ? order : TACHO_CMP(b->sites, a->sites);
	return order ? order : TACHO_CMP(a->first_site, b->first_site);
}

static void put_mapping(struct pprof_writer *writer, struct mapping *mapping)
{
	const struct tacho_image *image = mapping->module->image;
	const struct tacho_build_id build_id = tacho_image_build_id(image);
	const bool absolute = image->spec.kind == TACHO_IMAGE_KERNEL ||
			      image->spec.kind == TACHO_IMAGE_JIT || image->spec.language;
	const uint64_t offset = mapping->lowest - mapping->lowest % PAGE_BYTES;
	struct tacho_text *message = &writer->message;
	char text[TACHO_BUILD_ID_TEXT];

	mapping->base = absolute ? 0 : (uint64_t)mapping->id << MAPPING_BITS;
	tacho_proto_number(message, MAPPING_ID, mapping->id);
	tacho_proto_number(message, MAPPING_START, mapping->base + offset);
	tacho_proto_number(message, MAPPING_LIMIT,
			   mapping->base + (mapping->highest | (PAGE_BYTES - 1)) + 1);
	tacho_proto_number(message, MAPPING_OFFSET, absolute ? 0 : offset);
	tacho_proto_number(message, MAPPING_PATH, string_id(writer, mapping->module->path));
	tacho_proto_number(message, MAPPING_BUILD_ID,
			   string_id(writer, tacho_build_id_text(&build_id, text)));
	tacho_proto_number(message, MAPPING_HAS_FUNCTIONS, true);
	tacho_proto_number(message, MAPPING_HAS_FILES, mapping->lines);
	tacho_proto_number(message, MAPPING_HAS_LINES, mapping->lines);
	tacho_proto_number(message, MAPPING_HAS_INLINE,
			   mapping->lines && writer->profile->opts.needs & TACHO_NEED_INLINE);
	tacho_proto_message(writer->out, PROFILE_MAPPING, message);
}

static struct tacho_error *put_mappings(struct pprof_writer *writer)
{
	TACHO_LOCAL_VEC(struct mapping *) used = { 0 };

	tacho_vec_each(site, &writer->stack_table.sites) {
		struct mapping *mapping = mapping_of(writer, site);

		if (!site->module)
			continue;
		if (!mapping->sites++) {
			mapping->module = site->module;
			mapping->lowest = site->offset;
			mapping->first_site = (uint32_t)(site - writer->stack_table.sites.items);
			if (!tacho_vec_push(&used, mapping))
				return tacho_error_no_memory();
		}
		mapping->lowest = TACHO_MIN(mapping->lowest, site->offset);
		mapping->highest = TACHO_MAX(mapping->highest, site->offset);
		mapping->program |= site->kind == TACHO_SITE_PROGRAM;
		mapping->lines |= site->line != 0;
	}
	tacho_vec_sort(&used, compare_mappings);
	for (size_t i = 0; i < used.count; i++) {
		used.items[i]->id = (uint32_t)i + 1;
		put_mapping(writer, used.items[i]);
	}
	return NULL;
}

/* Functions and locations. */

static void put_functions(struct pprof_writer *writer)
{
	for (uint32_t i = 0; i < writer->locations.functions.count; i++) {
		const struct tacho_located_function *function =
			tacho_table_at(&writer->locations.functions, i);

		tacho_proto_number(&writer->message, FUNCTION_ID, i + 1);
		tacho_proto_number(&writer->message, FUNCTION_NAME,
				   string_id(writer, function->name));
		tacho_proto_number(&writer->message, FUNCTION_FILE,
				   string_id(writer, function->file));
		tacho_proto_message(writer->out, PROFILE_FUNCTION, &writer->message);
	}
}

static void put_location(struct pprof_writer *writer, uint32_t id)
{
	const struct tacho_stack_table_site *sites = writer->stack_table.sites.items;
	size_t count;
	const uint32_t *ids = tacho_location_table_sites(&writer->locations, id, &count);
	const struct mapping *mapping = mapping_of(writer, &sites[ids[0]]);
	struct tacho_text *message = &writer->message;

	tacho_proto_number(message, LOCATION_ID, id);
	tacho_proto_number(message, LOCATION_MAPPING, mapping->id);
	tacho_proto_number(message, LOCATION_ADDRESS, mapping->base + sites[ids[0]].offset);
	for (size_t i = 0; i < count; i++) {
		tacho_proto_number(&writer->part, LINE_FUNCTION,
				   writer->locations.function_of_site[ids[i]]);
		tacho_proto_number(&writer->part, LINE_NUMBER, sites[ids[i]].line);
		tacho_proto_message(message, LOCATION_LINE, &writer->part);
	}
	tacho_proto_message(writer->out, PROFILE_LOCATION, message);
}

/* Samples. */

static void put_label(struct pprof_writer *writer, struct tacho_text *out, const char *key,
		      const char *value)
{
	if (!value || !*value)
		return;
	tacho_proto_number(&writer->part, LABEL_KEY, string_id(writer, key));
	tacho_proto_number(&writer->part, LABEL_STRING, string_id(writer, value));
	tacho_proto_message(out, SAMPLE_LABEL, &writer->part);
}

static void put_id_label(struct pprof_writer *writer, const char *key, int32_t id)
{
	TACHO_LOCAL(tacho_text) value = { 0 };

	tacho_text_printf(&value, "%d", id);
	writer->labels.failed |= value.failed;
	put_label(writer, &writer->labels, key, tacho_text_string(&value));
}

static void put_sample(struct pprof_writer *writer, const struct tacho_track *track,
		       const struct tacho_stack_table_sample *sample)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;
	const struct tacho_stack_table_event *own = &stack_table->events.items[track->event];
	struct tacho_text *message = &writer->message, *part = &writer->part;

	tacho_location_table_pack(&writer->locations, sample->node, part);
	tacho_proto_message(message, SAMPLE_LOCATIONS, part);
	tacho_vec_each(event, &stack_table->events) {
		if (!event->totals[0].count)
			continue;
		if (event->of->recorded)
			tacho_text_varint(part, event == own ? sample->count : 0);
		tacho_text_varint(part, event == own ? sample->period : 0);
	}
	tacho_proto_message(message, SAMPLE_VALUES, part);
	tacho_text_append(message, writer->labels.bytes, writer->labels.length);
	if (own->of->wall)
		put_label(writer, message, "state", tacho_state_name(sample->state));
	tacho_proto_message(writer->out, PROFILE_SAMPLE, message);
}

static struct tacho_error *write_pprof(const struct tacho_profile *profile,
				       const struct tacho_export_opts *opts,
				       struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .granularity = TACHO_GRANULARITY_ADDRESS,
						       .event = opts->event,
						       .by_comm = true,
						       .by_thread = true,
						       .by_labels = true,
						       .by_state = true };
	TACHO_LOCAL(pprof_writer) writer = { .profile = profile, .out = &sink->text };
	const struct tacho_stack_table *stack_table = &writer.stack_table;

	TACHO_TRY(tacho_stack_table_init(&writer.stack_table, profile, &wanted));
	writer.mappings = calloc(profile->modules.count, sizeof(*writer.mappings));
	if (!writer.mappings || !tacho_location_table_init(&writer.locations, stack_table) ||
	    string_id(&writer, "") != 0)
		return tacho_error_no_memory();

	put_types(&writer);
	TACHO_TRY(put_description(&writer));
	TACHO_TRY(put_mappings(&writer));
	put_functions(&writer);
	for (uint32_t id = 1; id <= writer.locations.sites.list.count; id++) {
		put_location(&writer, id);
		TACHO_TRY(tacho_sink_drain(sink));
	}
	tacho_vec_each(track, &stack_table->tracks) {
		struct tacho_label label;

		writer.labels.length = 0;
		if (!tacho_labels_find(track->labels, "host", &label))
			put_label(&writer, &writer.labels, "host", track->input->host);
		for (const char *rest = track->labels; tacho_labels_next(&rest, &label);)
			put_label(&writer, &writer.labels, label.key, label.value);
		put_label(&writer, &writer.labels, "thread", track->name);
		if (track->input->stream) {
			put_id_label(&writer, "pid", track->pid);
			put_id_label(&writer, "tid", track->tid);
		}
		TACHO_TRY(tacho_text_check(&writer.labels));
		tacho_track_each(sample, stack_table, track) {
			put_sample(&writer, track, sample);
			TACHO_TRY(tacho_sink_drain(sink));
		}
	}
	tacho_vec_each(string, &writer.strings.list)
		tacho_proto_bytes(writer.out, PROFILE_STRING, string->text, string->length);
	return NULL;
}

const struct tacho_export_format tacho_export_pprof = {
	.name = "pprof",
	.summary = "for pprof, Pyroscope and Parca",
	.extensions = { ".pprof", ".pb", ".prof" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_LINES |
		 TACHO_NEED_LABELS,
	.gzip = true,
	.binary = true,
	.write = write_pprof,
};
