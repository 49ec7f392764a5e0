#include "script/outlet.h"

#include "terminal.h"

/* Their lines are little enough to stay in a core's cache. */
#define HOLES_PER_WRITE 512

struct script_outlet {
	struct tacho_pool *pool;
	struct script_namer namer;
	struct tacho_text text, filled;
	script_holes holes;
	struct tacho_error *failure;
	bool has_failed; /* so that nothing follows a gap */
};

struct script_outlet *script_outlet_new(const struct script *script)
{
	struct script_outlet *outlet = calloc(1, sizeof(*outlet));

	if (!outlet || !script_namer_init(&outlet->namer, script)) {
		free(outlet);
		return NULL;
	}
	outlet->pool = script->stream->pool;
	return outlet;
}

void script_outlet_free(struct script_outlet *outlet)
{
	if (!outlet)
		return;
	tacho_pool_finish_aside(outlet->pool);
	script_namer_fini(&outlet->namer);
	tacho_text_fini(&outlet->text);
	tacho_text_fini(&outlet->filled);
	tacho_vec_fini(&outlet->holes);
	tacho_error_free(outlet->failure);
	free(outlet);
}

static struct tacho_error *write_text(struct script_outlet *outlet)
{
	const struct tacho_text *text = &outlet->text;
	size_t start = 0;

	if (!outlet->holes.count || text->failed)
		return cli_flush(&outlet->text);
	for (size_t first = 0, count; first < outlet->holes.count; first += count) {
		const struct script_hole *holes = outlet->holes.items + first;

		count = TACHO_MIN(outlet->holes.count - first, HOLES_PER_WRITE);
		TACHO_TRY(cli_flush(&outlet->filled));
		script_namer_fill(&outlet->namer, text->bytes, start, holes, count,
				  &outlet->filled);
		TACHO_TRY(TACHO_STEAL(outlet->namer.failure));
		start = holes[count - 1].at;
	}
	tacho_text_append(&outlet->filled, text->bytes + start, text->length - start);
	return cli_flush(&outlet->filled);
}

static void work(void *context)
{
	struct script_outlet *outlet = context;

	outlet->failure = write_text(outlet);
	outlet->has_failed = outlet->failure;
}

struct tacho_error *script_outlet_take(struct script_outlet *outlet, struct tacho_text *text,
				       script_holes *holes, bool and_wait)
{
	tacho_pool_finish_aside(outlet->pool);
	if (outlet->has_failed)
		return TACHO_STEAL(outlet->failure);

	const struct tacho_text spare_text = outlet->text;
	const script_holes spare_holes = outlet->holes;
	outlet->text = *text;
	outlet->holes = *holes;
	*text = spare_text;
	*holes = spare_holes;
	text->length = holes->count = 0;
	if (!and_wait && tacho_pool_start_aside(outlet->pool, work, outlet))
		return NULL;
	work(outlet);
	return TACHO_STEAL(outlet->failure);
}
