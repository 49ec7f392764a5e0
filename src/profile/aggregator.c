#include "profile/aggregator.h"

#include <inttypes.h>

#include "format/call.h"
#include "format/perf_off_cpu.h"
#include "profile/waits.h"
#include "stack/recent_maps.h"
#include "stream/resolver.h"
#include "stream/wait_names.h"

#define RECENT_BITS 14
#define WAITING 32
#define MAX_SPAN_STEPS 1000000
#define ANY_SPANS (TACHO_NEED_SPANS | TACHO_NEED_LONGEST_SPANS)
#define WORDS(type) (sizeof(type) / sizeof(uint64_t))

/* The stacks of one process repeat few addresses: this spares them the maps and the site table. */
struct recent_site {
	uint64_t address;
	uint32_t context; /* as in tacho_context_walk; 0: empty */
	uint32_t site;
};

union key {
	struct tacho_aggregated aggregated;
	uint64_t words[WORDS(struct tacho_aggregated) + WORDS(struct tacho_aggregated_thread) +
		       TACHO_MAX_SLOTS];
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
	struct aggregator_waiting waiting[WAITING];
	size_t waiting_count;
	bool short_key;
	TACHO_VEC(uint32_t) stacks; /* of those that wait, end to end */
	struct tacho_text text;
	struct tacho_shown_wait wait;
	struct tacho_recent_maps maps;
	struct recent_site recent[1 << RECENT_BITS];
};

static struct tacho_profile_opts opts_for(const struct tacho_profile *profile, uint32_t input)
{
	struct tacho_profile_opts opts = profile->opts;

	opts.needs &= ~(unsigned)(profile->inputs.items[input].has_timeline
					  ? TACHO_NEED_THREAD | TACHO_NEED_TIME
					  : TACHO_NEED_TIMELINES);
	return opts;
}

struct tacho_aggregator *tacho_aggregator_new(const struct tacho_profile *profile, uint32_t input,
					      unsigned index)
{
	const struct tacho_profile_opts own = opts_for(profile, input), *opts = &own;
	struct tacho_aggregator *aggregator = malloc(sizeof(*aggregator));
	uint32_t key_words = WORDS(struct tacho_aggregated), sums = 0;

	if (!aggregator)
		return NULL;
	if (opts->needs & TACHO_NEED_THREAD_WORDS)
		key_words += WORDS(struct tacho_aggregated_thread);
	for (unsigned i = 0; i < opts->slot_count; i++)
		sums += opts->slots[i].summed;
	key_words += opts->slot_count - sums;
	*aggregator = (struct tacho_aggregator){
		.opts = *opts,
		.filter = profile->filter,
		.input = input,
		.index = index,
		.table = { .key_words = key_words,
			   .entry_words = key_words + WORDS(struct tacho_total) + sums },
		.sites = TACHO_TABLE(struct tacho_site, struct tacho_site),
		.spans.only_longest = opts->needs & TACHO_NEED_LONGEST_SPANS,
		.scratch = calloc(1, sizeof(*aggregator->scratch)),
	};
	if (!aggregator->scratch || tacho_strings_add(&aggregator->stacks, "", 0) == TACHO_NO_ID) {
		tacho_aggregator_free(aggregator);
		return NULL;
	}
	aggregator->scratch->short_key = !opts->slot_count && opts->weighing == TACHO_BY_PERIOD;
	return aggregator;
}

static void drop_tables(struct tacho_aggregator *aggregator)
{
	tacho_table_fini(&aggregator->table);
	tacho_table_fini(&aggregator->sites);
	tacho_strings_fini(&aggregator->stacks);
	tacho_strings_fini(&aggregator->texts);
	tacho_vec_fini(&aggregator->timed_samples);
	tacho_timeline_fini(&aggregator->timeline);
	tacho_timelines_fini(&aggregator->sealed);
	tacho_timed_spans_fini(&aggregator->spans);
	aggregator->stacks = aggregator->texts = (struct tacho_strings){ 0 };
}

