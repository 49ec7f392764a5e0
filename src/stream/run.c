/* Running a tool over a stream: in time order, in file order, or with samples on worker threads. */
#include "stream/merge.h"
#include "stream/queue.h"
#include "stream/serial_stage.h"
#include "stream/slices.h"

#define MAX_READ_AHEAD_BYTES ((size_t)16 << 20)
#define CHECK_EVERY_BYTES ((size_t)1 << 20) /* that the file has not changed */
#define MERGED_TOGETHER 64

struct stream_run {
	struct tacho_stream *stream;
	struct tacho_queue *queue;
	struct tacho_tool tool;
	void *state;
	bool in_time_order, on_workers, in_slices;
	bool wants_side_band;
	size_t seen; /* chunks of the queue that the merge has taken */
	size_t unchecked_bytes;
	struct tacho_merge merge;
	struct tacho_slices slices;
	uint64_t due_ns; /* the merge's records up to here wait only to make a larger batch */
	struct tacho_serial_stage stage;
	struct tacho_resolver *workers[TACHO_MAX_WORKERS];
	unsigned worker_count;
};

/* One record, on the caller's thread. */
static struct tacho_error *deliver(struct stream_run *run, const void *bytes, uint64_t position,
				   const struct tacho_queued *in)
{
	struct tacho_resolver *resolver = run->stream->resolver;
	const uint32_t type = tacho_peek_header(bytes, run->stream->recording.swapped).type;
	const bool is_sample = type == PERF_RECORD_SAMPLE;

	if (is_sample && (run->on_workers || !(run->tool.sample || run->tool.other)))
		return NULL;
	if (!tacho_decode_for(resolver, bytes, is_sample, position, in ? in->watermark_ns : 0))
		return NULL;
	if (is_sample)
		return tacho_serial_stage_sample(&run->stage);
	if (type == TACHO_RECORD_ATTR && in)
		resolver->decoder->as.attr.event = in->defines;
	TACHO_TRY(tacho_dispatch(&run->tool, resolver));
	return type == TACHO_RECORD_CALLCHAIN_DEFERRED ? tacho_serial_stage_deferred(&run->stage)
						       : NULL;
}

static struct tacho_error *deliver_chunk(struct stream_run *run, const struct tacho_queued *queued)
{
	const struct tacho_chunk *chunk = &queued->chunk;

	if (chunk->recorder_type)
		return deliver(run, chunk->bytes, chunk->position, queued);
	for (size_t at = 0; at < chunk->size;) {
		TACHO_TRY(deliver(run, chunk->bytes + at, chunk->position + at, queued));
		at += tacho_peek_step(
			tacho_peek_header(chunk->bytes + at, run->stream->recording.swapped));
	}
	return NULL;
}

static struct tacho_error *deliver_samples(struct stream_run *run,
					   const struct tacho_queued *queued,
					   struct tacho_resolver *resolver)
{
	const struct tacho_chunk chunk = queued->chunk;
	const bool swapped = run->stream->recording.swapped;

	tacho_resolver_forget(resolver);
	for (size_t at = 0; at < chunk.size && !chunk.recorder_type;) {
		const struct perf_event_header header =
			tacho_peek_header(chunk.bytes + at, swapped);

		tacho_peek_ahead(chunk.bytes + at, header);
		if (header.type == PERF_RECORD_SAMPLE &&
		    tacho_decode_for(resolver, chunk.bytes + at, true, chunk.position + at,
				     queued->watermark_ns))
			TACHO_TRY(tacho_dispatch_sample(&run->tool, &resolver->decoder->sample));
		at += tacho_peek_step(header);
	}
	if (run->queue->ready_bytes > TACHO_MAX_SPENT_BYTES)
		tacho_block_evict(chunk.block, chunk.bytes, chunk.size);
	return NULL;
}

struct stream_batch {
	struct stream_run *run;
	size_t read_ahead, paging_jobs;
	struct tacho_paging paging;
};

/* Finding the records of the next batch is serial work, so it goes on beside this one's samples. */
static struct tacho_error *batch_job(void *context, size_t job, unsigned worker)
{
	const struct stream_batch *batch = context;
	struct stream_run *run = batch->run;

	if (!job--)
		return tacho_source_read_ahead(run->stream->source, batch->read_ahead);
	if (job >= batch->paging_jobs)
		return deliver_samples(run, &run->queue->chunks.items[job - batch->paging_jobs],
				       run->workers[worker]);
	tacho_paging_run(&batch->paging, job);
	return NULL;
}

