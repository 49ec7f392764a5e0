#include "script/writer_thread.h"

#include "terminal.h"

/* Their lines are little enough to stay in a core's cache. */
#define DEFERRED_PER_WRITE 512

struct script_writer_thread {
	struct tacho_pool *pool;
	struct script_locations locations;
	struct tacho_text text, filled;
	script_deferred_symbols deferred;
	struct tacho_error *failure;
	bool has_failed; /* so that nothing follows a gap */
};

struct script_writer_thread *script_writer_thread_new(const struct script *script)
{
	struct script_writer_thread *writer_thread = calloc(1, sizeof(*writer_thread));

	if (!writer_thread)
		return NULL;
	script_locations_init(&writer_thread->locations, script);
	writer_thread->pool = script->stream->pool;
	return writer_thread;
}

void script_writer_thread_free(struct script_writer_thread *writer_thread)
{
	if (!writer_thread)
		return;
	tacho_pool_finish_aside(writer_thread->pool);
	script_locations_fini(&writer_thread->locations);
	tacho_text_fini(&writer_thread->text);
	tacho_text_fini(&writer_thread->filled);
	tacho_vec_fini(&writer_thread->deferred);
	tacho_error_free(writer_thread->failure);
	free(writer_thread);
}

static struct tacho_error *write_text(struct script_writer_thread *writer_thread)
{
	const struct tacho_text *text = &writer_thread->text;
	size_t start = 0;

	if (!writer_thread->deferred.count || text->failed)
		return cli_flush(&writer_thread->text);
	for (size_t first = 0, count; first < writer_thread->deferred.count; first += count) {
		const struct script_deferred_symbol *deferred =
			writer_thread->deferred.items + first;

		count = TACHO_MIN(writer_thread->deferred.count - first, DEFERRED_PER_WRITE);
		TACHO_TRY(cli_flush(&writer_thread->filled));
		script_locations_fill(&writer_thread->locations, text->bytes, start, deferred,
				      count, &writer_thread->filled);
		TACHO_TRY(TACHO_STEAL(writer_thread->locations.failure));
		start = deferred[count - 1].at;
	}
	tacho_text_append(&writer_thread->filled, text->bytes + start, text->length - start);
	return cli_flush(&writer_thread->filled);
}

static void work(void *context)
{
	struct script_writer_thread *writer_thread = context;

	writer_thread->failure = write_text(writer_thread);
	writer_thread->has_failed = writer_thread->failure;
}

struct tacho_error *script_writer_thread_take(struct script_writer_thread *writer_thread,
					      struct tacho_text *text,
					      script_deferred_symbols *deferred, bool and_wait)
{
	tacho_pool_finish_aside(writer_thread->pool);
	if (writer_thread->has_failed)
		return TACHO_STEAL(writer_thread->failure);

	const struct tacho_text spare_text = writer_thread->text;
	const script_deferred_symbols spare_deferred = writer_thread->deferred;
	writer_thread->text = *text;
	writer_thread->deferred = *deferred;
	*text = spare_text;
	*deferred = spare_deferred;
	text->length = deferred->count = 0;
	if (!and_wait && tacho_pool_start_aside(writer_thread->pool, work, writer_thread))
		return NULL;
	work(writer_thread);
	return TACHO_STEAL(writer_thread->failure);
}
