#include "binary/ranges.h"

static int compare_ranges(const void *left, const void *right)
{
	const struct tacho_range *a = left, *b = right;

	if (a->parent != b->parent)
		return TACHO_CMP(a->parent, b->parent);
	if (a->start != b->start)
		return TACHO_CMP(a->start, b->start);
	return a->end != b->end ? TACHO_CMP(a->end, b->end) : TACHO_CMP(b->id, a->id);
}

void tacho_ranges_sort(struct tacho_ranges *ranges)
{
	tacho_vec_sort(ranges, compare_ranges);
}

const struct tacho_range *tacho_ranges_find(const struct tacho_ranges *ranges, uint32_t parent,
					    uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct tacho_range *range = &ranges->items[middle];

		if (range->parent < parent || (range->parent == parent && range->start <= address))
			low = middle + 1;
		else
			high = middle;
	}

	const struct tacho_range *last = low ? &ranges->items[low - 1] : NULL;

	return last && last->parent == parent && address < last->end ? last : NULL;
}