static struct tacho_error *deliver_on_workers(struct stream_run *run, size_t count)
{
	const size_t read_ahead = TACHO_MIN(run->queue->ready_bytes, MAX_READ_AHEAD_BYTES);
	TACHO_LOCAL(tacho_paging)
	paging = tacho_source_take_paging(run->stream->source, read_ahead);
	struct stream_batch batch = { run, read_ahead, tacho_paging_jobs(&paging), paging };

	return tacho_pool_run(run->stream->pool, 1 + batch.paging_jobs + count, batch_job, &batch);
}

static struct tacho_error *end_batch(struct stream_run *run, size_t count)
{
	struct tacho_stream *stream = run->stream;

	run->unchecked_bytes += run->queue->ready_bytes;
	tacho_queue_drop(run->queue, count);
	if (run->unchecked_bytes >= CHECK_EVERY_BYTES) {
		run->unchecked_bytes = 0;
		TACHO_TRY(tacho_source_check_unchanged(stream->source));
	}
	return stream->after_batch ? stream->after_batch(stream->after_batch_context, stream)
				   : NULL;
}

static struct tacho_error *deliver_batch(struct stream_run *run, size_t count)
{
	tacho_resolver_forget(run->stream->resolver);
	for (size_t i = 0; i < count && (!run->on_workers || run->wants_side_band); i++) {
		const struct tacho_queued *queued = &run->queue->chunks.items[i];

		TACHO_TRY(deliver_chunk(run, queued));
		if (!run->on_workers)
			tacho_block_evict(queued->chunk.block, queued->chunk.bytes,
					  queued->chunk.size);
	}
	if (run->on_workers)
		TACHO_TRY(deliver_on_workers(run, count));
	return end_batch(run, count);
}

static struct tacho_error *read_on(struct stream_run *run)
{
	struct tacho_stream *stream = run->stream;

	if (stream->before_wait && tacho_source_would_wait(stream->source))
		TACHO_TRY(stream->before_wait(stream->after_batch_context, stream));
	return tacho_queue_read(run->queue);
}

static struct tacho_error *run_in_batches(struct stream_run *run)
{
	struct tacho_queue *queue = run->queue;

	while (!queue->ended) {
		TACHO_TRY(read_on(run));
		/* Without times, each record has been applied as it was read. */
		if (!queue->timed)
			tacho_queue_ready_all(queue);
		if (queue->ready && !queue->ended &&
		    (queue->ready_bytes >= run->stream->batch_bytes ||
		     tacho_source_would_wait(run->stream->source)))
			TACHO_TRY(deliver_batch(run, queue->ready));
	}
	return deliver_batch(run, queue->chunks.count);
}

struct read_aside {
	struct tacho_source *source;
	size_t bytes;
	struct tacho_error *failure;
};

static void read_aside(void *context)
{
	struct read_aside *read = context;
	TACHO_LOCAL(tacho_paging) paging = tacho_source_take_paging(read->source, 0);

	for (size_t job = 0; job < tacho_paging_jobs(&paging); job++)
		tacho_paging_run(&paging, job);
	read->failure = tacho_source_read_ahead(read->source, read->bytes);
}

static struct tacho_error *deliver_slices(struct stream_run *run)
{
	struct tacho_stream *stream = run->stream;

	while (run->due_ns && tacho_merge_has_any(&run->merge, run->due_ns)) {
		if (!tacho_slices_begin(&run->slices, run->due_ns))
			return tacho_error_no_memory();
		TACHO_TRY(stream->take_slices(stream->after_batch_context, &run->slices));
		tacho_merge_let_go(&run->merge, run->queue->ready_bytes > TACHO_MAX_SPENT_BYTES);
	}
	run->due_ns = 0;
	return NULL;
}

static struct tacho_error *deliver_slices_and_read(struct stream_run *run)
{
	struct read_aside read = { run->stream->source,
				   TACHO_MIN(run->queue->ready_bytes, MAX_READ_AHEAD_BYTES), NULL };
	const bool is_reading = read.bytes >= run->stream->batch_bytes &&
				tacho_pool_start_aside(run->stream->pool, read_aside, &read);
	struct tacho_error *err = deliver_slices(run);

