#include "profile/sites.h"

#include "stream/resolver.h"
#include "stream/wait_names.h"

uint32_t tacho_sites_id(struct tacho_aggregator *aggregator, const struct tacho_location *location)
{
	struct tacho_site site = tacho_site_of(aggregator->opts.needs, location);
	const uint64_t code = site.offset - site.is_return;
	const struct tacho_symtab *symbols;

	tacho_folding_find(&aggregator->folding, location->image, &symbols);

	const struct tacho_symbol *symbol = symbols ? tacho_symtab_nearest(symbols, code) : NULL;

	if (symbol && tacho_symbol_surely_has(symbol, code)) {
		site.offset = symbol->start;
		site.is_return = false;
	}

	const void *entry = tacho_table_get(&aggregator->sites, &site);
	return entry ? tacho_table_id(&aggregator->sites, entry) : TACHO_NO_ID;
}

static __attribute__((noinline)) uint32_t find_site(struct tacho_aggregator *aggregator,
						    const struct tacho_sample *sample,
						    const struct tacho_view *view, uint64_t address,
						    uint64_t context, struct recent_site *recent)
{
	const struct tacho_location location =
		tacho_location_in_context(view, context, address, sample->record->time_ns);
	const uint32_t site = tacho_sites_id(aggregator, &location);

	/* What is at an address of JIT code depends on the time. */
	if ((!location.image || location.image->spec.kind != TACHO_IMAGE_JIT) &&
	    context <= UINT32_MAX)
		*recent = (struct recent_site){ address, (uint32_t)context, site };
	return site;
}

/* Append a chain's sites to the scratch stacks, and add them to `*hash`. False without memory. */
static bool add_sites(struct tacho_aggregator *aggregator, const struct tacho_sample *sample,
		      const struct tacho_view *view, const struct tacho_chain *chain,
		      uint64_t *inout_hash)
{
	struct tacho_aggregator_scratch *scratch = aggregator->scratch;

	if (!tacho_vec_reserve(&scratch->stacks, chain->count))
		return false;

	uint32_t *sites = scratch->stacks.items + scratch->stacks.count;
	const uint32_t *end = sites + TACHO_MIN(chain->count, aggregator->opts.max_stack
								      ? aggregator->opts.max_stack
								      : SIZE_MAX);
	struct tacho_context_walk walk = tacho_context_walk(chain, view);
	uint64_t hash = *inout_hash;

	while (sites != end && tacho_context_step(&walk, view)) {
		struct recent_site *recent = &scratch->recent[tacho_context_hash(&walk) >>
							      (64 - TACHO_RECENT_SITE_BITS)];
		uint32_t site = recent->site;

		if (TACHO_UNLIKELY(recent->address != walk.address ||
				   recent->context != walk.context)) {
			site = find_site(aggregator, sample, view, walk.address, walk.context,
					 recent);
			if (site == TACHO_NO_ID)
				return false;
		}
		*sites++ = site;
		hash = tacho_stack_hash_step(hash, site);
	}
	scratch->stacks.count = (size_t)(sites - scratch->stacks.items);
	*inout_hash = hash;
	return true;
}

/* Append a site for the label in the scratch text, unless that is empty. */
static bool add_mark(struct tacho_aggregator *aggregator)
{
	struct tacho_text *text = &aggregator->scratch->text;
	const uint32_t label =
		tacho_strings_add(&aggregator->texts, tacho_text_string(text), text->length);
	const void *site =
		text->length
			? tacho_table_get(&aggregator->sites,
					  &(struct tacho_site){ .offset = label, .is_mark = true })
			: NULL;
	const bool added =
		!text->length || (site && tacho_vec_push(&aggregator->scratch->stacks,
							 tacho_table_id(&aggregator->sites, site)));

	text->length = 0;
	return added && label != TACHO_NO_ID && !text->failed;
}

