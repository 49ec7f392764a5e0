/* A sample's fields, from the formats that its stream loads when they are first needed. */
#include <stdatomic.h>

#include "stream/resolver.h"
#include "stream/tracepoints.h"

static void warn_of_damage(struct tacho_stream *stream)
{
	const struct tacho_tracepoints *points = stream->tracepoints;

	for (size_t i = 0; points && i < stream->recording.events.count; i++) {
		const struct tacho_recorded_event *event = stream->recording.events.items[i];

		if (event->attr.type == PERF_TYPE_TRACEPOINT &&
		    !tacho_tracepoints_name(points, event))
			tacho_warn(&stream->diagnostics, TACHO_WARN_TRACEPOINT_FORMAT, event->name,
				   NULL,
				   "the format of %s is missing or damaged, so its samples "
				   "have no fields",
				   event->name);
	}
}

struct tacho_tracepoints *tacho_stream_tracepoints(struct tacho_stream *stream)
{
	if (!atomic_load(&stream->tracepoints_tried)) {
		pthread_mutex_lock(&stream->tracepoints_lock);
		if (!stream->tracepoints_tried) {
			tacho_warn_error(
				&stream->diagnostics, TACHO_WARN_TRACEPOINT_FORMAT, NULL,
				tacho_tracepoints_new(&stream->recording, &stream->tracepoints));
			warn_of_damage(stream);
		}
		atomic_store(&stream->tracepoints_tried, true);
		pthread_mutex_unlock(&stream->tracepoints_lock);
	}
	return stream->tracepoints;
}

struct tacho_trace_value tacho_tracepoints_value(struct tacho_tracepoints *points,
						 const struct tacho_sample *sample,
						 const char *field)
{
	return tacho_tracepoints_read(
		points, sample, tacho_tracepoints_field(points, sample->record->event, field));
}

struct tacho_tracepoints *tacho_sample_tracepoints(const struct tacho_sample *sample)
{
	return sample->record->event->attr.type == PERF_TYPE_TRACEPOINT
		       ? tacho_stream_tracepoints(sample->resolver->stream)
		       : NULL;
}

const char *tacho_sample_field_name(const struct tacho_sample *sample, size_t index)
{
	struct tacho_tracepoints *points = tacho_sample_tracepoints(sample);

	return points ? tacho_tracepoints_field_name(points, sample->record->event, index) : NULL;
}

struct tacho_trace_value tacho_sample_field(const struct tacho_sample *sample, const char *name)
{
	struct tacho_tracepoints *points = tacho_sample_tracepoints(sample);

	return points ? tacho_tracepoints_value(points, sample, name)
		      : (struct tacho_trace_value){ 0 };
}
