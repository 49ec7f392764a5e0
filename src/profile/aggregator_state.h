/* An aggregator's tables, and the keys in them. */
#ifndef TACHO_PROFILE_AGGREGATOR_STATE_H
#define TACHO_PROFILE_AGGREGATOR_STATE_H

#include "profile/folding.h"
#include "profile/hand_offs.h"
#include "profile/running_time.h"

/** A place before it has a name. */
struct tacho_site {
	uint64_t offset;
	uint32_t image_plus_1; /* 0: nothing was mapped */
	uint8_t cpumode;
	bool is_return;
	bool is_mark; /* `offset` is its label, among the aggregator's texts */
	uint8_t unused;
};

#define TACHO_STACK_FROM_MEMORY 0x80

/** How every key starts. The members of tacho_aggregated_thread, and then the slots, may follow. */
struct tacho_aggregated {
	uint64_t offset;
	uint32_t image_plus_1;
	uint32_t stack;		    /* in the aggregator's stacks */
	uint32_t comm;		    /* the machine's id */
	uint16_t event;		    /* the recording's index */
	uint8_t cpumode, stack_end; /* the latter may have TACHO_STACK_FROM_MEMORY too */
};

struct tacho_aggregated_thread {
	uint64_t time_ns;
	int32_t pid, tid, cpu;
	uint32_t labels; /* the machine's id */
};

#define TACHO_NEED_THREAD_WORDS                                                                    \
	(TACHO_NEED_THREAD | TACHO_NEED_CPU | TACHO_NEED_TIME | TACHO_NEED_LABELS)

struct tacho_aggregator {
	struct tacho_profile_opts opts;
	const struct tacho_filter *filter;
	uint32_t input;
	unsigned index;
	bool by_time;	       /* spans are cut to the filter and to the steps */
	uint64_t last_ns;      /* of the recording's samples, or 0 */
	uint64_t span_step_ns; /* spans are split at multiples of this; 0: not at all */
	const struct tacho_parallelism *parallelism;
	struct tacho_folding folding;
	/* Never NULL for a recording with spans. */
	const struct tacho_running_time *running;
	const struct tacho_hand_offs *hand_offs;

	/** Each key is followed by a tacho_total, and by the summed slots. */
	struct tacho_table table;
	struct tacho_table sites;    /* of stacks and slots */
	struct tacho_strings stacks; /* arrays of site ids; the first is empty */
	struct tacho_strings texts;  /* of slots and marks */
	/* The entries of these two are the table's. */
	TACHO_VEC(struct tacho_timed_sample) timed_samples;
	struct tacho_timeline timeline;
	tacho_timelines sealed;
	struct tacho_timed_spans spans;

	struct tacho_aggregator_scratch *scratch;
};

/* The hash by which an aggregator knows a stack: a step for each site, from 0, and then the end. */

static TACHO_HOT_INLINE uint64_t tacho_stack_hash_step(uint64_t hash, uint32_t site)
{
	return hash * 0x9e3779b97f4a7c15 + site + 1;
}

static TACHO_HOT_INLINE uint32_t tacho_stack_hash_end(uint64_t hash, uint32_t depth)
{
	return (uint32_t)tacho_hash_mix(hash, depth);
}

#endif
