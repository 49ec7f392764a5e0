#include "stream/queue.h"

#include "base/clock.h"

/* Clocks on different CPUs can disagree, so some records are late: keep a little more of the past.
 */
#define LATENESS_NS (50 * TACHO_NS_PER_MS)

struct tacho_sideband {
	tacho_moment moment;
	void *record; /* a copy, as its chunk may leave memory for a long time */
};

void tacho_queue_free(struct tacho_queue *queue)
{
	if (!queue)
		return;
	tacho_vec_each(queued, &queue->chunks)
		tacho_source_release(queue->stream->source, &queued->chunk);
	tacho_vec_each(change, &queue->changes)
		free(change->record);
	tacho_vec_fini(&queue->chunks);
	tacho_vec_fini(&queue->changes);
	free(queue->decoder);
	free(queue);
}

static struct tacho_error *apply(struct tacho_queue *queue, const void *record, tacho_moment moment)
{
	struct tacho_stream *stream = queue->stream;
	const struct tacho_decoder *decoded = queue->decoder;

	if (tacho_decode(queue->decoder, record, (uint64_t)moment) != TACHO_DECODED) {
		queue->damaged++;
		return NULL;
	}
	switch (decoded->record.type) {
	case PERF_RECORD_LOST:
		stream->losses.records += decoded->as.lost.count;
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		stream->losses.samples += decoded->as.lost.count;
		return NULL;
	case PERF_RECORD_THROTTLE:
		stream->losses.throttles++;
		return NULL;
	default:
		return tacho_machines_apply(stream->machines, decoded, moment);
	}
}

static int by_moment(const void *a, const void *b)
{
	return TACHO_CMP(((const struct tacho_sideband *)a)->moment,
			 ((const struct tacho_sideband *)b)->moment);
}

static struct tacho_error *apply_until(struct tacho_queue *queue, uint64_t time_ns)
{
	struct tacho_sideband *changes = queue->changes.items;
	const tacho_moment last = tacho_moment_at(time_ns, UINT64_MAX);
	size_t done = 0;

	/* tacho's own recorder writes them in order. */
	for (size_t i = 1; i < queue->changes.count; i++) {
		if (changes[i - 1].moment > changes[i].moment) {
			tacho_vec_sort(&queue->changes, by_moment);
			break;
		}
	}
	for (; done < queue->changes.count && changes[done].moment <= last; done++) {
		TACHO_AUTOFREE void *record = TACHO_STEAL(changes[done].record);

		TACHO_TRY(apply(queue, record, changes[done].moment));
	}
	queue->changes.count -= done;
	if (done)
		memmove(changes, changes + done, queue->changes.count * sizeof(*changes));
	return NULL;
}

static struct tacho_error *take_side_band(struct tacho_queue *queue,
					  const struct tacho_chunk *chunk)
{
	const struct tacho_recording *recording = &queue->stream->recording;
	size_t count;
	const uint32_t *offsets = tacho_source_side_band(queue->stream->source, &count);

	for (size_t i = 0; i < count; i++) {
		const void *record = chunk->bytes + offsets[i];
		const struct perf_event_header header =
			tacho_peek_header(record, recording->swapped);
		const uint64_t time_ns = tacho_peek_time(recording, record, header);
		const tacho_moment moment = tacho_queue_moment(queue, queue->watermark_ns, time_ns,
							       chunk->position + offsets[i]);

		if (!queue->timed || !time_ns || !tacho_machines_use(header.type)) {
			TACHO_TRY(apply(queue, record, moment));
			continue;
		}

		struct tacho_sideband *change = tacho_vec_add(&queue->changes);
		if (!change || !(change->record = malloc(tacho_peek_step(header))))
			return tacho_error_no_memory();
		change->moment = moment;
		memcpy(change->record, record, header.size);
		/* A mapped file may have been overwritten since the size was read. */
		((struct perf_event_header *)change->record)->size =
			recording->swapped ? __builtin_bswap16(header.size) : header.size;
	}
	return NULL;
}

static void make_ready(struct tacho_queue *queue, size_t count)
{
	while (queue->ready < count)
		queue->ready_bytes += queue->chunks.items[queue->ready++].chunk.size;
}

void tacho_queue_ready_all(struct tacho_queue *queue)
{
	make_ready(queue, queue->chunks.count);
}

static struct tacho_error *end_round(struct tacho_queue *queue)
{
	queue->watermark_ns = queue->next_watermark_ns;
	if (queue->newest_ns)
		queue->next_watermark_ns = queue->newest_ns;
	/* Once nothing is newer, start afresh: one wild time must not hold for the whole file. */
	if (queue->newest_ns <= queue->watermark_ns)
		queue->newest_ns = 0;

