#include "profile/thread_ranges.h"

static struct tacho_ranges_of_thread *thread_at(const struct tacho_thread_ranges *ranges,
						uint32_t index)
{
	return tacho_table_at(&ranges->threads, index);
}

void tacho_thread_ranges_fini(struct tacho_thread_ranges *ranges)
{
	for (uint32_t i = 0; i < ranges->threads.count; i++)
		tacho_vec_fini(&thread_at(ranges, i)->spans);
	tacho_table_fini(&ranges->threads);
}

/* Widen `into` over a span that touches it. */
static bool absorb(struct tacho_span *into, struct tacho_span span)
{
	if (span.start_ns > into->end_ns || span.end_ns < into->start_ns)
		return false;
	*into = (struct tacho_span){ TACHO_MIN(into->start_ns, span.start_ns),
				     TACHO_MAX(into->end_ns, span.end_ns) };
	return true;
}

bool tacho_thread_ranges_add(struct tacho_thread_ranges *ranges, int32_t tid,
			     struct tacho_span span)
{
	if (span.start_ns >= span.end_ns)
		return true;

	struct tacho_ranges_of_thread *thread =
		tacho_table_get(&ranges->threads, &(int64_t){ tid });
	return thread && ((thread->spans.count && absorb(tacho_vec_last(&thread->spans), span)) ||
			  tacho_vec_push(&thread->spans, span));
}

static int by_start(const void *a, const void *b)
{
	const struct tacho_span *left = a, *right = b;

	return TACHO_CMP(left->start_ns, right->start_ns);
}

void tacho_thread_ranges_sort(struct tacho_thread_ranges *ranges)
{
	for (uint32_t i = 0; i < ranges->threads.count; i++) {
		struct tacho_ranges_of_thread *thread = thread_at(ranges, i);
		size_t kept = 0;

		tacho_vec_sort(&thread->spans, by_start);
		tacho_vec_each(span, &thread->spans)
			if (!kept || !absorb(&thread->spans.items[kept - 1], *span))
				thread->spans.items[kept++] = *span;
		thread->spans.count = kept;
	}
}

bool tacho_thread_ranges_intersect(struct tacho_thread_ranges *ranges,
				   const struct tacho_thread_ranges *other)
{
	TACHO_LOCAL(tacho_thread_ranges) old = *ranges;
	struct tacho_span piece;

	*ranges = TACHO_THREAD_RANGES;
	for (uint32_t i = 0; i < old.threads.count; i++) {
		const int32_t tid = (int32_t)thread_at(&old, i)->tid;

		tacho_vec_each(rest, &thread_at(&old, i)->spans)
			for (; tacho_thread_ranges_clip(other, tid, *rest, &piece);
			     rest->start_ns = piece.end_ns)
				if (!tacho_thread_ranges_add(ranges, tid, piece))
					return false;
	}
	return true;
}

uint64_t tacho_thread_ranges_length(const struct tacho_thread_ranges *ranges)
{
	uint64_t length_ns = 0;

	for (uint32_t i = 0; i < ranges->threads.count; i++)
		tacho_vec_each(span, &thread_at(ranges, i)->spans)
			length_ns += tacho_span_length(*span);
	return length_ns;
}

/* The thread's first range that ends after this time, or NULL. */
static const struct tacho_span *first_after(const struct tacho_thread_ranges *ranges, int32_t tid,
					    uint64_t time_ns)
{
	const struct tacho_ranges_of_thread *thread =
		tacho_table_find(&ranges->threads, &(int64_t){ tid });

	if (!thread)
		return NULL;

	size_t low = 0, high = thread->spans.count;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->spans.items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < thread->spans.count ? &thread->spans.items[low] : NULL;
}

bool tacho_thread_ranges_have(const struct tacho_thread_ranges *ranges, int32_t tid,
			      uint64_t time_ns)
{
	const struct tacho_span *range = first_after(ranges, tid, time_ns);

	return range && range->start_ns <= time_ns;
}

bool tacho_thread_ranges_clip(const struct tacho_thread_ranges *ranges, int32_t tid,
			      struct tacho_span span, struct tacho_span *out)
{
	const struct tacho_span *range = first_after(ranges, tid, span.start_ns);

	if (!range || range->start_ns >= span.end_ns || span.start_ns >= span.end_ns) {
		*out = (struct tacho_span){ span.end_ns, span.end_ns };
		return false;
	}
	*out = (struct tacho_span){ TACHO_MAX(span.start_ns, range->start_ns),
				    TACHO_MIN(span.end_ns, range->end_ns) };
	return true;
}