void tacho_aggregator_free(struct tacho_aggregator *aggregator)
{
	if (!aggregator)
		return;
	drop_tables(aggregator);
	tacho_folding_fini(&aggregator->folding);
	if (aggregator->scratch) {
		tacho_vec_fini(&aggregator->scratch->stacks);
		tacho_text_fini(&aggregator->scratch->text);
		tacho_shown_wait_fini(&aggregator->scratch->wait);
	}
	free(aggregator->scratch);
	free(aggregator);
}

struct tacho_error *tacho_aggregator_clear(struct tacho_aggregator *aggregator)
{
	if (aggregator->sites.count)
		memset(aggregator->scratch->recent, 0, sizeof(aggregator->scratch->recent));
	drop_tables(aggregator);
	return tacho_strings_add(&aggregator->stacks, "", 0) == TACHO_NO_ID
		       ? tacho_error_no_memory()
		       : NULL;
}

static TACHO_HOT_INLINE struct tacho_site site_of(unsigned needs,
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

static uint32_t site_id(struct tacho_aggregator *aggregator, const struct tacho_location *location)
{
	struct tacho_site site = site_of(aggregator->opts.needs, location);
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
	const uint32_t site = site_id(aggregator, &location);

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
		struct recent_site *recent =
			&scratch->recent[tacho_context_hash(&walk) >> (64 - RECENT_BITS)];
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

/* Append the sample's sites to the scratch stacks. */
static __attribute__((noinline)) struct tacho_error *take_stack(struct tacho_aggregator *aggregator,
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
static bool intern_stacks(struct tacho_aggregator *aggregator, struct aggregator_waiting *waiting,
			  size_t count)
{
	struct tacho_strings *stacks = &aggregator->stacks;
	const uint32_t *sites = aggregator->scratch->stacks.items;
	const struct tacho_string *likely[WAITING];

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

static bool take_slot(struct tacho_aggregator *aggregator, const struct tacho_slot *slot,
		      const struct tacho_sample_context *sample_ctx, uint64_t *out)
{
	struct tacho_text *text = &aggregator->scratch->text;

	if (slot->number) {
		*out = slot->number(slot, sample_ctx);
		return true;
	}
	if (slot->location) {
		const struct tacho_location location = slot->location(slot, sample_ctx);

		*out = site_id(aggregator, &location);
	} else {
		text->length = 0;
		slot->text(slot, sample_ctx, text);
		*out = tacho_strings_add(&aggregator->texts, tacho_text_string(text), text->length);
	}
	return *out != TACHO_NO_ID && !text->failed;
}

static struct tacho_aggregated_thread thread_of(const struct tacho_profile_opts *opts,
						const struct tacho_sample *sample, uint64_t time_ns)
{
	const struct tacho_record *record = sample->record;
	struct tacho_aggregated_thread thread = { 0 };

	if (opts->needs & TACHO_NEED_TIME)
		thread.time_ns = time_ns - time_ns % TACHO_MAX(opts->time_quantum_ns, 1);
	if (opts->needs & TACHO_NEED_THREAD) {
		thread.pid = record->pid;
		thread.tid = record->tid;
	}
	if (opts->needs & TACHO_NEED_CPU)
		thread.cpu = record->cpu;
	if (opts->needs & TACHO_NEED_LABELS)
		thread.labels = tacho_sample_labels(sample);
	return thread;
}

static TACHO_HOT_INLINE bool add_timed_sample(struct tacho_aggregator *aggregator,
					      struct tacho_timed_sample timed_sample)
{
	return !(aggregator->opts.needs & TACHO_NEED_TIMED_SAMPLES) ||
	       tacho_vec_push(&aggregator->timed_samples, timed_sample);
}

static struct tacho_error *add_long(struct tacho_aggregator *aggregator,
				    struct tacho_sample_context *sample_ctx,
				    const struct tacho_aggregated *aggregated,
				    struct tacho_timed_sample piece)
{
	const struct tacho_profile_opts *opts = &aggregator->opts;
	uint64_t sums[TACHO_MAX_SLOTS];
	size_t words = WORDS(*aggregated), sum_count = 0;
	union key key;

	key.aggregated = *aggregated;
	if (opts->needs & TACHO_NEED_THREAD_WORDS) {
		const struct tacho_aggregated_thread thread =
			thread_of(opts, sample_ctx->sample, piece.time_ns);

		memcpy(key.words + words, &thread, sizeof(thread));
		words += WORDS(thread);
	}
	sample_ctx->piece = piece;
	for (const struct tacho_slot *slot = opts->slots; slot < opts->slots + opts->slot_count;
	     slot++) {
		if (slot->summed && piece.uncounted && !slot->by_piece)
			sums[sum_count++] = 0;
		else if (!take_slot(aggregator, slot, sample_ctx,
				    slot->summed ? &sums[sum_count++] : &key.words[words++]))
			return tacho_error_no_memory();
	}

	uint64_t *entry = tacho_table_get(&aggregator->table, &key);
	if (!entry)
		return tacho_error_no_memory();
	piece.entry = tacho_table_id(&aggregator->table, entry);
	if (!add_timed_sample(aggregator, piece))
		return tacho_error_no_memory();
	entry[words++] += piece.period;
	entry[words++] += !piece.uncounted;
	for (size_t i = 0; i < sum_count; i++)
		entry[words + i] += sums[i];
	return NULL;
}

static TACHO_HOT_INLINE bool add_single(struct tacho_aggregator *aggregator,
					const struct aggregator_waiting *sample, uint32_t entry)
{
	if (!(aggregator->opts.needs & TACHO_NEED_TIMELINES))
		return add_timed_sample(aggregator, (struct tacho_timed_sample){ sample->time_ns,
										 sample->period,
										 entry, false });
	return tacho_timeline_add(
		&aggregator->timeline,
		(struct tacho_lane_key){ sample->pid, sample->tid, sample->key.event },
		(struct tacho_timeline_sample){
			.step = sample->time_ns / TACHO_MAX(aggregator->opts.time_quantum_ns, 1),
			.period = sample->period,
			.entry = entry });
}

struct short_query {
	const uint64_t *entries;
	const void *key;
	size_t key_words;
};

/* As the table's own, but of a size that the compiler knows. */
static TACHO_HOT_INLINE bool match_short(const void *wanted, uint32_t id)
{
	const struct short_query *query = wanted;

	return memcmp(query->entries + id * (query->key_words + WORDS(struct tacho_total)),
		      query->key, query->key_words * sizeof(uint64_t)) == 0;
}

static TACHO_HOT_INLINE bool count_waiting(struct tacho_aggregator *aggregator,
					   struct aggregator_waiting *waiting, size_t count,
					   size_t key_words)
{
	struct tacho_table *table = &aggregator->table;
	uint32_t likely[WAITING];

	for (size_t i = 0; i < count; i++)
		if (waiting[i].symbols)
			tacho_symtab_prefetch(waiting[i].symbols, waiting[i].key.offset);
	for (size_t i = 0; i < count; i++) {
		if (waiting[i].symbols) {
			const uint64_t offset = waiting[i].key.offset;
			const struct tacho_symbol *symbol =
				tacho_symtab_nearest(waiting[i].symbols, offset);

			waiting[i].key.offset -=
				(offset - symbol->start) * tacho_symbol_surely_has(symbol, offset);
		}
		waiting[i].hash =
			(uint32_t)tacho_hash_bytes(&waiting[i], key_words * sizeof(uint64_t));
		tacho_hash_prefetch(&table->index, waiting[i].hash);
	}
	for (size_t i = 0; i < count; i++)
		likely[i] = tacho_table_prefetch_entry(table, waiting[i].hash);
	for (size_t i = 0; i < count; i++) {
		const struct short_query query = { table->words.items, &waiting[i], key_words };
		uint32_t id = likely[i];

		if (id == TACHO_NO_ID || TACHO_UNLIKELY(!match_short(&query, id)))
			id = tacho_hash_find(&table->index, waiting[i].hash, match_short, &query);
		if (id == TACHO_NO_ID) {
			id = table->count;
			if (!tacho_table_add_hashed(table, query.key, waiting[i].hash))
				return false;
		}

		uint64_t *total = table->words.items +
				  id * (key_words + WORDS(struct tacho_total)) + key_words;
		total[0] += waiting[i].period;
		total[1]++;
		if (aggregator->opts.needs & (TACHO_NEED_TIMED_SAMPLES | TACHO_NEED_TIMELINES) &&
		    !add_single(aggregator, &waiting[i], id))
			return false;
	}
	return true;
}

struct tacho_error *tacho_aggregator_flush(struct tacho_aggregator *aggregator)
{
	struct aggregator_waiting *waiting = aggregator->scratch->waiting;
	const size_t count = aggregator->scratch->waiting_count;

	aggregator->scratch->waiting_count = 0;
	if (aggregator->scratch->stacks.count && !intern_stacks(aggregator, waiting, count))
		return tacho_error_no_memory();

	const bool aggregated =
		aggregator->opts.needs & TACHO_NEED_THREAD_WORDS
			? count_waiting(aggregator, waiting, count,
					WORDS(waiting->key) + WORDS(waiting->thread))
			: count_waiting(aggregator, waiting, count, WORDS(waiting->key));
	return aggregated ? NULL : tacho_error_no_memory();
}

static TACHO_HOT_INLINE void set_location(unsigned needs, const struct tacho_location *location,
					  struct tacho_aggregated *key)
{
	const struct tacho_site site = site_of(needs, location);

	key->offset = site.offset;
	key->image_plus_1 = site.image_plus_1;
}

static __attribute__((noinline)) void find_location(struct tacho_aggregator *aggregator,
						    const struct tacho_sample *sample,
						    const struct tacho_view *view,
						    struct aggregator_waiting *out)
{
	const unsigned needs = aggregator->opts.needs;
	const struct tacho_location location = tacho_sample_location(sample, view);

	set_location(needs, &location, &out->key);
	if (needs & TACHO_NEED_SYMBOL)
		tacho_resolver_expect(sample->resolver, location.image);
	if (tacho_folding_find(&aggregator->folding, location.image, &out->symbols))
		tacho_recent_maps_add(&aggregator->scratch->maps, view, location.cpumode,
				      location.address, out->symbols);
}

static TACHO_HOT_INLINE void take_location(struct tacho_aggregator *aggregator,
					   const struct tacho_sample *sample,
					   const struct tacho_view *view,
					   struct aggregator_waiting *out)
{
	const uint64_t ip = tacho_sample_address(sample);
	const struct tacho_recent_map *recent = tacho_recent_maps_find(
		&aggregator->scratch->maps, view, tacho_cpumode(sample->record->misc), ip);

	if (TACHO_UNLIKELY(!recent)) {
		find_location(aggregator, sample, view, out);
		return;
	}
	out->key.offset = aggregator->opts.needs & TACHO_NEED_SYMBOL ? ip - recent->bias : 0;
	out->key.image_plus_1 = recent->image->id + 1;
	out->symbols = recent->symbols;
	if (recent->symbols)
		__builtin_prefetch(tacho_symtab_bucket(recent->symbols, ip - recent->bias));
}

static struct tacho_error *add_branches(struct tacho_aggregator *aggregator,
					struct tacho_sample_context *sample_ctx,
					struct tacho_aggregated *key)
{
	const struct tacho_sample *sample = sample_ctx->sample;

	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct tacho_location location = tacho_location_anywhere(
			sample_ctx->view, sample->branches[i].to, sample->record->time_ns);

		sample_ctx->branch = &sample->branches[i];
		set_location(aggregator->opts.needs, &location, key);
		TACHO_TRY(add_long(aggregator, sample_ctx, key,
				   (struct tacho_timed_sample){ .time_ns = sample->record->time_ns,
								.period = 1 }));
	}
	return NULL;
}

static TACHO_HOT_INLINE struct tacho_error *take_key(struct tacho_aggregator *aggregator,
						     const struct tacho_sample *sample,
						     const struct tacho_view *view,
						     const struct tacho_recorded_event *event,
						     struct aggregator_waiting *out)
{
	const unsigned needs = aggregator->opts.needs;

	out->key = (struct tacho_aggregated){ .comm = needs & TACHO_NEED_COMM ? view->comm : 0,
					      .event = (uint16_t)event->index,
					      .cpumode = (uint8_t)tacho_cpumode(
						      sample->record->misc) };
	out->depth = 0;
	out->symbols = NULL;
	if (needs & TACHO_NEED_STACK)
		TACHO_TRY(take_stack(aggregator, sample, view, out));
	if (needs & TACHO_NEED_IMAGE)
		take_location(aggregator, sample, view, out);
	return NULL;
}

static struct tacho_sample_context context_of(const struct tacho_aggregator *aggregator,
					      const struct tacho_sample *sample,
					      const struct tacho_view *view)
{
	return (struct tacho_sample_context){ .sample = sample,
					      .view = view,
					      .input = aggregator->input,
					      .worker = aggregator->index,
					      .parallelism = aggregator->parallelism };
}

/* For a sample that has slots, or that does not weigh its period. */
static __attribute__((noinline)) struct tacho_error *add_at_once(
	struct tacho_aggregator *aggregator, const struct tacho_sample *sample,
	const struct tacho_view *view, struct aggregator_waiting *taken)
{
	struct tacho_sample_context sample_ctx = context_of(aggregator, sample, view);

	if (taken->depth && !intern_stacks(aggregator, taken, 1))
		return tacho_error_no_memory();
	if (aggregator->opts.weighing == TACHO_BY_BRANCH)
		return add_branches(aggregator, &sample_ctx, &taken->key);

	const uint64_t period = aggregator->opts.weighing == TACHO_BY_WEIGHT
					? TACHO_MAX(sample->weight, 1)
					: sample->period;
	return add_long(aggregator, &sample_ctx, &taken->key,
			(struct tacho_timed_sample){ .time_ns = sample->record->time_ns,
						     .period = period });
}

struct tacho_error *tacho_aggregator_sample(void *state, const struct tacho_sample *sample,
					    const struct tacho_recorded_event *event,
					    const struct tacho_machine *machine)
{
	struct tacho_aggregator *aggregator = state;
	struct tacho_aggregator_scratch *scratch = aggregator->scratch;
	const unsigned needs = aggregator->opts.needs;

	/* The time within a call is also in other samples. */
	if (TACHO_UNLIKELY(tacho_event_has_calls(event)))
		return needs & ANY_SPANS ? tacho_timed_spans_add_call(&aggregator->spans, sample,
								      aggregator->filter)
					 : NULL;
	if (aggregator->filter && !tacho_filter_covers(aggregator->filter, sample->record))
		return NULL;

	const struct tacho_view *view = tacho_sample_view(sample, machine);
	struct aggregator_waiting *next = &scratch->waiting[scratch->waiting_count];

	TACHO_TRY(take_key(aggregator, sample, view, event, next));
	if (TACHO_UNLIKELY(!scratch->short_key))
		return add_at_once(aggregator, sample, view, next);
	next->period = sample->period;
	next->time_ns = sample->record->time_ns;
	next->pid = sample->record->pid;
	next->tid = sample->record->tid;
	if (needs & TACHO_NEED_THREAD_WORDS)
		next->thread = thread_of(&aggregator->opts, sample, next->time_ns);
	return ++scratch->waiting_count == WAITING ? tacho_aggregator_flush(aggregator) : NULL;
}

/* Add a piece of a span to each time step that it crosses. */
static struct tacho_error *add_steps(struct tacho_aggregator *aggregator,
				     struct tacho_sample_context *sample_ctx,
				     const struct tacho_aggregated *key, struct tacho_span piece,
				     bool is_last)
{
	const uint64_t step_ns = aggregator->span_step_ns;

	if (step_ns && tacho_span_length(piece) / step_ns > MAX_SPAN_STEPS)
		return tacho_error_new(
			TACHO_ERR_LIMIT, "use a larger --time-quantum, or a shorter --time range",
			"a wait of %" PRIu64 " ns covers too many time steps (maximum %d)",
			tacho_span_length(piece), MAX_SPAN_STEPS);
	while (piece.start_ns < piece.end_ns) {
		const uint64_t left_ns = tacho_span_length(piece);
		const uint64_t length_ns =
			step_ns ? TACHO_MIN(left_ns, step_ns - piece.start_ns % step_ns) : left_ns;

		TACHO_TRY(add_long(aggregator, sample_ctx, key,
				   (struct tacho_timed_sample){ piece.start_ns, length_ns, 0,
								!is_last || length_ns < left_ns }));
		piece.start_ns += length_ns;
	}
	return NULL;
}

/* Its last step has just been added. */
static struct tacho_error *add_wait(struct tacho_aggregator *aggregator,
				    const struct tacho_sample_context *sample_ctx,
				    struct tacho_span piece)
{
	const uint32_t entry = aggregator->timed_samples.count
				       ? tacho_vec_last(&aggregator->timed_samples)->entry
				       : TACHO_NO_ID;

	return tacho_timed_spans_add_wait(&aggregator->spans, sample_ctx->sample, piece, entry,
					  sample_ctx->view);
}

static struct tacho_error *add_sample_or_span(void *state, const struct tacho_sample *sample,
					      const struct tacho_recorded_event *event,
					      const struct tacho_machine *machine)
{
	struct tacho_aggregator *aggregator = state;
	struct aggregator_waiting taken;
	struct tacho_span rest, piece, next;

	if (aggregator->opts.weighing != TACHO_BY_PERIOD || !tacho_sample_span(sample, &rest))
		return tacho_aggregator_sample(state, sample, event, machine);
	if (!tacho_filter_next_piece(aggregator->filter, sample->record, &rest, &piece))
		return NULL;

	struct tacho_sample_context sample_ctx =
		context_of(aggregator, sample, tacho_sample_view(sample, machine));
	sample_ctx.is_span = true;
	/* Its stack must be the only one that waits for an id. */
	if (aggregator->scratch->stacks.count)
		TACHO_TRY(tacho_aggregator_flush(aggregator));
	TACHO_TRY(take_key(aggregator, sample, sample_ctx.view, event, &taken));
	if (taken.depth && !intern_stacks(aggregator, &taken, 1))
		return tacho_error_no_memory();
	for (bool more = true; more; piece = next) {
		more = tacho_filter_next_piece(aggregator->filter, sample->record, &rest, &next);
		TACHO_TRY(add_steps(aggregator, &sample_ctx, &taken.key, piece, !more));
		if (aggregator->opts.needs & ANY_SPANS)
			TACHO_TRY(add_wait(aggregator, &sample_ctx, piece));
	}
	return NULL;
}

struct tacho_error *tacho_aggregator_sample_or_wait(void *state, const struct tacho_sample *sample,
						    const struct tacho_recorded_event *event,
						    const struct tacho_machine *machine)
{
	struct tacho_aggregator *aggregator = state;
	struct tacho_shown_wait *shown = &aggregator->scratch->wait;

	if (event == aggregator->running->clock) {
		struct tacho_sample scaled = *sample;

		scaled.period = tacho_running_time_scale(aggregator->running, sample);
		return tacho_aggregator_sample(state, &scaled, event, machine);
	}
	if (!tacho_event_has_spans(event) && !tacho_event_is_perf_off_cpu(event))
		return tacho_aggregator_sample(state, sample, event, machine);
	TACHO_TRY(tacho_shown_wait_set(shown, &aggregator->opts, aggregator->hand_offs, sample,
				       tacho_sample_view(sample, machine)));
	if (shown->is_skipped)
		return NULL;
	if (shown->record.time_ns >= TACHO_PERF_OFF_CPU_TOTALS_NS)
		shown->record.time_ns = aggregator->last_ns;
	return aggregator->by_time ? add_sample_or_span(state, &shown->sample, event, machine)
				   : tacho_aggregator_sample(state, &shown->sample, event, machine);
}
