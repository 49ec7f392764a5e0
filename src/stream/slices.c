#include "stream/slices.h"

#include "stream/dispatch.h"

/* Records of about this size in all make text that fits in a core's cache. */
#define SLICE_BYTES ((size_t)16 << 10)
#define MERGED_TOGETHER 32
#define MAX_RECORDS 512

struct tacho_record_slice {
	size_t count;
	struct tacho_merged records[MAX_RECORDS];
};

void tacho_slices_fini(struct tacho_slices *slices)
{
	for (size_t i = 0; i < TACHO_COUNT(slices->resolvers); i++)
		tacho_resolver_retire(slices->resolvers[i]);
	free(slices->items);
}

bool tacho_slices_begin(struct tacho_slices *slices, uint64_t until_ns)
{
	size_t bytes = 0;

	tacho_vec_each(run, &slices->merge->runs)
		bytes += run->moment >> 64 <= until_ns ? (size_t)(run->end - run->pos) : 0;
	slices->count = TACHO_MIN(TACHO_ALIGN(bytes, SLICE_BYTES) / SLICE_BYTES, TACHO_MAX_SLICES);
	slices->until_ns = until_ns;
	slices->merged = 0;
	if (!slices->items)
		slices->items = calloc(TACHO_MAX_SLICES, sizeof(*slices->items));
	return slices->items;
}

struct tacho_resolver *tacho_slices_resolver(struct tacho_slices *slices, unsigned worker)
{
	if (!slices->resolvers[worker])
		slices->resolvers[worker] = tacho_resolver_new(slices->stream, NULL);
	return slices->resolvers[worker];
}

static void merge_slice(const struct tacho_slices *slices, struct tacho_record_slice *slice)
{
	const uint64_t end = slices->merge->taken_bytes + SLICE_BYTES;
	size_t taken = MERGED_TOGETHER;

	for (slice->count = 0; taken == MERGED_TOGETHER && slice->count < MAX_RECORDS &&
			       slices->merge->taken_bytes < end;
	     slice->count += taken)
		taken = tacho_merge_take(slices->merge, slices->until_ns,
					 slice->records + slice->count, MERGED_TOGETHER);
}

struct tacho_error *tacho_slices_deliver(struct tacho_slices *slices, size_t index,
					 struct tacho_resolver *resolver, void *state)
{
	const struct tacho_record_slice *slice = &slices->items[index];
	const bool swapped = slices->stream->recording.swapped;

	pthread_mutex_lock(&slices->lock);
	while (slices->merged <= index)
		merge_slice(slices, &slices->items[slices->merged++]);
	pthread_mutex_unlock(&slices->lock);

	resolver->state = resolver->sample_state = state;
	tacho_resolver_forget(resolver);
	for (const struct tacho_merged *record = slice->records;
	     record < slice->records + slice->count; record++) {
		const bool is_sample =
			tacho_peek_header(record->bytes, swapped).type == PERF_RECORD_SAMPLE;

		if (tacho_decode_for(resolver, record->bytes, is_sample, record->position, 0))
			TACHO_TRY(is_sample ? tacho_dispatch_sample(slices->tool,
								    &resolver->decoder->sample)
					    : tacho_dispatch(slices->tool, resolver));
	}
	return NULL;
}
