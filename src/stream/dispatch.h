/* From a decoded record to the tool's callback for it. */
#ifndef TACHO_STREAM_DISPATCH_H
#define TACHO_STREAM_DISPATCH_H

#include "stream/queue.h"
#include "stream/resolver.h"

/** Make a record the resolver's present one; false if it cannot be used. */
static TACHO_HOT_INLINE bool tacho_decode_for(struct tacho_resolver *resolver, const void *bytes,
					      bool is_sample, uint64_t position,
					      uint64_t watermark_ns)
{
	struct tacho_decoder *decoder = resolver->decoder;
	const enum tacho_decode_result result =
		is_sample ? tacho_decode_sample(decoder, bytes, position)
			  : tacho_decode(decoder, bytes, position);

	if (TACHO_UNLIKELY(result != TACHO_DECODED)) {
		/* The queue has counted damaged side-band records. */
		resolver->damaged += result == TACHO_DECODE_DAMAGED &&
				     (is_sample || decoder->record.type >= TACHO_RECORD_ATTR);
		resolver->without_event += result == TACHO_DECODE_NO_EVENT;
		return false;
	}
	resolver->moment = tacho_queue_moment(resolver->stream->queue, watermark_ns,
					      decoder->record.time_ns, position);
	return true;
}

/** Any record but a sample. */
TACHO_MUST_CHECK struct tacho_error *tacho_dispatch(const struct tacho_tool *tool,
						    struct tacho_resolver *resolver);

static inline TACHO_MUST_CHECK struct tacho_error *tacho_dispatch_sample(
	const struct tacho_tool *tool, const struct tacho_sample *sample)
{
	const struct tacho_resolver *resolver = sample->resolver;
	const struct tacho_machine *machine =
		tacho_record_machine(resolver->stream, sample->record);

	if (tool->sample)
		return tool->sample(resolver->sample_state, sample, sample->record->event, machine);
	return tool->other ? tool->other(resolver->state, sample->record, machine) : NULL;
}

#endif