/* The waker's stack goes the other way, so that its wake-up is next to the wait. */
static bool add_waker(struct tacho_aggregator *aggregator, const struct tacho_view *waiter)
{
	struct tacho_aggregator_scratch *scratch = aggregator->scratch;
	const struct tacho_shown_wait *shown = &scratch->wait;
	const size_t first = scratch->stacks.count;
	struct tacho_view view;
	uint64_t hash = 0;

	tacho_shown_wait_waker(shown, waiter, &scratch->text);
	if (!add_mark(aggregator))
		return false;
	if (!shown->waker_chain.count)
		return true;
	tacho_waker_view(&shown->sample, waiter, &shown->wait.waker, &view);
	if (shown->waker_chain.end > TACHO_STACK_WHOLE)
		tacho_text_add(&scratch->text, TACHO_TRUNCATED_LABEL);
	if (!add_sites(aggregator, &shown->sample, &view, &shown->waker_chain, &hash) ||
	    !add_mark(aggregator))
		return false;
	for (uint32_t *low = scratch->stacks.items + first,
		      *high = tacho_vec_last(&scratch->stacks);
	     low < high; low++, high--) {
		const uint32_t site = *low;

		*low = *high;
		*high = site;
	}
	return true;
}

/* Append the sites that the options put beyond a wait's leaf. */
static __attribute__((noinline)) bool extend_wait(struct tacho_aggregator *aggregator,
						  const struct tacho_view *view,
						  struct aggregator_waiting *out,
						  uint64_t *out_hash)
{
	struct tacho_aggregator_scratch *scratch = aggregator->scratch;
	const size_t first = scratch->stacks.count;

	if (scratch->wait.from_memory)
		out->key.stack_end |= TACHO_STACK_FROM_MEMORY;
	if (!aggregator->opts.causes)
		return true;
	scratch->text.length = 0;
	if (aggregator->opts.wakers && !add_waker(aggregator, view))
		return false;
	tacho_shown_wait_cause(&scratch->wait, view, &scratch->text);
	if (!add_mark(aggregator))
		return false;
	for (size_t i = first; i < scratch->stacks.count; i++)
		*out_hash = tacho_stack_hash_step(*out_hash, scratch->stacks.items[i]);
	return true;
}

struct tacho_error *tacho_sites_take_stack(struct tacho_aggregator *aggregator,
					   const struct tacho_sample *sample,
					   const struct tacho_view *view,
					   struct aggregator_waiting *out)
{
	struct tacho_aggregator_scratch *scratch = aggregator->scratch;
	const size_t first = scratch->stacks.count;
	struct tacho_chain chain;
	uint64_t hash = 0;

	TACHO_TRY(tacho_chain_build(&sample->resolver->chains, sample, view, &chain));
	if (!chain.count)
		return NULL;
	out->key.stack_end = (uint8_t)chain.end;
	if ((TACHO_UNLIKELY(sample == &scratch->wait.sample) &&
	     !extend_wait(aggregator, view, out, &hash)) ||
	    !add_sites(aggregator, sample, view, &chain, &hash))
		return tacho_error_no_memory();
	out->depth = (uint32_t)(scratch->stacks.count - first);
	out->hash = tacho_stack_hash_end(hash, out->depth);
	tacho_hash_prefetch(&aggregator->stacks.index, out->hash);
	return NULL;
}

/* Each loop starts the loads that the next will need, so that their delays overlap. */
bool tacho_sites_intern_stacks(struct tacho_aggregator *aggregator,
			       struct aggregator_waiting *waiting, size_t count)
{
	struct tacho_strings *stacks = &aggregator->stacks;
	const uint32_t *sites = aggregator->scratch->stacks.items;
	const struct tacho_string *likely[TACHO_WAITING_SAMPLES];

	for (size_t i = 0; i < count; i++) {
		const uint32_t id = tacho_hash_guess(&stacks->index, waiting[i].hash);

		likely[i] = &stacks->list.items[id == TACHO_NO_ID ? 0 : id];
		__builtin_prefetch(likely[i]);
	}
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(likely[i]->text);
		__builtin_prefetch(likely[i]->text + likely[i]->length);
	}
	aggregator->scratch->stacks.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!waiting[i].depth)
			continue;
		waiting[i].key.stack = tacho_strings_add_hashed(
			stacks, sites, waiting[i].depth * sizeof(*sites), waiting[i].hash);
		if (waiting[i].key.stack == TACHO_NO_ID)
			return false;
		sites += waiting[i].depth;
	}
	return true;
}