	make_ready(queue, queue->last_round);
	queue->last_round = queue->chunks.count;
	return apply_until(queue, queue->watermark_ns);
}

/* Pass on what the recording has said about itself since the last time. */
static struct tacho_error *follow_recording(struct tacho_queue *queue)
{
	struct tacho_stream *stream = queue->stream;

	tacho_pool_finish_aside(stream->pool);
	return tacho_images_follow(stream->images, &stream->recording);
}

static struct tacho_error *take_update(struct tacho_queue *queue, const struct tacho_chunk *chunk)
{
	struct tacho_runtime_function function;
	struct tacho_labels_change labels;

	if (tacho_decode(queue->decoder, chunk->bytes, chunk->position) != TACHO_DECODED)
		return NULL;
	if (tacho_labels_change_of(&queue->decoder->record, &labels) &&
	    !tacho_label_history_add(tacho_machines_labels(queue->stream->machines), labels))
		return tacho_error_no_memory();
	if (!tacho_runtime_function_of(&queue->decoder->record, &function))
		return NULL;
	tacho_pool_finish_aside(queue->stream->pool);
	return tacho_machines_define(queue->stream->machines, &function);
}

static bool has_timed_side_band(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if ((*event)->trailer_size && (*event)->time_offset)
			return true;
	return false;
}

struct tacho_error *tacho_queue_read(struct tacho_queue *queue)
{
	struct tacho_stream *stream = queue->stream;
	const size_t events = stream->recording.events.count;
	struct tacho_queued queued = { .watermark_ns = queue->watermark_ns };

	if (!tacho_vec_reserve(&queue->chunks, 1))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_source_next(stream->source, &queued.chunk));
	if (!queued.chunk.size) {
		queue->ended = true;
		queue->watermark_ns = UINT64_MAX;
		tacho_queue_ready_all(queue);
		TACHO_TRY(apply_until(queue, UINT64_MAX));
		tacho_images_set_look_ahead(stream->images, NULL, NULL);
		return NULL;
	}
	if (stream->recording.events.count > events) {
		queued.defines = *tacho_vec_last(&stream->recording.events);
		queue->timed |= queued.defines->trailer_size && queued.defines->time_offset;
	}
	queue->chunks.items[queue->chunks.count++] = queued;

	if (queued.chunk.recorder_type == TACHO_RECORD_FINISHED_ROUND)
		return tacho_source_has_one_input(stream->source) ? end_round(queue) : NULL;
	if (queued.chunk.recorder_type == TACHO_RECORD_EVENT_UPDATE)
		return take_update(queue, &queued.chunk);
	if (queued.chunk.recorder_type)
		return follow_recording(queue);
	queue->newest_ns = TACHO_MAX(queue->newest_ns, queued.chunk.newest_ns);
	return take_side_band(queue, &queued.chunk);
}

struct tacho_error *tacho_queue_open(struct tacho_stream *stream, struct tacho_queue **out)
{
	struct tacho_queue *queue = *out = calloc(1, sizeof(*queue));

	if (!queue || !(queue->decoder = tacho_decoder_new(&stream->recording)))
		return tacho_error_no_memory();
	queue->stream = stream;
	queue->timed = has_timed_side_band(&stream->recording);
	TACHO_TRY(follow_recording(queue));
	for (;;) {
		TACHO_TRY(tacho_queue_read(queue));

		/* Counts and rounds may go on for ever without any record of the kernel's. */
		const uint32_t type =
			queue->ended ? 0 : tacho_vec_last(&queue->chunks)->chunk.recorder_type;
		if (!type || type == TACHO_RECORD_FINISHED_ROUND || type == TACHO_RECORD_STAT)
			return NULL;
	}
}

void tacho_queue_drop(struct tacho_queue *queue, size_t count)
{
	struct tacho_queued *chunks = queue->chunks.items;

	if (!count)
		return;

	const struct tacho_queued last = chunks[count - 1];
	for (size_t i = 0; i < count; i++) {
		queue->ready_bytes -= chunks[i].chunk.size;
		tacho_source_release(queue->stream->source, &chunks[i].chunk);
	}
	queue->chunks.count -= count;
	queue->ready -= count;
	queue->last_round -= TACHO_MIN(queue->last_round, count);
	memmove(chunks, chunks + count, queue->chunks.count * sizeof(*chunks));

	if (!queue->timed)
		tacho_machines_retire(queue->stream->machines, last.chunk.position);
	else if (last.watermark_ns > LATENESS_NS && last.watermark_ns <= queue->watermark_ns)
		tacho_machines_retire(queue->stream->machines,
				      tacho_moment_at(last.watermark_ns - LATENESS_NS, 0));
}
