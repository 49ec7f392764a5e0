/* Folded stacks: a line for each, "root;caller;leaf WEIGHT". */
#include "format/folded.h"

#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"

static struct tacho_error *write_folded(const struct tacho_profile *profile,
					const struct tacho_export_opts *opts,
					struct tacho_sink *sink)
{
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_LOCAL(tacho_spelling) stacks = { 0 };
	struct tacho_text *out = &sink->text;

	TACHO_TRY(tacho_stack_table_init(
		&stack_table, profile,
		&(struct tacho_stack_table_opts){ .event = opts->event, .comm_roots = true }));
	TACHO_TRY(tacho_spelling_init(&stacks, &stack_table, tacho_folded_add_name, ';'));
	tacho_vec_each(track, &stack_table.tracks) {
		const struct tacho_profile_event *event = stack_table.events.items[track->event].of;

		tacho_track_each(sample, &stack_table, track) {
			if (stack_table.sampled_events > 1)
				tacho_folded_add_event(
					out, event->decimals ? event->unscaled_name : event->name,
					event->nanoseconds);
			tacho_spelling_add(&stacks, sample->node, out);
			tacho_text_char(out, ' ');
			tacho_text_fixed(out, sample->period, event->decimals);
			tacho_text_char(out, '\n');
			TACHO_TRY(tacho_sink_drain(sink));
		}
	}
	return NULL;
}

const struct tacho_export_format tacho_export_folded = {
	.name = "folded",
	.summary = "a line for each stack, for flame graph tools and for tacho",
	.extensions = { ".folded", ".collapsed", ".txt" },
	.needs = TACHO_FLAME_NEEDS | TACHO_NEED_COMM,
	.write = write_folded,
};
