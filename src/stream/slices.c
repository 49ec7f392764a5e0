#include "stream/slices.h"

#include "stream/dispatch.h"

#define FETCH_AHEAD 12

void tacho_slices_fini(struct tacho_slices *slices)
{
	for (size_t i = 0; i < TACHO_COUNT(slices->resolvers); i++)
		tacho_resolver_retire(slices->resolvers[i]);
	tacho_vec_fini(&slices->records);
}

struct tacho_resolver *tacho_slices_resolver(struct tacho_slices *slices, unsigned worker)
{
	if (!slices->resolvers[worker])
		slices->resolvers[worker] = tacho_resolver_new(slices->stream, NULL);
	return slices->resolvers[worker];
}

struct tacho_error *tacho_slices_deliver(const struct tacho_slices *slices, size_t slice,
					 struct tacho_resolver *resolver, void *state)
{
	const struct tacho_merged *records = slices->records.items;
	const size_t end = TACHO_MIN((slice + 1) * TACHO_RECORDS_PER_SLICE, slices->records.count);
	const bool swapped = slices->stream->recording.swapped;

	resolver->state = resolver->sample_state = state;
	tacho_resolver_forget(resolver);
	for (size_t i = slice * TACHO_RECORDS_PER_SLICE; i < end; i++) {
		const char *later = records[TACHO_MIN(i + FETCH_AHEAD, end - 1)].bytes;
		const bool is_sample =
			tacho_peek_header(records[i].bytes, swapped).type == PERF_RECORD_SAMPLE;

		__builtin_prefetch(later);
		__builtin_prefetch(later + 64);
		if (tacho_decode_for(resolver, records[i].bytes, is_sample, records[i].position, 0))
			TACHO_TRY(is_sample ? tacho_dispatch_sample(slices->tool,
								    &resolver->decoder->sample)
					    : tacho_dispatch(slices->tool, resolver));
	}
	return NULL;
}