	if (is_reading)
		tacho_pool_finish_aside(run->stream->pool);
	return tacho_error_prefer(err, read.failure);
}

static struct tacho_error *add_run(struct stream_run *run, const struct tacho_run *more)
{
	/* A record that is late comes after those that were due before it was read. */
	if (more->moment >> 64 <= run->due_ns)
		TACHO_TRY(deliver_slices(run));
	return tacho_merge_add(&run->merge, more) ? NULL : tacho_error_no_memory();
}

/* Cut a chunk into runs for the merge. Records without a time are delivered at once. */
static struct tacho_error *merge_chunk(struct stream_run *run, const struct tacho_queued *queued)
{
	const struct tacho_recording *recording = &run->stream->recording;
	const struct tacho_chunk *chunk = &queued->chunk;
	struct tacho_run open = { 0 };
	uint64_t previous_ns = 0;

	for (const unsigned char *record = chunk->bytes; record < chunk->bytes + chunk->size;
	     record = open.end) {
		const struct perf_event_header header =
			tacho_peek_header(record, recording->swapped);
		const uint64_t time_ns = tacho_peek_time(recording, record, header);
		const uint64_t position = chunk->position + (size_t)(record - chunk->bytes);

		if (time_ns < previous_ns)
			TACHO_TRY(add_run(run, &open));
		if (!time_ns) {
			TACHO_TRY(deliver_slices(run));
			TACHO_TRY(deliver(run, record, position, queued));
		} else if (time_ns < previous_ns || !previous_ns) {
			open = (struct tacho_run){ tacho_moment_at(time_ns, position), record,
						   record, record, chunk->block };
		}
		open.end = chunk->is_in_order ? chunk->bytes + chunk->size
					      : record + tacho_peek_step(header);
		previous_ns = time_ns;
	}
	return previous_ns ? add_run(run, &open) : NULL;
}

static struct tacho_error *deliver_until(struct stream_run *run, uint64_t time_ns)
{
	struct tacho_merged records[MERGED_TOGETHER];

	if (run->in_slices) {
		TACHO_TRY(time_ns < run->due_ns ? deliver_slices(run) : NULL);
		run->due_ns = time_ns;
		return NULL;
	}
	for (size_t count;
	     (count = tacho_merge_take(&run->merge, time_ns, records, TACHO_COUNT(records)));) {
		for (size_t i = 0; i < count; i++)
			TACHO_TRY(deliver(run, records[i].bytes, records[i].position, NULL));
		tacho_merge_let_go(&run->merge, true);
	}
	return NULL;
}

static struct tacho_error *take_in_order(struct stream_run *run, const struct tacho_queued *queued)
{
	const uint32_t type = queued->chunk.recorder_type;

	if (!type)
		return merge_chunk(run, queued);
	if (type == TACHO_RECORD_FINISHED_ROUND)
		TACHO_TRY(deliver_until(run, run->queue->watermark_ns));
	else if (type != TACHO_RECORD_EVENT_UPDATE)
		TACHO_TRY(deliver_slices(run));
	return deliver_chunk(run, queued);
}

static bool batch_is_due(const struct stream_run *run)
{
	const struct tacho_queue *queue = run->queue;

	if (queue->ended || !run->in_slices)
		return queue->ended || queue->ready;
	return (queue->ready || run->due_ns) && (queue->ready_bytes >= run->stream->batch_bytes ||
						 tacho_source_would_wait(run->stream->source));
}

static struct tacho_error *run_in_time_order(struct stream_run *run)
{
	struct tacho_queue *queue = run->queue;

	for (;;) {
		tacho_resolver_forget(run->stream->resolver);
		for (; run->seen < queue->chunks.count; run->seen++)
			TACHO_TRY(take_in_order(run, &queue->chunks.items[run->seen]));
		if (queue->ended)
			TACHO_TRY(deliver_until(run, UINT64_MAX));
		if (batch_is_due(run)) {
			TACHO_TRY(run->in_slices ? deliver_slices_and_read(run) : NULL);
			run->seen -= queue->ready;
			TACHO_TRY(end_batch(run, queue->ready));
		}
		if (queue->ended)
			return NULL;
		TACHO_TRY(read_on(run));
	}
}

