#include "stream/spans.h"

#include "format/decode.h"
#include "stream/stream.h"

bool tacho_event_has_spans(const struct tacho_recorded_event *event)
{
	static const char *const names[] = { TACHO_EVENT_SLEEPING, TACHO_EVENT_PREEMPTED,
					     TACHO_EVENT_RUNNABLE };

	for (size_t i = 0; i < TACHO_COUNT(names); i++)
		if (strcmp(event->name, names[i]) == 0)
			return true;
	return false;
}

bool tacho_recording_has_spans(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if (tacho_event_has_spans(*event))
			return true;
	return false;
}

bool tacho_recording_has_causes(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if (tacho_event_has_spans(*event) && (*event)->attr.sample_type & PERF_SAMPLE_RAW)
			return true;
	return false;
}

bool tacho_sample_span(const struct tacho_sample *sample, struct tacho_span *out)
{
	const uint64_t end_ns = sample->record->time_ns;

	*out = (struct tacho_span){ end_ns - sample->period, end_ns };
	return sample->period && sample->period < end_ns &&
	       tacho_event_has_spans(sample->record->event);
}

static void extend_over_chunk(struct tacho_decoder *decoder, const struct tacho_chunk *chunk,
			      struct tacho_span *extent)
{
	struct perf_event_header header;
	struct tacho_span span;

	for (size_t at = 0; at < chunk->size && !chunk->recorder_type;
	     at += tacho_peek_step(header)) {
		header = tacho_peek_header(chunk->bytes + at, decoder->recording->swapped);
		if (header.type != PERF_RECORD_SAMPLE ||
		    tacho_decode_sample(decoder, chunk->bytes + at, 0) != TACHO_DECODED ||
		    !decoder->record.time_ns)
			continue;
		if (!tacho_sample_span(&decoder->sample, &span))
			span.start_ns = span.end_ns;
		extent->start_ns =
			extent->end_ns ? TACHO_MIN(extent->start_ns, span.start_ns) : span.start_ns;
		extent->end_ns = TACHO_MAX(extent->end_ns, span.end_ns);
	}
}

static struct tacho_error *scan(const struct tacho_stream *stream, struct tacho_span *extent)
{
	TACHO_LOCAL(tacho_recording) copy;
	TACHO_SCOPED(tacho_source) source = NULL;
	TACHO_AUTOFREE struct tacho_decoder *decoder = tacho_decoder_new(&stream->recording);
	struct tacho_chunk chunk;

	tacho_recording_init(&copy);
	if (!decoder)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_source_reopen(stream->source, &copy, &source));
	while (source) {
		TACHO_TRY(tacho_source_next(source, &chunk));
		if (!chunk.size)
			break;
		extend_over_chunk(decoder, &chunk, extent);
		tacho_source_release(source, &chunk);
	}
	return NULL;
}

struct tacho_error *tacho_stream_extent(const struct tacho_stream *stream, struct tacho_span *out)
{
	struct tacho_cursor cur =
		tacho_recording_feature(&stream->recording, TACHO_FEATURE_SAMPLE_TIME);

	if (!stream->source) {
		*out = stream->extent;
		return NULL;
	}
	out->start_ns = tacho_cursor_u64(&cur);
	out->end_ns = tacho_cursor_u64(&cur);
	if (out->end_ns < out->start_ns)
		*out = (struct tacho_span){ 0 };
	return tacho_recording_has_spans(&stream->recording) ? scan(stream, out) : NULL;
}
