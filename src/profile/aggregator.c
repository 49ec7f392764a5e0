#include "profile/aggregator.h"

#include <inttypes.h>

#include "format/call.h"
#include "format/perf_off_cpu.h"
#include "profile/sites.h"
#include "stream/resolver.h"

#define MAX_SPAN_STEPS 1000000
#define ANY_SPANS (TACHO_NEED_SPANS | TACHO_NEED_LONGEST_SPANS)
#define WORDS(type) (sizeof(type) / sizeof(uint64_t))

union key {
	struct tacho_aggregated aggregated;
	uint64_t words[WORDS(struct tacho_aggregated) + WORDS(struct tacho_aggregated_thread) +
		       TACHO_MAX_SLOTS];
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

		*out = tacho_sites_id(aggregator, &location);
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
	uint32_t likely[TACHO_WAITING_SAMPLES];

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
	if (aggregator->scratch->stacks.count &&
	    !tacho_sites_intern_stacks(aggregator, waiting, count))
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
	const struct tacho_site site = tacho_site_of(needs, location);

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
		TACHO_TRY(tacho_sites_take_stack(aggregator, sample, view, out));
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

	if (taken->depth && !tacho_sites_intern_stacks(aggregator, taken, 1))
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
	return ++scratch->waiting_count == TACHO_WAITING_SAMPLES
		       ? tacho_aggregator_flush(aggregator)
		       : NULL;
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
	if (taken.depth && !tacho_sites_intern_stacks(aggregator, &taken, 1))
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
