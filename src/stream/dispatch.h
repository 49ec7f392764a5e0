/* From a decoded record to the tool's callback for it. */
#ifndef TACHO_STREAM_DISPATCH_H
#define TACHO_STREAM_DISPATCH_H

#include "stream/resolver.h"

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
