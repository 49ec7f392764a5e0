#include "script/workers.h"

#include "stream/slices.h"
#include "terminal.h"

void script_workers_fini(struct script_workers *workers)
{
	for (size_t i = 0; i < TACHO_COUNT(workers->others); i++) {
		if (workers->others[i])
			script_fini(workers->others[i]);
		free(workers->others[i]);
	}
	tacho_ordered_text_fini(&workers->text);
}

bool script_can_share_work(const struct script *script)
{
	const struct script_options *options = script->options;

	tacho_vec_each(event, &script->stream->recording.events)
		if (script_fields_of(&options->choice, *event, false) & FIELD_DATA_SRC)
			return false;
	return !options->rounds && !options->relative_time && !options->delta_time &&
	       !tacho_filter_has_lists(&options->filter);
}

static struct script *script_of(struct script_workers *workers, unsigned worker)
{
	const struct script *first = workers->first;
	struct script **script = &workers->others[worker];

	if (!worker)
		return workers->first;
	if (!*script && (*script = malloc(sizeof(**script)))) {
		script_init(*script, first->options, first->stream);
		(*script)->filter = first->filter;
	}
	return *script;
}

static struct tacho_error *make_lines(void *context, size_t slice, unsigned worker,
				      struct tacho_text *out)
{
	struct script_workers *workers = context;
	struct script *script = script_of(workers, worker);
	struct tacho_resolver *resolver = tacho_slices_resolver(workers->slices, worker);

	if (!script || !resolver)
		return tacho_error_no_memory();

	script->worker_resolver = resolver;

	struct tacho_error *err = tacho_slices_deliver(workers->slices, slice, resolver, script);
	script->worker_resolver = NULL;
	if (script->leaves.waiting.count) {
		script_leaves_fill(&script->leaves, script->options, &script->out, out);
	} else {
		const struct tacho_text empty = *out;

		*out = script->out;
		script->out = empty;
	}
	script->out.length = 0;
	return err;
}

static struct tacho_error *write_lines(void *context, struct tacho_text *text)
{
	struct script_workers *workers = context;

	workers->first->has_printed |= text->length != 0;
	return cli_flush(text);
}

struct tacho_error *script_workers_print(void *context, struct tacho_slices *slices)
{
	struct script_workers *workers = context;

	TACHO_TRY(script_flush(workers->first));
	/* A pipe may have named its events anew. */
	workers->first->plans.count = 0;
	for (size_t i = 0; i < TACHO_COUNT(workers->others); i++)
		if (workers->others[i])
			workers->others[i]->plans.count = 0;
	workers->slices = slices;
	workers->text = (struct tacho_ordered_text){ workers->first->stream->pool, make_lines,
						     write_lines, workers, workers->text.spares };
	return tacho_ordered_text_run(&workers->text, slices->count);
}

void script_workers_sum_up(struct script_workers *workers)
{
	for (size_t i = 0; i < TACHO_COUNT(workers->others); i++)
		if (workers->others[i])
			tacho_truncations_merge(&workers->first->truncations,
						&workers->others[i]->truncations);
}
