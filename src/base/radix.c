#include "base/radix.h"

#define DIGIT_BITS 9
#define DIGITS (1U << DIGIT_BITS)
#define FEW 32

static void insertion_sort(struct tacho_keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		const struct tacho_keyed item = items[i];
		size_t at = i;

		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

static void distribute(const struct tacho_keyed *from, size_t count, unsigned shift,
		       struct tacho_keyed *to)
{
	size_t next[DIGITS] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[from[i].key >> shift & (DIGITS - 1)]++;
	for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
		const size_t size = next[digit];

		next[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

bool tacho_radix_sort(struct tacho_keyed *items, size_t count)
{
	uint64_t varying = 0;
	bool sorted = true;

	if (count <= FEW) {
		insertion_sort(items, count);
		return true;
	}
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return true;

	TACHO_AUTOFREE struct tacho_keyed *spare = calloc(count, sizeof(*spare));
	if (!spare)
		return false;

	struct tacho_keyed *from = items;
	while (varying) {
		struct tacho_keyed *to = from == items ? spare : items;
		const unsigned shift = (unsigned)__builtin_ctzll(varying);

		distribute(from, count, shift, to);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	return true;
}
