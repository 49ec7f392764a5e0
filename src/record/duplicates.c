#include "record/duplicates.h"

/* Starting afresh costs at most one repeated sample for each thread. */
#define MAX_SOURCES 65536
/* A source with no record among this many of another's has gone, and its tid was reused. */
#define MAX_SKIPPED 32

struct duplicates_source {
	uint64_t thread_and_lane;
	uint64_t id;
	unsigned skipped;
};

void tacho_duplicates_fini(struct tacho_duplicates *duplicates)
{
	tacho_table_fini(&duplicates->sources);
}

bool tacho_duplicates_check(struct tacho_duplicates *duplicates, const struct tacho_route *route,
			    int32_t tid)
{
	const uint64_t key = (uint64_t)tid << 32 | route->lane;

	if (!duplicates->sources.key_words || duplicates->sources.count > MAX_SOURCES) {
		tacho_table_fini(&duplicates->sources);
		duplicates->sources = TACHO_TABLE(uint64_t, struct duplicates_source);
	}

	struct duplicates_source *source = tacho_table_get(&duplicates->sources, &key);
	if (!source)
		return false;
	if (source->id && source->id != route->id && ++source->skipped < MAX_SKIPPED)
		return true;
	*source = (struct duplicates_source){ key, route->id, 0 };
	return false;
}
