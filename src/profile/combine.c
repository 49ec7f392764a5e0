#include "profile/combine.h"

#define TOGETHER 32

static bool add_sites(struct tacho_aggregator *to, const struct tacho_aggregator *from,
		      uint32_t *out_ids)
{
	for (uint32_t i = 0; i < from->sites.count; i++) {
		const void *site = tacho_table_get(&to->sites, tacho_table_at(&from->sites, i));

		if (!site)
			return false;
		out_ids[i] = tacho_table_id(&to->sites, site);
	}
	return true;
}

/* It rewrites those of `from` in place. */
static bool add_stacks(struct tacho_aggregator *to, struct tacho_aggregator *from,
		       const uint32_t *site_ids, uint32_t *out_ids)
{
	const struct tacho_string *stacks = from->stacks.list.items;
	const size_t count = from->stacks.list.count;

	for (size_t i = 1; i < count; i++) {
		uint32_t *sites = (void *)stacks[i].text;
		const uint32_t depth = (uint32_t)(stacks[i].length / sizeof(*sites));
		uint64_t hash = 0;

		for (uint32_t k = 0; k < depth; k++) {
			sites[k] = site_ids[sites[k]];
			hash = tacho_stack_hash_step(hash, sites[k]);
		}
		out_ids[i] = tacho_stack_hash_end(hash, depth);
	}
	for (size_t i = 1; i < count; i++) {
		tacho_hash_prefetch(&to->stacks.index, out_ids[TACHO_MIN(i + TOGETHER, count - 1)]);
		out_ids[i] = tacho_strings_add_hashed(&to->stacks, stacks[i].text, stacks[i].length,
						      out_ids[i]);
		if (out_ids[i] == TACHO_NO_ID)
			return false;
	}
	return true;
}

/* Each loop starts the loads that the next will need, so that their delays overlap. */
static bool add_entries(struct tacho_table *to, const struct tacho_table *from, uint32_t first,
			const uint32_t *stack_ids, uint32_t *out_ids)
{
	const uint32_t count = TACHO_MIN(from->count - first, TOGETHER);
	uint32_t hashes[TOGETHER];

	for (uint32_t i = 0; i < count; i++) {
		struct tacho_aggregated *key = tacho_table_at(from, first + i);

		key->stack = stack_ids[key->stack];
		hashes[i] = tacho_table_hash(to, key);
		tacho_hash_prefetch(&to->index, hashes[i]);
	}
	for (uint32_t i = 0; i < count; i++)
		tacho_table_prefetch_entry(to, hashes[i]);
	for (uint32_t i = 0; i < count; i++) {
		const uint64_t *more = tacho_table_at(from, first + i);
		uint64_t *entry = tacho_table_find_hashed(to, more, hashes[i]);

		if (!entry && !(entry = tacho_table_add_hashed(to, more, hashes[i])))
			return false;
		for (size_t word = to->key_words; word < to->entry_words; word++)
			entry[word] += more[word];
		if (out_ids)
			out_ids[first + i] = tacho_table_id(to, entry);
	}
	return true;
}

struct combining {
	struct tacho_aggregator *const *aggregators;
	size_t distance; /* between the two of a pair */
};

static struct tacho_error *combine_pair(void *context, size_t pair, unsigned worker)
{
	const struct combining *combining = context;
	struct tacho_aggregator *to = combining->aggregators[2 * pair * combining->distance];
	struct tacho_aggregator *from =
		combining->aggregators[(2 * pair + 1) * combining->distance];
	TACHO_AUTOFREE uint32_t *site_ids = calloc(from->sites.count + 1, sizeof(*site_ids));
	TACHO_AUTOFREE uint32_t *stack_ids = calloc(from->stacks.list.count, sizeof(*stack_ids));
	TACHO_AUTOFREE uint32_t *entry_ids =
		from->sealed.count ? calloc(from->table.count, sizeof(*entry_ids)) : NULL;

	(void)worker;
	tacho_hash_fini(&from->table.index);
	if (!site_ids || !stack_ids || (from->sealed.count && !entry_ids) ||
	    !add_sites(to, from, site_ids) || !add_stacks(to, from, site_ids, stack_ids))
		return tacho_error_no_memory();
	for (uint32_t first = 0; first < from->table.count; first += TOGETHER)
		if (!add_entries(&to->table, &from->table, first, stack_ids, entry_ids))
			return tacho_error_no_memory();
	if (!tacho_timelines_move(&from->sealed, entry_ids, &to->sealed))
		return tacho_error_no_memory();
	return tacho_aggregator_clear(from);
}

struct tacho_error *tacho_aggregators_combine(struct tacho_aggregator *const *aggregators,
					      unsigned count, struct tacho_pool *pool)
{
	struct combining combining = { aggregators, 1 };
	bool are_plain = true;

	for (unsigned i = 0; i < count; i++) {
		struct tacho_aggregator *each = aggregators[i];

		TACHO_TRY(tacho_aggregator_flush(each));
		if (!tacho_timeline_seal(&each->timeline, each->table.count, &each->sealed))
			return tacho_error_no_memory();
		are_plain &= !each->opts.slot_count && !each->texts.list.count &&
			     !each->timed_samples.count && !each->spans.list.count;
	}
	for (; are_plain && combining.distance < count; combining.distance *= 2)
		TACHO_TRY(tacho_pool_run(
			pool, (count + combining.distance - 1) / (2 * combining.distance),
			combine_pair, &combining));
	return NULL;
}
