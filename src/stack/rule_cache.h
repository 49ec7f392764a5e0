/* The insides of an unwinder: all that it has learnt of the code. */
#ifndef TACHO_STACK_RULE_CACHE_H
#define TACHO_STACK_RULE_CACHE_H

#include "base/intern.h"
#include "stack/calls.h"
#include "stack/rules.h"
#include "stack/walk.h"

#define TACHO_SMALLEST_PAGE 4096
#define TACHO_RECENT_RETURN_BITS 11

struct tacho_rules_key {
	uint32_t image_id;
	uint16_t choice, is_return;
	uint64_t offset;
};

struct tacho_cached_rules {
	struct tacho_rules_key key;
	const struct tacho_rules *rules;
};

struct tacho_unwinder {
	const struct tacho_arch *cpu;
	const struct tacho_arch *narrow_cpu; /* for 32-bit processes; may be NULL */
	struct tacho_table rules;
	struct tacho_strings distinct_rules; /* few, so they stay in the CPU's cache */
	struct tacho_table callees, rows, facts;
	TACHO_VEC(uint64_t) call_sites; /* lists that facts point into */

	/* JIT code changes, so what a live process showed of it is soon forgotten. */
	struct tacho_table generated_rules, touched_pages;
	uint64_t time_ns, generated_since_ns;
	int32_t live_tid;
	bool doubts_generated; /* one of its rules has led astray */
	uint64_t stack_used;
	struct tacho_far_memory far;
	uint64_t own_chain[256]; /* in place of the kernel's */

	/* In front of `rules`: the first choice for return addresses. */
	struct tacho_recent_return {
		uint32_t image_id, offset;
		const struct tacho_rules *rules; /* NULL: empty */
	} recent[1 << TACHO_RECENT_RETURN_BITS];

	bool failed; /* for want of memory */
};

/** Never NULL: without memory it sets `failed`, and gives rules that end the stack. */
const struct tacho_rules *tacho_rules_learn(struct tacho_unwinder *unwinder,
					    const struct tacho_arch *cpu,
					    const struct tacho_map *map,
					    struct tacho_rules_key key);

static inline struct tacho_rules_key tacho_rules_key_of(const struct tacho_map *map,
							uint64_t address, bool is_return,
							enum tacho_rules_choice choice)
{
	return (struct tacho_rules_key){ map->image->id, (uint16_t)choice, is_return,
					 address - map->bias };
}

/** NULL unless they are a file's, and have been found before. */
static TACHO_HOT_INLINE const struct tacho_rules *tacho_rules_known(const struct tacho_walk *walk,
								    const struct tacho_map *map,
								    uint64_t address,
								    bool is_return,
								    enum tacho_rules_choice choice)
{
	const struct tacho_rules_key key = tacho_rules_key_of(map, address, is_return, choice);
	const struct tacho_cached_rules *entry = tacho_table_find(&walk->unwinder->rules, &key);

	return entry ? entry->rules : NULL;
}

static inline const struct tacho_rules *tacho_rules_at(const struct tacho_walk *walk,
						       const struct tacho_map *map,
						       uint64_t address, bool is_return,
						       enum tacho_rules_choice choice)
{
	const struct tacho_rules *rules = tacho_rules_known(walk, map, address, is_return, choice);

	return TACHO_LIKELY(rules)
		       ? rules
		       : tacho_rules_learn(walk->unwinder, walk->frame.cpu, map,
					   tacho_rules_key_of(map, address, is_return, choice));
}

/**
 * The kernel stops copying a stack at a page that the program has never touched, as in a large
 * buffer. Reading such a page maps the shared page of zeros there, so that later copies pass it.
 */
void tacho_unwinder_touch_stack(struct tacho_unwinder *unwinder, uint64_t start, uint64_t end);

/** Something else that is slow to find out. */
struct tacho_fact {
	struct tacho_fact_key {
		enum {
			TACHO_FACT_LINK,
			TACHO_FACT_GO_CALLER,
			TACHO_FACT_DISPATCH,
			TACHO_FACT_CALL_SITES,
			TACHO_FACT_HAS_POINTER,
		} kind;
		uint32_t image_ids[3];
		uint64_t offsets[3];
	} key;
	uint64_t value;
};

/** False if it has yet to be found out. */
bool tacho_fact_find(const struct tacho_unwinder *unwinder, const struct tacho_fact_key *key,
		     uint64_t *out);
void tacho_fact_add(struct tacho_unwinder *unwinder, const struct tacho_fact_key *key,
		    uint64_t value);

/** tacho_call_link, remembered. */
enum tacho_call_link tacho_unwinder_link(struct tacho_unwinder *unwinder,
					 const struct tacho_arch *cpu,
					 const struct tacho_image *image, uint64_t after,
					 const struct tacho_code_range *callee);

/** Whether the call that `caller` is in leads to the function that `callee` is in. */
enum tacho_call_link tacho_walk_link(const struct tacho_walk *caller,
				     const struct tacho_walk *callee);

#endif