static bool wants_side_band(const struct tacho_tool *tool)
{
	static const struct tacho_tool none;
	const size_t first = offsetof(struct tacho_tool, read),
		     end = offsetof(struct tacho_tool, worker_new);

	return memcmp((const char *)tool + first, (const char *)&none + first, end - first) != 0;
}

static struct tacho_error *choose_mode(struct stream_run *run)
{
	const struct tacho_tool *tool = &run->tool;
	bool serial = false;

	if (!tool->worker_new != !tool->worker_merge)
		return tacho_error_new(TACHO_ERR_INVALID, "set both, or neither",
				       "a tool has only one of worker_new and worker_merge");
	run->in_time_order =
		tool->ordered_events && (run->queue->timed || !tool->ordering_requires_timestamps);
	tacho_vec_each(event, &run->stream->recording.events) {
		serial |= tacho_serial_stage_is_needed(*event);
		run->in_time_order |= tacho_serial_stage_needs_order(*event);
	}
	run->on_workers = tool->worker_new && tool->sample && !tool->ordered_events && !serial;
	run->in_slices = run->in_time_order && run->stream->take_slices && !serial;
	run->wants_side_band = wants_side_band(tool);
	return NULL;
}

static struct tacho_error *start_workers(struct stream_run *run)
{
	const unsigned wanted = run->on_workers ? tacho_pool_workers(run->stream->pool) : 1;

	while (run->tool.worker_new && !run->tool.ordered_events && run->worker_count < wanted) {
		struct tacho_resolver *resolver = tacho_resolver_new(run->stream, run->state);

		if (!resolver)
			return tacho_error_no_memory();

		struct tacho_error *err = run->tool.worker_new(run->state, &resolver->sample_state);
		if (err) {
			tacho_resolver_free(resolver);
			return err;
		}
		run->workers[run->worker_count++] = resolver;
	}
	/* When samples must be taken one by one, the caller's thread is the only worker. */
	if (run->worker_count && !run->on_workers)
		run->stream->resolver->sample_state = run->workers[0]->sample_state;
	return NULL;
}

/* Returns the first error, which may be the one that it is given. */
static struct tacho_error *stop_workers(struct stream_run *run, struct tacho_error *err)
{
	for (unsigned i = 0; i < run->worker_count; i++) {
		struct tacho_resolver *worker = run->workers[i];
		struct tacho_error *unmerged =
			run->tool.worker_merge(run->state, worker->sample_state);

		if (err)
			tacho_error_free(unmerged);
		else
			err = unmerged;
		tacho_resolver_retire(worker);
	}
	tacho_slices_fini(&run->slices);
	return err;
}

static struct tacho_error *deliver_all(struct stream_run *run)
{
	TACHO_TRY(choose_mode(run));
	TACHO_TRY(start_workers(run));
	TACHO_TRY(run->in_time_order ? run_in_time_order(run) : run_in_batches(run));
	return tacho_serial_stage_flush(&run->stage);
}

struct tacho_error *tacho_stream_run(struct tacho_stream *stream, const struct tacho_tool *tool,
				     void *state)
{
	struct stream_run run = { .stream = stream,
				  .queue = stream->queue,
				  .state = state,
				  .merge.recording = &stream->recording,
				  .slices = { .stream = stream,
					      .tool = &run.tool,
					      .merge = &run.merge,
					      .lock = PTHREAD_MUTEX_INITIALIZER } };

	TACHO_TRY(tacho_import_struct(tool, "tacho_tool", &run.tool, sizeof(run.tool)));
	if (stream->has_run)
		return tacho_error_new(TACHO_ERR_INVALID, "open it again",
				       "%s has been read already", stream->name);
	stream->resolver = tacho_resolver_new(stream, state);
	if (!stream->resolver)
		return tacho_error_no_memory();
	stream->has_run = true;
	stream->host = tacho_machines_find(stream->machines, PERF_RECORD_MISC_USER, 0);
	tacho_serial_stage_init(&run.stage, &run.tool, stream->resolver);

	struct tacho_error *err = stop_workers(&run, deliver_all(&run));
	err = tacho_error_prefer(tacho_source_check_unchanged(stream->source), err);
	tacho_stream_warn_losses(stream, stream->resolver->damaged + run.queue->damaged,
				 stream->resolver->without_event);
	tacho_serial_stage_fini(&run.stage);
	tacho_merge_fini(&run.merge);
	tacho_resolver_free(TACHO_STEAL(stream->resolver));
	return err;
}
