#include "base/pairs.h"

struct other_pair {
	uint64_t both;
	uint32_t number_plus_1;
};

bool tacho_pairs_init(struct tacho_pairs *pairs, size_t seconds)
{
	*pairs = (struct tacho_pairs){ tacho_zeros(seconds, sizeof(*pairs->by_second)),
				       TACHO_TABLE(uint64_t, struct other_pair), 0 };
	return pairs->by_second;
}

void tacho_pairs_fini(struct tacho_pairs *pairs)
{
	free(pairs->by_second);
	tacho_table_fini(&pairs->others);
}

uint32_t tacho_pairs_number(struct tacho_pairs *pairs, uint32_t first, uint32_t second)
{
	struct tacho_first_pair *usual = &pairs->by_second[second];

	if (!usual->number_plus_1)
		*usual = (struct tacho_first_pair){ first, ++pairs->count };
	if (usual->first == first)
		return usual->number_plus_1 - 1;

	struct other_pair *other =
		tacho_table_get(&pairs->others, &(uint64_t){ (uint64_t)first << 32 | second });
	if (other && !other->number_plus_1)
		other->number_plus_1 = ++pairs->count;
	return other ? other->number_plus_1 - 1 : TACHO_NO_ID;
}
