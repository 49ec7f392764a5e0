/* speedscope's own JSON: a "sampled" profile for each event and thread. */
#include <inttypes.h>

#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"

static struct tacho_error *write_track(const struct tacho_spelling *stacks,
				       const struct tacho_track *track, struct tacho_sink *sink)
{
	const struct tacho_stack_table *stack_table = stacks->stack_table;
	const struct tacho_profile_event *event = stack_table->events.items[track->event].of;
	TACHO_LOCAL(tacho_text) name = { 0 };
	struct tacho_text *out = &sink->text;
	const char *comma = "";
	uint64_t total = 0;

	tacho_text_track(&name, track);
	tacho_text_printf(&name, ": %s", event->name);
	TACHO_TRY(tacho_text_check(&name));
	tacho_text_add(out, "\n{\"type\":\"sampled\",\"name\":");
	tacho_text_json(out, tacho_text_string(&name));
	tacho_text_printf(out, ",\"unit\":\"%s\",\"samples\":[",
			  event->nanoseconds ? "nanoseconds" : "none");
	tacho_track_each(sample, stack_table, track) {
		tacho_text_add(out, *comma ? ",[" : "[");
		tacho_spelling_add(stacks, sample->node, out);
		tacho_text_char(out, ']');
		comma = ",";
		TACHO_TRY(tacho_sink_drain(sink));
	}
	comma = "],\"weights\":[";
	tacho_track_each(sample, stack_table, track) {
		tacho_text_add(out, comma);
		tacho_text_decimal(out, sample->period, 0, 0);
		total += sample->period;
		comma = ",";
	}
	tacho_text_printf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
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
	struct tacho_text *out = &sink->text;

	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, &wanted));
	TACHO_TRY(tacho_spelling_init(&stacks, &stack_table, NULL, ','));
	tacho_text_add(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			    "\"exporter\":\"tacho@" TACHO_VERSION "\",\"name\":");
	tacho_text_json(out, opts->title);
	tacho_text_add(out, ",\"shared\":{\"frames\":[");
	tacho_vec_each(site, &stack_table.sites) {
		tacho_text_add(out,
			       site == stack_table.sites.items ? "\n{\"name\":" : ",\n{\"name\":");
		tacho_text_json(out, site->name);
		if (site->module) {
			tacho_text_add(out, ",\"file\":");
			tacho_text_json(out, site->module->name);
		}
		tacho_text_char(out, '}');
	}
	tacho_text_add(out, "]},\"profiles\":[");
	tacho_vec_each(track, &stack_table.tracks) {
		if (track != stack_table.tracks.items)
			tacho_text_char(out, ',');
		TACHO_TRY(write_track(&stacks, track, sink));
	}
	tacho_text_add(out, "]}\n");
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
