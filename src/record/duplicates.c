#include "record/duplicates.h"

/* Starting afresh costs at most one repeated sample for each thread. */
#define MAX_SPEAKERS 65536
/* One that stays silent for this many of others' records has gone, and its thread's id is reused.
 */
#define MAX_SILENCE 32

struct speaker {
	uint64_t thread_and_lane;
	uint64_t id;
	unsigned silence;
};

void tacho_duplicates_fini(struct tacho_duplicates *duplicates)
{
	tacho_table_fini(&duplicates->speakers);
}

bool tacho_duplicates_check(struct tacho_duplicates *duplicates, const struct tacho_route *route,
			    int32_t tid)
{
	const uint64_t key = (uint64_t)tid << 32 | route->lane;

	if (!duplicates->speakers.key_words || duplicates->speakers.count > MAX_SPEAKERS) {
		tacho_table_fini(&duplicates->speakers);
		duplicates->speakers = TACHO_TABLE(uint64_t, struct speaker);
	}

	struct speaker *speaker = tacho_table_get(&duplicates->speakers, &key);
	if (!speaker)
		return false;
	if (speaker->id && speaker->id != route->id && ++speaker->silence < MAX_SILENCE)
		return true;
	*speaker = (struct speaker){ key, route->id, 0 };
	return false;
}
