/* A table in JSON Lines. docs/export.md describes its columns, which are a promise. */
#include "base/json.h"
#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"
#include "profile/wall_time.h"

static void add_track_columns(struct tacho_json *json, const struct tacho_stack_table *stack_table,
			      const struct tacho_track *track)
{
	const char *host = track->input->host;
	struct tacho_label label;

	tacho_json_open(json, NULL, '{');
	tacho_json_string(json, "host", host && *host ? host : NULL);
	tacho_json_string(json, "event", stack_table->events.items[track->event].of->name);
	tacho_json_string(json, "unit", tacho_stack_table_unit(stack_table, track->event));
	if (track->input->stream) {
		tacho_json_signed(json, "pid", track->pid);
		tacho_json_signed(json, "tid", track->tid);
	} else {
		tacho_json_raw(json, "pid", "null");
		tacho_json_raw(json, "tid", "null");
	}
	tacho_json_string(json, "thread", *track->name ? track->name : NULL);
	tacho_json_open(json, "labels", '{');
	for (const char *rest = track->labels; tacho_labels_next(&rest, &label);) {
		tacho_json_key(json, label.key);
		tacho_json_string(json, NULL, label.value);
	}
	tacho_json_close(json, "}");
}

static void add_unix_time(struct tacho_json *json, uint64_t unix_ns)
{
	if (unix_ns)
		tacho_json_unsigned(json, "unix_time_ns", unix_ns);
	else
		tacho_json_raw(json, "unix_time_ns", "null");
}

static struct tacho_error *write_jsonl(const struct tacho_profile *profile,
				       const struct tacho_export_opts *opts,
				       struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .event = opts->event,
						       .by_comm = true,
						       .by_thread = true,
						       .by_labels = true,
						       .by_state = true,
						       .by_time = true };
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_LOCAL(tacho_spelling) stacks = { 0 };
	TACHO_LOCAL(tacho_text) start = { 0 };
	struct tacho_json json = { .text = &sink->text };

	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, &wanted));
	TACHO_TRY(tacho_spelling_init(&stacks, &stack_table, tacho_text_json, ','));
	tacho_vec_each(track, &stack_table.tracks) {
		start.length = 0;
		add_track_columns(&(struct tacho_json){ .text = &start }, &stack_table, track);
		TACHO_TRY(tacho_text_check(&start));
		tacho_track_each(sample, &stack_table, track) {
			tacho_text_append(tacho_json_value(&json, NULL), start.bytes, start.length);
			tacho_json_unsigned(&json, "time_ns", sample->time_ns);
			add_unix_time(&json, tacho_input_unix_ns(track->input, sample->time_ns));
			tacho_json_string(&json, "state", tacho_state_name(sample->state));
			tacho_json_unsigned(&json, "samples", sample->count);
			tacho_json_unsigned(&json, "weight", sample->period);
			tacho_json_open(&json, "stack", '[');
			tacho_spelling_add(&stacks, sample->node, json.text);
			tacho_json_close(&json, "]");
			tacho_json_end_line(&json);
			TACHO_TRY(tacho_sink_drain(sink));
		}
	}
	return NULL;
}

const struct tacho_export_format tacho_export_jsonl = {
	.name = "jsonl",
	.summary = "a table of host, time, event, thread, stack and weight",
	.extensions = { ".jsonl", ".ndjson" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_TIME |
		 TACHO_NEED_LABELS,
	.quantum_ns = TACHO_NS_PER_S,
	.takes = TACHO_TAKES_QUANTUM,
	.write = write_jsonl,
};
