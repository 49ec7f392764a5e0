#include "record/unwind_workers.h"

#include "format/decode.h"

/* A new mapping spoils its process's results for the rest of a run, so runs are short. */
#define RECORDS_PER_RUN 2048
#define RECORDS_PER_JOB 16
#define FETCH_AHEAD 8

struct unwind_worker {
	struct tacho_decoder *decoder;
	struct tacho_chain_builder chains;
	struct tacho_arena words;
} __attribute__((aligned(128)));

struct tacho_unwind_workers {
	struct tacho_unwind_workers_opts opts;
	struct tacho_pool *pool;
	struct tacho_due_records due;
	size_t next;
	struct tacho_unwound results[RECORDS_PER_RUN];
	struct unwind_worker each[TACHO_MAX_WORKERS];
};

struct tacho_unwind_workers *tacho_unwind_workers_new(const struct tacho_unwind_workers_opts *opts)
{
	struct tacho_unwind_workers *workers =
		aligned_alloc(_Alignof(struct tacho_unwind_workers), sizeof(*workers));

	if (!workers)
		return NULL;
	memset(workers, 0, sizeof(*workers));
	workers->opts = *opts;
	workers->pool = tacho_pool_new(opts->count);
	if (!workers->pool)
		free(TACHO_STEAL(workers));
	return workers;
}

void tacho_unwind_workers_free(struct tacho_unwind_workers *workers)
{
	if (!workers)
		return;
	tacho_pool_free(workers->pool);
	for (size_t i = 0; i < TACHO_COUNT(workers->each); i++) {
		free(workers->each[i].decoder);
		tacho_chain_builder_fini(&workers->each[i].chains);
		tacho_arena_fini(&workers->each[i].words);
	}
	free(workers);
}

static struct tacho_error *unwind(const struct tacho_unwind_workers_opts *opts,
				  struct unwind_worker *worker,
				  const struct perf_event_header *bytes, struct tacho_unwound *out)
{
	const struct tacho_sample *sample = &worker->decoder->sample;
	const struct tacho_record *record = &worker->decoder->record;
	struct tacho_chain chain;
	struct tacho_view view;

	out->record = NULL;
	if (bytes->type != PERF_RECORD_SAMPLE ||
	    tacho_decode_sample(worker->decoder, bytes, 0) != TACHO_DECODED)
		return NULL;

	const struct tacho_route *route = tacho_schema_route(opts->schema, record->id);
	if (!route->unwinds || route->switches || route->wakes || route->probe ||
	    !sample->user_regs.values)
		return NULL;
	tacho_machine_view(tacho_machines_find(opts->machines, PERF_RECORD_MISC_USER, record->pid),
			   record->pid, record->tid, TACHO_END_OF_TIME - 1, &view);
	if (!view.user ||
	    (opts->runtimes && !tacho_runtime_processes_is_native(opts->runtimes, &view)))
		return NULL;
	TACHO_TRY((route->only_leaf ? tacho_chain_build_from_leaf
				    : tacho_chain_build)(&worker->chains, sample, &view, &chain));
	if (!worker->chains.unwinder)
		return NULL;
	chain.words = tacho_arena_copy(&worker->words, chain.words, chain.count * sizeof(uint64_t));
	if (!chain.words)
		return tacho_error_no_memory();
	*out = (struct tacho_unwound){ bytes, view.user_version,
				       tacho_unwinder_stack_used(worker->chains.unwinder), chain };
	return NULL;
}

static struct tacho_error *unwind_some(void *context, size_t job, unsigned index)
{
	struct tacho_unwind_workers *workers = context;
	struct unwind_worker *worker = &workers->each[index];
	const size_t end = TACHO_MIN((job + 1) * RECORDS_PER_JOB, workers->due.count);

	if (!worker->decoder && !(worker->decoder = tacho_decoder_new(&workers->opts.schema->live)))
		return tacho_error_no_memory();
	worker->chains.is_live = true;
	for (size_t i = job * RECORDS_PER_JOB; i < end; i++)
		TACHO_TRY(unwind(&workers->opts, worker, workers->due.items[i].record,
				 &workers->results[i]));
	return NULL;
}

struct tacho_error *tacho_unwind_workers_run(struct tacho_unwind_workers *workers,
					     struct tacho_due_records due, size_t *out_count)
{
	*out_count = due.count = TACHO_MIN(due.count, RECORDS_PER_RUN);
	workers->next = 0;
	workers->due = due;
	/* The caller's own unwinder does so few sooner than a thread wakes. */
	if (due.count <= RECORDS_PER_JOB)
		workers->due.count = 0;
	for (unsigned i = 0; i < tacho_pool_workers(workers->pool); i++)
		tacho_arena_fini(&workers->each[i].words);
	return tacho_pool_run(workers->pool,
			      TACHO_ALIGN(workers->due.count, RECORDS_PER_JOB) / RECORDS_PER_JOB,
			      unwind_some, workers);
}

const struct tacho_unwound *tacho_unwind_workers_next(struct tacho_unwind_workers *workers)
{
	if (workers->next == workers->due.count)
		return NULL;

	const struct tacho_unwound *result = &workers->results[workers->next++];
	if (workers->next + FETCH_AHEAD < workers->due.count)
		__builtin_prefetch(result[FETCH_AHEAD].chain.words);
	return result->record ? result : NULL;
}
