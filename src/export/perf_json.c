#include "export/perf_json.h"

#include <inttypes.h>
#include <time.h>

#include "export/sink.h"
#include "format/features.h"
#include "stream/spans.h"

/* perf's layout: each value on a line of its own, indented by tabs. */
struct perf_json {
	struct tacho_sink sink;
	struct tacho_filter *filter;
	struct tacho_text scratch;
	unsigned depth;
	bool needs_comma;
	struct tacho_perf_json_totals totals;
};

static void perf_json_fini(struct perf_json *json)
{
	tacho_sink_fini(&json->sink);
	tacho_filter_free(json->filter);
	tacho_text_fini(&json->scratch);
}

static void new_line(struct perf_json *json)
{
	tacho_text_char(&json->sink.text, '\n');
	tacho_text_repeat(&json->sink.text, '\t', json->depth);
}

/* Start a value, which the caller appends. `key` is NULL in an array. */
static struct tacho_text *value(struct perf_json *json, const char *key)
{
	struct tacho_text *out = &json->sink.text;

	if (json->needs_comma)
		tacho_text_char(out, ',');
	json->needs_comma = true;
	if (json->depth)
		new_line(json);
	if (key) {
		tacho_text_json(out, key);
		tacho_text_add(out, ": ");
	}
	return out;
}

static void open_bracket(struct perf_json *json, const char *key, char bracket)
{
	tacho_text_char(value(json, key), bracket);
	json->depth++;
	json->needs_comma = false;
}

static void close_bracket(struct perf_json *json, char bracket)
{
	json->depth--;
	json->needs_comma = true;
	new_line(json);
	tacho_text_char(&json->sink.text, bracket);
}

static void add_string(struct perf_json *json, const char *key, const char *string)
{
	tacho_text_json(value(json, key), string);
}

static void add_number(struct perf_json *json, const char *key, uint64_t number)
{
	tacho_text_decimal(value(json, key), number, 0, ' ');
}

static void add_id(struct perf_json *json, const char *key, int32_t id)
{
	if (id < 0)
		tacho_text_printf(value(json, key), "%d", id);
	else
		add_number(json, key, (uint64_t)id);
}

static void add_feature(struct perf_json *json, const char *key,
			const struct tacho_recording *recording, enum tacho_feature feature)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, feature);

	add_string(json, key, tacho_feature_string(&cur));
}

static void add_headers(struct perf_json *json, const struct tacho_stream *stream)
{
	const struct tacho_recording *recording = &stream->recording;
	struct tacho_cursor cpus = tacho_recording_feature(recording, TACHO_FEATURE_NR_CPUS);
	struct tacho_cursor words = tacho_recording_feature(recording, TACHO_FEATURE_CMDLINE);
	const uint32_t available_cpus = tacho_cursor_u32(&cpus);
	const time_t written = stream->end.tv_sec ? stream->end.tv_sec : time(NULL);
	struct tm utc = { 0 };
	char date[64];

	gmtime_r(&written, &utc);
	strftime(date, sizeof(date), "%FT%TZ", &utc);
	open_bracket(json, "headers", '{');
	add_number(json, "header-version", 1);
	add_string(json, "captured-on", date);
	add_number(json, "data-offset", recording->data.offset);
	add_number(json, "data-size", recording->data.size);
	add_number(json, "feat-offset", recording->data.offset + recording->data.size);
	add_feature(json, "hostname", recording, TACHO_FEATURE_HOSTNAME);
	add_feature(json, "os-release", recording, TACHO_FEATURE_OS_RELEASE);
	add_feature(json, "arch", recording, TACHO_FEATURE_ARCH);
	add_feature(json, "cpu-desc", recording, TACHO_FEATURE_CPU_DESC);
	add_feature(json, "cpuid", recording, TACHO_FEATURE_CPU_ID);
	add_number(json, "nrcpus-online", tacho_cursor_u32(&cpus));
	add_number(json, "nrcpus-avail", available_cpus);
	add_feature(json, "perf-version", recording, TACHO_FEATURE_VERSION);
	open_bracket(json, "cmdline", '[');
	for (uint32_t left = tacho_cursor_u32(&words); left && words.left && !words.overrun; left--)
		add_string(json, NULL, tacho_feature_string(&words));
	close_bracket(json, ']');
	close_bracket(json, '}');
}

