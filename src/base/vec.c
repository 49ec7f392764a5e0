#include "base/vec.h"

void *tacho_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size)
{
	size_t wanted;

	if (__builtin_add_overflow(count, more, &wanted))
		return items;
	wanted = TACHO_MAX(wanted, TACHO_MAX(*capacity * 2, 4));

	void *moved = reallocarray(items, wanted, item_size);
	if (!moved)
		return items;
	*capacity = wanted;
	return moved;
}

void *tacho_zeros(size_t count, size_t size)
{
	void *items = reallocarray(NULL, TACHO_MAX(count, 1), size);

	return items ? memset(items, 0, count * size) : NULL;
}
