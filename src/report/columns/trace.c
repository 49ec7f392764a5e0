#include "report/columns/trace.h"

#include <inttypes.h>

#include "stream/resolver.h"
#include "stream/tracepoints.h"

#define RAW_SUFFIX "/raw"

static void take_trace(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		       struct tacho_text *out)
{
	struct tacho_tracepoints *points = tacho_sample_tracepoints(sample_ctx->sample);

	(void)slot;
	if (points)
		tacho_tracepoints_print(points, sample_ctx->sample, sample_ctx->view, out);
	else
		tacho_text_add(out, "N/A");
}

const struct tacho_column tacho_trace_columns[] = {
	{ "trace", "Trace output",
	  "what a tracepoint says; [EVENT.]FIELD[/raw] is one of its fields", .ragged = true,
	  .slot.text = take_trace, .sample_type = PERF_SAMPLE_RAW,
	  .record_flag = "a tracepoint, as in -e sched:sched_switch", .sort = tacho_order_by_string,
	  .entry = tacho_string_entry },
	{ 0 },
};

static bool has_formats(const struct tacho_recording *recording)
{
	return recording && recording->features[TACHO_FEATURE_TRACING_DATA].size;
}

bool tacho_is_all_tracepoints(const struct tacho_recording *recording)
{
	bool any = false;

	for (size_t i = 0; has_formats(recording) && i < recording->events.count; i++) {
		const struct tacho_recorded_event *event = recording->events.items[i];

		if (event->attr.type == PERF_TYPE_TRACEPOINT &&
		    event->attr.sample_type & PERF_SAMPLE_RAW)
			any = true;
		else if (!tacho_recorded_event_is_dummy(event))
			return false;
	}
	return any;
}

struct field_column {
	struct tacho_column column;
	const char *event; /* NULL: every one that has the field */
	bool raw;
};

static void add_raw(struct tacho_trace_value value, struct tacho_text *out)
{
	const unsigned char *bytes = value.bytes.data;

	if (value.kind == TACHO_TRACE_SIGNED) {
		tacho_text_printf(out, "%" PRId64, (int64_t)value.number);
	} else if (value.kind == TACHO_TRACE_UNSIGNED) {
		tacho_text_decimal(out, value.number, 0, ' ');
	} else if (value.kind == TACHO_TRACE_POINTER) {
		tacho_text_printf(out, "0x%" PRIx64, value.number);
	} else if (value.kind == TACHO_TRACE_STRING) {
		tacho_text_append(out, bytes, value.bytes.size);
	} else if (value.kind == TACHO_TRACE_BYTES) {
		tacho_text_add(out, "ARRAY[");
		for (size_t i = 0; i < value.bytes.size; i++) {
			tacho_text_add(out, i ? ", " : "");
			tacho_text_hex(out, bytes[i], 2, '0');
		}
		tacho_text_char(out, ']');
	}
}

static void take_field(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		       struct tacho_text *out)
{
	const struct field_column *field = slot->data;
	const struct tacho_sample *sample = sample_ctx->sample;
	struct tacho_tracepoints *points = tacho_sample_tracepoints(sample);

	if (!points || (field->event && strcmp(field->event, sample->record->event->name) != 0))
		return;

	const struct tacho_trace_value value =
		tacho_tracepoints_value(points, sample, field->column.header);
	if (field->raw || value.kind == TACHO_TRACE_STRING || value.kind == TACHO_TRACE_ABSENT ||
	    !tacho_tracepoints_print_field(points, sample, sample_ctx->view, field->column.header,
					   out))
		add_raw(value, out);
}

/* So that 9 goes before 10. */
static int by_text_and_number(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return strverscmp(tacho_strings_at(&cell->profile->strings, (uint32_t)a),
			  tacho_strings_at(&cell->profile->strings, (uint32_t)b));
}

struct trace_request {
	const char *event, *field; /* NULL: all */
	bool raw;
	struct tacho_arena *arena;
};

/* An event goes by its name, by the part after the colon, or as %N by its place from 1. */
static bool is_named(const struct tacho_recorded_event *event, const char *name)
{
	const char *colon = strchr(event->name, ':');

	if (*name == '%')
		return strtoul(name + 1, NULL, 10) == event->index + 1;
	return strcmp(event->name, name) == 0 || (colon && strcmp(colon + 1, name) == 0);
}

static bool add_column(const struct trace_request *request,
		       const struct tacho_recorded_event *event, const char *name, unsigned width,
		       struct tacho_columns *out)
{
	struct field_column *field = tacho_arena_new(request->arena, struct field_column);
	const bool shared = request->field && !request->event;

	if (!field)
		return false;
	*field = (struct field_column){
		.column = { .name = tacho_arena_printf(request->arena, "%s%s%s%s",
						       shared ? "" : event->name, shared ? "" : ".",
						       name, request->raw ? RAW_SUFFIX : ""),
			    .header = name,
			    .width = width,
			    .right = true,
			    .sparse = true,
			    .slot = { .text = take_field, .data = field },
			    .sort = by_text_and_number,
			    .entry = tacho_string_entry },
		.event = shared ? NULL : tacho_arena_strdup(request->arena, event->name),
		.raw = request->raw,
	};
	return field->column.name && (shared || field->event) &&
	       tacho_vec_push(out, &field->column);
}

static struct tacho_error *add_columns(const struct trace_request *request,
				       struct tacho_tracepoints *points,
				       const struct tacho_recorded_event *event,
				       struct tacho_suggest *suggest, struct tacho_columns *out)
{
	/* All that a tracepoint has of its own, or one field, which may be a common one. */
	const char *name;

	for (size_t i = 0; (name = tacho_tracepoints_field_name(points, event, i)); i++) {
		name = tacho_arena_strdup(request->arena, name);
		if (!name || (!request->field &&
			      !add_column(request, event, name,
					  tacho_tracepoints_field_width(points, event, name), out)))
			return tacho_error_no_memory();
		tacho_suggest_offer(suggest, name);
	}

	const unsigned width =
		request->field ? tacho_tracepoints_field_width(points, event, request->field) : 0;
	return !width || add_column(request, event, request->field, width, out)
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *tacho_trace_columns_find(const struct tacho_recording *recording,
					     const char *name, bool raw, struct tacho_arena *arena,
					     struct tacho_suggest *suggest,
					     struct tacho_columns *out)
{
	TACHO_SCOPED(tacho_tracepoints) points = NULL;

	if (!has_formats(recording))
		return NULL;
	TACHO_TRY(tacho_tracepoints_new(recording, &points));

	const bool has_suffix = tacho_ends_with(name, RAW_SUFFIX);
	char *field = tacho_arena_strndup(arena, name,
					  strlen(name) - (has_suffix ? strlen(RAW_SUFFIX) : 0));
	if (!field)
		return tacho_error_no_memory();

	struct trace_request request = { .event = strchr(field, '.') ? strsep(&field, ".") : NULL,
					 .raw = raw || has_suffix,
					 .arena = arena };
	request.field =
		strcmp(field, "*") == 0 || strcmp(field, "trace_fields") == 0 ? NULL : field;
	tacho_vec_each(event, &recording->events) {
		if (!request.event || is_named(*event, request.event))
			TACHO_TRY(add_columns(&request, points, *event, suggest, out));
		if (out->count && request.field && !request.event)
			break;
	}
	return NULL;
}