static void add_frame(struct perf_json *json, const struct tacho_frame *frame)
{
	open_bracket(json, NULL, '{');

	struct tacho_text *out = value(json, "ip");
	tacho_text_add(out, "\"0x");
	tacho_text_hex(out, frame->address, 0, ' ');
	tacho_text_char(out, '"');
	if (frame->symbol)
		add_string(json, "symbol", frame->symbol);
	if (frame->symbol && frame->image)
		add_string(json, "dso", frame->image);
	close_bracket(json, '}');
}

static void spell_field(struct tacho_trace_value field, struct tacho_text *out)
{
	const unsigned char *bytes = field.bytes.data;

	if (field.kind == TACHO_TRACE_STRING) {
		tacho_text_append(out, bytes, field.bytes.size);
	} else if (field.kind == TACHO_TRACE_BYTES) {
		tacho_text_add(out, "ARRAY[");
		for (size_t i = 0; i < field.bytes.size; i++)
			tacho_text_printf(out, "%s%02x", i ? ", " : "", bytes[i]);
		tacho_text_char(out, ']');
	} else if (field.kind == TACHO_TRACE_SIGNED) {
		tacho_text_printf(out, "%" PRId64, (int64_t)field.number);
	} else if (field.kind != TACHO_TRACE_ABSENT) {
		tacho_text_printf(out,
				  field.kind == TACHO_TRACE_POINTER ? "0x%" PRIx64 : "%" PRIu64,
				  field.number);
	}
}

/* Readers keep only one of two members with the same key. */
static const char *field_key(const char *name)
{
	static const char *const clashes[] = { "field_timestamp", "field_pid",	"field_tid",
					       "field_cpu",	  "field_comm", "field_callchain" };

	for (size_t i = 0; i < TACHO_COUNT(clashes); i++)
		if (strcmp(name, clashes[i] + strlen("field_")) == 0)
			return clashes[i];
	return name;
}

static struct tacho_error *add_sample(void *state, const struct tacho_sample *sample,
				      const struct tacho_recorded_event *event,
				      const struct tacho_machine *machine)
{
	const struct tacho_record *record = sample->record;
	struct perf_json *json = state;
	const struct tacho_stack *stack;
	const char *name;

	(void)machine;
	if (!tacho_filter_covers(json->filter, record))
		return NULL;
	TACHO_TRY(tacho_sample_stack(sample, 0, &stack));

	const size_t start = json->sink.text.length;
	open_bracket(json, NULL, '{');
	add_number(json, "timestamp", record->time_ns);
	add_id(json, "pid", record->pid);
	add_id(json, "tid", record->tid);
	if (event->attr.sample_type & PERF_SAMPLE_CPU)
		add_id(json, "cpu", record->cpu);
	add_string(json, "comm", tacho_sample_thread(sample)->name);
	open_bracket(json, "callchain", '[');
	for (size_t i = 0; i < stack->depth; i++)
		add_frame(json, stack->frames[i]);
	close_bracket(json, ']');
	for (size_t i = 0; (name = tacho_sample_field_name(sample, i)); i++) {
		json->scratch.length = 0;
		spell_field(tacho_sample_field(sample, name), &json->scratch);
		add_string(json, field_key(name), tacho_text_string(&json->scratch));
	}
	close_bracket(json, '}');
	json->totals.samples++;
	json->totals.bytes += json->sink.text.length - start;
	return tacho_sink_drain(&json->sink);
}

struct tacho_error *tacho_export_perf_json(struct tacho_stream *stream, const char *time,
					   const char *path, struct tacho_perf_json_totals *out)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .ordering_requires_timestamps = true,
					 .sample = add_sample };
	TACHO_LOCAL(perf_json) json = { 0 };
	struct tacho_span extent = { 0 };

	TACHO_TRY(tacho_filter_new(&(struct tacho_filter_spec){ .time = time }, &json.filter));
	if (time)
		TACHO_TRY(tacho_stream_extent(stream, &extent));
	TACHO_TRY(tacho_filter_bind(json.filter, &stream->recording, extent));
	TACHO_TRY(tacho_sink_open(&json.sink, path, !tacho_input_is_public(stream->input), false));
	open_bracket(&json, NULL, '{');
	add_number(&json, "linux-perf-json-version", 1);
	add_headers(&json, stream);
	open_bracket(&json, "samples", '[');
	json.totals.bytes = json.sink.text.length;
	TACHO_TRY(tacho_stream_run(stream, &tool, &json));
	TACHO_TRY(tacho_text_check(&json.scratch));
	close_bracket(&json, ']');
	close_bracket(&json, '}');
	new_line(&json);
	*out = json.totals;
	return tacho_sink_commit(&json.sink);
}
