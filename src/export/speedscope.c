/* speedscope's own JSON: a "sampled" profile for each event and thread. */
#include "base/json.h"
#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"
#include "profile/clock_time.h"
#include "profile/wall_time.h"

static struct tacho_error *write_track(const struct tacho_spelling *stacks,
				       const struct tacho_track *track, struct tacho_sink *sink,
				       struct tacho_json *json)
{
	const struct tacho_stack_table *stack_table = stacks->stack_table;
	const struct tacho_profile_event *event = stack_table->events.items[track->event].of;
	TACHO_LOCAL(tacho_text) name = { 0 };
	uint64_t total = 0;

	tacho_text_track(&name, track);
	tacho_text_printf(&name, ": %s", event->name);
	TACHO_TRY(tacho_text_check(&name));
	tacho_json_break(json);
	tacho_json_open(json, NULL, '{');
	tacho_json_string(json, "type", "sampled");
	tacho_json_string(json, "name", tacho_text_string(&name));
	tacho_json_string(json, "unit", event->nanoseconds ? "nanoseconds" : "none");
	tacho_json_open(json, "samples", '[');
	tacho_track_each(sample, stack_table, track) {
		tacho_json_open(json, NULL, '[');
		tacho_spelling_add(stacks, sample->node, json->text);
		tacho_json_close(json, "]");
		TACHO_TRY(tacho_sink_drain(sink));
	}
	tacho_json_close(json, "]");
	tacho_json_open(json, "weights", '[');
	tacho_track_each(sample, stack_table, track) {
		tacho_json_unsigned(json, NULL, sample->period);
		total += sample->period;
	}
	tacho_json_close(json, "]");
	tacho_json_unsigned(json, "startValue", 0);
	tacho_json_unsigned(json, "endValue", total);
	tacho_json_close(json, "}");
	return NULL;
}

/* The format has no place for it, and allows other members. */
static struct tacho_error *add_start(const struct tacho_profile *profile, struct tacho_json *json)
{
	struct tacho_span wall;

	TACHO_TRY(tacho_profile_wall_span(profile, &wall));
	if (wall.start_ns) {
		tacho_text_char(tacho_json_value(json, "startTime"), '"');
		tacho_text_clock_time(json->text, wall.start_ns);
		tacho_text_char(json->text, '"');
	}
	return NULL;
}

static struct tacho_error *write_speedscope(const struct tacho_profile *profile,
					    const struct tacho_export_opts *opts,
					    struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .granularity = TACHO_GRANULARITY_FUNCTION,
						       .event = opts->event,
						       .by_thread = true,
						       .by_time = true };
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_LOCAL(tacho_spelling) stacks = { 0 };
	struct tacho_json json = { .text = &sink->text };

	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, &wanted));
	TACHO_TRY(tacho_spelling_init(&stacks, &stack_table, NULL, ','));
	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	tacho_json_string(&json, "exporter", "tacho@" TACHO_VERSION);
	tacho_json_string(&json, "name", opts->title);
	TACHO_TRY(add_start(profile, &json));
	tacho_json_open(&json, "shared", '{');
	tacho_json_open(&json, "frames", '[');
	tacho_vec_each(site, &stack_table.sites) {
		tacho_json_break(&json);
		tacho_json_open(&json, NULL, '{');
		tacho_json_string(&json, "name", site->name);
		if (tacho_site_has_language(site) && site->file)
			tacho_json_string(&json, "file", site->file);
		else if (site->module)
			tacho_json_string(&json, "file", site->module->name);
		tacho_json_close(&json, "}");
	}
	tacho_json_close(&json, "]}");
	tacho_json_open(&json, "profiles", '[');
	tacho_vec_each(track, &stack_table.tracks)
		TACHO_TRY(write_track(&stacks, track, sink, &json));
	tacho_json_close(&json, "]");
	tacho_json_end_line(&json);
	return NULL;
}

const struct tacho_export_format tacho_export_speedscope = {
	.name = "speedscope",
	.summary = "for speedscope",
	.extensions = { ".speedscope.json", ".speedscope" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_THREAD,
	.takes = TACHO_TAKES_TITLE | TACHO_TAKES_QUANTUM,
	.write = write_speedscope,
};
