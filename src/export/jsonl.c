/* A table in JSON Lines. docs/export.md describes its columns, which are a promise. */
#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"

static void add_name_or_null(struct tacho_text *out, const char *name)
{
	if (name && *name)
		tacho_text_json(out, name);
	else
		tacho_text_add(out, "null");
}

static void add_track_columns(struct tacho_text *out, const struct tacho_stack_table *stack_table,
			      const struct tacho_track *track)
{
	tacho_text_add(out, "{\"host\":");
	add_name_or_null(out, track->input->host);
	tacho_text_add(out, ",\"event\":");
	tacho_text_json(out, stack_table->events.items[track->event].of->name);
	tacho_text_printf(out, ",\"unit\":\"%s\"",
			  tacho_stack_table_unit(stack_table, track->event));
	if (track->input->stream)
		tacho_text_printf(out, ",\"pid\":%d,\"tid\":%d", track->pid, track->tid);
	else
		tacho_text_add(out, ",\"pid\":null,\"tid\":null");
	tacho_text_add(out, ",\"thread\":");
	add_name_or_null(out, track->name);
}

static struct tacho_error *write_jsonl(const struct tacho_profile *profile,
				       const struct tacho_export_opts *opts,
				       struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .event = opts->event,
						       .by_comm = true,
						       .by_thread = true,
						       .by_state = true,
						       .by_time = true };
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_LOCAL(tacho_spelling) stacks = { 0 };
	TACHO_LOCAL(tacho_text) start = { 0 };
	struct tacho_text *out = &sink->text;

	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, &wanted));
	TACHO_TRY(tacho_spelling_init(&stacks, &stack_table, tacho_text_json, ','));
	tacho_vec_each(track, &stack_table.tracks) {
		start.length = 0;
		add_track_columns(&start, &stack_table, track);
		TACHO_TRY(tacho_text_check(&start));
		tacho_track_each(sample, &stack_table, track) {
			tacho_text_append(out, start.bytes, start.length);
			tacho_text_add(out, ",\"time_ns\":");
			tacho_text_decimal(out, sample->time_ns, 0, 0);
			tacho_text_add(out, ",\"state\":\"");
			tacho_text_add(out, tacho_state_name(sample->state));
			tacho_text_add(out, "\",\"samples\":");
			tacho_text_decimal(out, sample->count, 0, 0);
			tacho_text_add(out, ",\"weight\":");
			tacho_text_decimal(out, sample->period, 0, 0);
			tacho_text_add(out, ",\"stack\":[");
			tacho_spelling_add(&stacks, sample->node, out);
			tacho_text_add(out, "]}\n");
			TACHO_TRY(tacho_sink_drain(sink));
		}
	}
	return NULL;
}

const struct tacho_export_format tacho_export_jsonl = {
	.name = "jsonl",
	.summary = "a table of host, time, event, thread, stack and weight",
	.extensions = { ".jsonl", ".ndjson" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_TIME,
	.quantum_ns = TACHO_NS_PER_S,
	.takes = TACHO_TAKES_QUANTUM,
	.write = write_jsonl,
};
