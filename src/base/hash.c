#include "base/hash.h"

static void place(struct tacho_hash *index, struct tacho_hash_slot slot)
{
	uint32_t at = slot.hash & index->mask;

	while (index->slots[at].id_plus_1)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
}

static bool grow(struct tacho_hash *index)
{
	if (index->mask == UINT32_MAX)
		return false;

	struct tacho_hash larger = { .mask = index->mask * 2 | 15, .count = index->count };
	larger.slots = calloc((size_t)larger.mask + 1, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t at = 0; index->slots && at <= index->mask; at++)
		if (index->slots[at].id_plus_1)
			place(&larger, index->slots[at]);
	free(index->slots);
	*index = larger;
	return true;
}

bool tacho_hash_insert(struct tacho_hash *index, uint32_t hash, uint32_t id)
{
	/* At most five eighths full, which keeps linear probes short. */
	if (index->count >= index->mask / 8 * 5 && !grow(index))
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
