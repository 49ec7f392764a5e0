#include "base/hash.h"

#define FIRST_SLOTS 16

static void place(struct tacho_hash *index, struct tacho_hash_slot slot)
{
	uint32_t at = slot.hash & index->mask;

	while (index->slots[at].id_plus_1)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
}

/*
 * In place, as fresh pages cost more than the moves do. Taken in order, no slot lands beyond its
 * own place in either half. Those before the first gap may have come round from the end, so they
 * wait.
 */
static bool grow(struct tacho_hash *index, size_t size)
{
	const size_t old_size = index->slots ? (size_t)index->mask + 1 : 0;
	size_t gap = 0;

	while (gap < old_size && index->slots[gap].id_plus_1)
		gap++;

	TACHO_AUTOFREE struct tacho_hash_slot *waiting = calloc(gap + 1, sizeof(*waiting));
	struct tacho_hash_slot *slots = waiting && size - 1 <= UINT32_MAX
						? reallocarray(index->slots, size, sizeof(*slots))
						: NULL;
	if (!slots)
		return false;
	memcpy(waiting, slots, gap * sizeof(*slots));
	memset(slots, 0, gap * sizeof(*slots));
	memset(slots + old_size, 0, (size - old_size) * sizeof(*slots));
	index->slots = slots;
	index->mask = (uint32_t)(size - 1);
	for (size_t at = gap; at < old_size; at++) {
		const struct tacho_hash_slot slot = slots[at];

		slots[at].id_plus_1 = 0;
		if (slot.id_plus_1)
			place(index, slot);
	}
	for (size_t i = 0; i < gap; i++)
		place(index, waiting[i]);
	return true;
}

/* Five eighths of the slots, which keeps linear probes short. */
static size_t most_held(size_t size)
{
	return size / 8 * 5;
}

bool tacho_hash_reserve(struct tacho_hash *index, size_t more)
{
	size_t size = index->slots ? (size_t)index->mask + 1 : FIRST_SLOTS;

	if (index->slots && index->count + more <= most_held(size))
		return true;
	while (index->count + more > most_held(size))
		size *= 2;
	return grow(index, size);
}

bool tacho_hash_insert(struct tacho_hash *index, uint32_t hash, uint32_t id)
{
	if (!tacho_hash_reserve(index, 1))
		return false;
	place(index, (struct tacho_hash_slot){ hash, id + 1 });
	index->count++;
	return true;
}

void tacho_hash_fini(struct tacho_hash *index)
{
	free(index->slots);
	*index = (struct tacho_hash){ 0 };
}
