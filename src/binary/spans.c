#include "binary/spans.h"

static int compare_spans(const void *left, const void *right)
{
	const struct tacho_span *a = left, *b = right;

	if (a->parent != b->parent)
		return TACHO_CMP(a->parent, b->parent);
	if (a->start != b->start)
		return TACHO_CMP(a->start, b->start);
	return a->end != b->end ? TACHO_CMP(a->end, b->end) : TACHO_CMP(b->id, a->id);
}

void tacho_spans_sort(struct tacho_spans *spans)
{
	tacho_vec_sort(spans, compare_spans);
}

const struct tacho_span *tacho_spans_find(const struct tacho_spans *spans, uint32_t parent,
					  uint64_t address)
{
	size_t low = 0, high = spans->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct tacho_span *span = &spans->items[middle];

		if (span->parent < parent || (span->parent == parent && span->start <= address))
			low = middle + 1;
		else
			high = middle;
	}

	const struct tacho_span *last = low ? &spans->items[low - 1] : NULL;

	return last && last->parent == parent && address < last->end ? last : NULL;
}
