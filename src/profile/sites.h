/* The part of an aggregator that reduces addresses to sites, and chains to stacks of those. */
#ifndef TACHO_PROFILE_SITES_H
#define TACHO_PROFILE_SITES_H

#include "profile/aggregator_state.h"
#include "profile/waits.h"
#include "stack/recent_maps.h"

#define TACHO_RECENT_SITE_BITS 14
#define TACHO_WAITING_SAMPLES 32

/* The stacks of one process repeat few addresses: this spares them the maps and the site table. */
struct recent_site {
	uint64_t address;
	uint32_t context; /* as in tacho_context_walk; 0: empty */
	uint32_t site;
};

/* A sample without slots waits its turn, while the memory that it will touch is fetched. */
struct aggregator_waiting {
	struct tacho_aggregated key;
	struct tacho_aggregated_thread thread; /* the rest of the key, if that has thread words */
	uint64_t period, time_ns;
	int32_t pid, tid;
	const struct tacho_symtab *symbols; /* to fold by */
	uint32_t hash; /* of its stack, until that has an id; then of its key */
	uint32_t depth;
};

struct tacho_aggregator_scratch {
	struct aggregator_waiting waiting[TACHO_WAITING_SAMPLES];
	size_t waiting_count;
	bool short_key;
	TACHO_VEC(uint32_t) stacks; /* of those that wait, end to end */
	struct tacho_text text;
	struct tacho_shown_wait wait;
	struct tacho_recent_maps maps;
	struct recent_site recent[1 << TACHO_RECENT_SITE_BITS];
};

static TACHO_HOT_INLINE struct tacho_site tacho_site_of(unsigned needs,
							const struct tacho_location *location)
{
	const bool exact = needs & TACHO_NEED_SYMBOL;

	return (struct tacho_site){ exact ? location->offset : 0,
				    location->image ? location->image->id + 1 : 0,
				    location->cpumode,
				    exact && location->is_return && location->offset,
				    false,
				    0 };
}

/** TACHO_NO_ID without memory. */
uint32_t tacho_sites_id(struct tacho_aggregator *aggregator, const struct tacho_location *location);

/** Append the sample's sites to the scratch stacks. */
TACHO_MUST_CHECK struct tacho_error *tacho_sites_take_stack(struct tacho_aggregator *aggregator,
							    const struct tacho_sample *sample,
							    const struct tacho_view *view,
							    struct aggregator_waiting *out);

/** Put the ids of the scratch stacks into their samples' keys. False without memory. */
bool tacho_sites_intern_stacks(struct tacho_aggregator *aggregator,
			       struct aggregator_waiting *waiting, size_t count);

#endif
