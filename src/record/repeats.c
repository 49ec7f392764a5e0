#include "record/repeats.h"

/* Starting afresh costs at most one repeated sample for each thread. */
#define MOST_SPEAKERS 65536
/* One that stays silent for this many of others' records has gone, and its thread's id is reused.
 */
#define MOST_SILENCE 32

struct speaker {
	uint64_t thread_and_lane;
	uint64_t id;
	unsigned silence;
};

void tacho_repeats_fini(struct tacho_repeats *repeats)
{
	tacho_table_fini(&repeats->speakers);
}

bool tacho_repeats_check(struct tacho_repeats *repeats, const struct tacho_route *route,
			 int32_t tid)
{
	const uint64_t key = (uint64_t)tid << 32 | route->lane;

	if (!repeats->speakers.key_words || repeats->speakers.count > MOST_SPEAKERS) {
		tacho_table_fini(&repeats->speakers);
		repeats->speakers = TACHO_TABLE(uint64_t, struct speaker);
	}

	struct speaker *speaker = tacho_table_get(&repeats->speakers, &key);
	if (!speaker)
		return false;
	if (speaker->id && speaker->id != route->id && ++speaker->silence < MOST_SILENCE)
		return true;
	*speaker = (struct speaker){ key, route->id, 0 };
	return false;
}
