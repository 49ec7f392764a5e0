#include "profile/wall_time.h"

#include "format/features.h"

uint64_t tacho_input_unix_ns(const struct tacho_profile_input *input, uint64_t time_ns)
{
	struct tacho_clock_reference reference;

	return time_ns && input->stream &&
			       tacho_feature_clock(&input->stream->recording, &reference)
		       ? tacho_clock_unix_ns(reference, time_ns)
		       : 0;
}

struct tacho_error *tacho_profile_wall_span(const struct tacho_profile *profile,
					    struct tacho_span *out)
{
	*out = (struct tacho_span){ 0 };
	tacho_vec_each(input, &profile->inputs) {
		struct tacho_span span = input->covered;
		struct tacho_clock_reference reference;

		if (!input->stream || !tacho_feature_clock(&input->stream->recording, &reference))
			continue;
		if (!span.end_ns)
			TACHO_TRY(tacho_stream_extent(input->stream, &span));
		if (!span.end_ns)
			span = (struct tacho_span){ reference.time_ns, reference.time_ns };

		const uint64_t start_ns = tacho_clock_unix_ns(reference, span.start_ns);
		out->start_ns = out->end_ns ? TACHO_MIN(out->start_ns, start_ns) : start_ns;
		out->end_ns = TACHO_MAX(out->end_ns, tacho_clock_unix_ns(reference, span.end_ns));
	}
	return NULL;
}
