/* Reading a stream into a profile: workers count, and their tables are named and merged. */
#include "base/clock.h"
#include "format/perf_off_cpu.h"
#include "profile/combine.h"
#include "profile/events.h"
#include "profile/merge_order.h"
#include "profile/parallelism.h"
#include "profile/symbolize.h"
#include "stack/symbolizer.h"

#define MERGED_TOGETHER 32
/* Where samples keep their exact times, spans are split into about this many steps. */
#define TIMED_SPAN_STEPS 1000
/* Stands in for the duration of a pipe, to choose the steps of its spans. */
#define ASSUMED_DURATION_NS (5 * TACHO_NS_PER_S)

struct tacho_profile_reader {
	struct tacho_profile *profile;
	struct tacho_stream *stream;
	uint16_t input;
	bool by_time;
	uint64_t span_step_ns, last_ns;
	struct tacho_parallelism parallelism;
	struct tacho_running_time running;
	struct tacho_hand_offs hand_offs;
	struct tacho_aggregator *aggregators[TACHO_MAX_WORKERS];
	unsigned aggregator_count;
	struct tacho_event_links links;
	/* From the machine's ids to the profile's strings. */
	struct tacho_table names;
	TACHO_VEC(uint32_t) stack;
};

static void tacho_profile_reader_fini(struct tacho_profile_reader *reader)
{
	reader->profile->reader = NULL;
	for (unsigned i = 0; i < reader->aggregator_count; i++)
		tacho_aggregator_free(reader->aggregators[i]);
	tacho_parallelism_fini(&reader->parallelism);
	tacho_running_time_fini(&reader->running);
	tacho_hand_offs_fini(&reader->hand_offs);
	tacho_vec_fini(&reader->links);
	tacho_vec_fini(&reader->stack);
	tacho_table_fini(&reader->names);
}

struct name_entry {
	uint64_t comm;
	uint32_t string_plus_1;
};

static uint32_t string_of(struct tacho_profile_reader *reader, uint32_t comm)
{
	const struct tacho_machines *machines = reader->stream->machines;
	struct name_entry *entry = tacho_table_get(&reader->names, &(uint64_t){ comm });
	char buffer[TACHO_COMM_BUFFER];

	if (entry && !entry->string_plus_1) {
		/* As in perf, a thread's first name also covers its samples from before it. */
		if (comm & TACHO_COMM_UNNAMED)
			comm = tacho_machines_first_comm(machines, tacho_comm_tid(comm));

		const char *name = tacho_machines_comm(machines, comm, buffer);
		entry->string_plus_1 =
			tacho_strings_add(&reader->profile->strings, name, strlen(name)) + 1;
	}
	return entry ? entry->string_plus_1 - 1 : TACHO_NO_ID;
}

/* One aggregator's ids, as the profile's. */
struct translation {
	const struct tacho_aggregator *aggregator;
	const uint32_t *entry_frames, *site_frames;
	uint32_t *stacks;
	uint32_t *entries; /* NULL without moments; TACHO_NO_ID for what the filters refused */
};

static bool translate_stacks(struct tacho_profile_reader *reader, const struct translation *ids)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_strings *stacks = &ids->aggregator->stacks;

	for (size_t i = 1; i < stacks->list.count; i++) {
		const uint32_t *sites = (const void *)stacks->list.items[i].text;

		reader->stack.count = 0;
		for (size_t k = 0; k < stacks->list.items[i].length / sizeof(*sites); k++) {
			const uint32_t holder = ids->site_frames[sites[k]];

			for (uint32_t frame = profile->frames.items[holder].innermost;
			     frame <= holder; frame++)
				if (!tacho_vec_push(&reader->stack, frame))
					return false;
		}
		ids->stacks[i] = tacho_strings_add(&profile->stacks, reader->stack.items,
						   reader->stack.count * sizeof(uint32_t));
		if (ids->stacks[i] == TACHO_NO_ID)
			return false;
	}
	return true;
}

static uint32_t translate_values(struct tacho_profile *profile, const struct translation *ids,
				 const uint64_t *words)
{
	uint64_t values[TACHO_MAX_SLOTS];

	for (unsigned i = 0; i < profile->opts.slot_count; i++) {
		const struct tacho_slot *slot = &profile->opts.slots[i];

		values[i] = slot->summed ? 0 : *words++;
		if (slot->location) {
			values[i] = ids->site_frames[values[i]];
		} else if (slot->text) {
			const struct tacho_string *text =
				&ids->aggregator->texts.list.items[values[i]];

			values[i] = tacho_strings_add(&profile->strings, text->text, text->length);
			if (values[i] == TACHO_NO_ID)
				return TACHO_NO_ID;
		}
	}
	return tacho_strings_add(&profile->values, values,
				 profile->opts.slot_count * sizeof(*values));
}

static uint32_t add_no_stack_frame(struct tacho_profile *profile)
{
	const struct tacho_profile_frame frame = {
		.function = tacho_profile_add_function(
			profile, &(struct tacho_function){ .name = TACHO_NO_STACK_LABEL }),
		.cpumode = PERF_RECORD_MISC_USER,
	};

	return frame.function == TACHO_NO_ID ? TACHO_NO_ID
					     : tacho_profile_add_frames(profile, &frame, 1);
}

static bool translate_key(struct tacho_profile_reader *reader, const struct translation *ids,
			  uint32_t index, struct tacho_entry_key *out)
{
	struct tacho_profile *profile = reader->profile;
	const unsigned needs = ids->aggregator->opts.needs;
	const struct tacho_aggregated *aggregated = tacho_table_at(&ids->aggregator->table, index);
	const void *rest = aggregated + 1;
	const struct tacho_event_link link = reader->links.items[aggregated->event];
	struct tacho_entry_key key = {
		.frame = needs & TACHO_NEED_IMAGE ? ids->entry_frames[index] : 0,
		.stack = ids->stacks[aggregated->stack],
		.comm = needs & TACHO_NEED_COMM ? string_of(reader, aggregated->comm) : 0,
		.event = link.event,
		.input = reader->input,
		.cpumode = aggregated->cpumode,
		.state = link.state,
		.stack_end = aggregated->stack_end & ~TACHO_STACK_FROM_MEMORY,
		.from_memory = aggregated->stack_end & TACHO_STACK_FROM_MEMORY,
	};

	if (key.state != TACHO_ON_CPU && needs & TACHO_NEED_SYMBOL && !aggregated->offset &&
	    !aggregated->image_plus_1)
		key.frame = add_no_stack_frame(profile);
	if (needs & TACHO_NEED_THREAD_WORDS) {
		const struct tacho_aggregated_thread *thread = rest;

		key.time_ns = thread->time_ns;
		key.pid = thread->pid;
		key.tid = thread->tid;
		key.cpu = thread->cpu;
		key.labels = tacho_profile_add_labels(profile, reader->stream, thread->labels);
		rest = thread + 1;
	}
	if (needs & TACHO_NEED_THREAD)
		key.thread_name = string_of(
			reader, tacho_machines_last_comm(reader->stream->machines, key.tid));
	if (profile->opts.slot_count)
		key.values = translate_values(profile, ids, rest);
	*out = key;
	return key.frame != TACHO_NO_ID && key.comm != TACHO_NO_ID &&
	       key.thread_name != TACHO_NO_ID && key.labels != TACHO_NO_ID &&
	       key.values != TACHO_NO_ID;
}

/* Each loop starts the loads that the next will need, so that their delays overlap. */
static struct tacho_error *merge_entries(struct tacho_profile_reader *reader,
					 const struct translation *ids, const uint32_t *indexes,
					 size_t count)
{
	const struct tacho_table *merge_entries = &ids->aggregator->table,
				 *entries = &reader->profile->entries;
	struct tacho_entry_key keys[MERGED_TOGETHER];

	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(tacho_table_at(merge_entries, indexes[i]));
		__builtin_prefetch((uint64_t *)tacho_table_at(merge_entries, indexes[i] + 1) - 1);
		__builtin_prefetch(&ids->entry_frames[indexes[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		if (!translate_key(reader, ids, indexes[i], &keys[i]))
			return tacho_error_no_memory();
		tacho_hash_prefetch(&entries->index, tacho_table_hash(entries, &keys[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const uint64_t *figures =
			(const uint64_t *)tacho_table_at(merge_entries, indexes[i]) +
			merge_entries->key_words;

		TACHO_TRY(tacho_profile_add_entry(reader->profile, &keys[i],
						  (struct tacho_total){ figures[0], figures[1] },
						  figures + 2));
		if (ids->entries)
			ids->entries[indexes[i]] = tacho_hash_find(
				&entries->index, tacho_table_hash(entries, &keys[i]),
				tacho_table_match,
				&(struct tacho_table_query){ entries, &keys[i] });
	}
	return NULL;
}

static struct tacho_error *merge_timed_samples(struct tacho_profile *profile,
					       const struct translation *ids)
{
	if (!tacho_vec_reserve(&profile->timed_samples, ids->aggregator->timed_samples.count))
		return tacho_error_no_memory();
	tacho_vec_each(timed_sample, &ids->aggregator->timed_samples)
		if (ids->entries[timed_sample->entry] != TACHO_NO_ID)
			profile->timed_samples.items[profile->timed_samples.count++] =
				(struct tacho_timed_sample){ timed_sample->time_ns,
							     timed_sample->period,
							     ids->entries[timed_sample->entry],
							     timed_sample->uncounted };
	return NULL;
}

static bool take_timelines(struct tacho_profile_reader *reader, tacho_timelines *timelines,
			   const uint32_t *entries)
{
	tacho_vec_each(timeline, timelines) {
		timeline->input = reader->input;
		for (uint32_t id = 0; id < timeline->lanes.count; id++) {
			struct tacho_lane *lane = tacho_table_at(&timeline->lanes, id);

			lane->thread_name =
				string_of(reader, tacho_machines_last_comm(reader->stream->machines,
									   lane->key.tid));
			if (lane->thread_name == TACHO_NO_ID)
				return false;
		}
	}
	return tacho_timelines_move(timelines, entries, &reader->profile->timelines);
}

static struct tacho_error *merge_aggregator(struct tacho_profile_reader *reader,
					    struct tacho_aggregator *aggregator,
					    const struct tacho_site_list lists[2],
					    const struct tacho_merge_order *merge_order)
{
	TACHO_AUTOFREE uint32_t *stacks = calloc(aggregator->stacks.list.count, sizeof(*stacks));
	const bool has_singles = aggregator->timed_samples.count || aggregator->sealed.count;
	TACHO_AUTOFREE uint32_t *entries =
		has_singles ? calloc(aggregator->table.count, sizeof(*entries)) : NULL;
	const struct translation ids = { aggregator, lists[0].out_frames, lists[1].out_frames,
					 stacks, entries };

	if (!stacks || (has_singles && !entries) || !translate_stacks(reader, &ids))
		return tacho_error_no_memory();
	for (size_t i = 0; i < merge_order->count; i += MERGED_TOGETHER)
		TACHO_TRY(merge_entries(reader, &ids, merge_order->items + i,
					TACHO_MIN(merge_order->count - i, MERGED_TOGETHER)));
	if (entries)
		TACHO_TRY(merge_timed_samples(reader->profile, &ids));
	reader->profile->spans.only_longest = aggregator->spans.only_longest;
	TACHO_TRY(tacho_timed_spans_merge(&reader->profile->spans, &aggregator->spans, entries,
					  reader->input));
	if (!take_timelines(reader, &aggregator->sealed, entries))
		return tacho_error_no_memory();
	return tacho_aggregator_clear(aggregator);
}

struct merging {
	struct tacho_profile_reader *reader;
	const struct tacho_site_list *lists; /* two for each aggregator */
	struct tacho_merge_order merge_orders[TACHO_MAX_WORKERS];
};

static void merging_fini(struct merging *merging)
{
	for (unsigned i = 0; i < merging->reader->aggregator_count; i++)
		tacho_vec_fini(&merging->merge_orders[i]);
}

static struct tacho_error *order_for_merge(void *context, size_t job, unsigned worker)
{
	struct merging *merging = context;

	(void)worker;
	if (!merging->reader->aggregators[job]->table.count)
		return NULL;
	return tacho_order_for_merge(merging->reader->aggregators[job], &merging->lists[2 * job],
				     merging->reader->profile->frames.count,
				     &merging->merge_orders[job]);
}

static struct tacho_error *merge_aggregators(struct tacho_profile_reader *reader,
					     const struct tacho_site_list *lists)
{
	struct tacho_profile *profile = reader->profile;
	TACHO_LOCAL(merging) merging = { .reader = reader, .lists = lists };
	size_t merge_entries = 0;

	TACHO_TRY(tacho_pool_run(reader->stream->pool, reader->aggregator_count, order_for_merge,
				 &merging));
	for (unsigned i = 0; i < reader->aggregator_count; i++)
		merge_entries += merging.merge_orders[i].count;
	if (!tacho_vec_reserve(&profile->entries.words,
			       merge_entries * profile->entries.entry_words) ||
	    !tacho_hash_reserve(&profile->entries.index,
				TACHO_MIN(merge_entries, profile->frames.count)))
		return tacho_error_no_memory();
	for (size_t i = 0; i < reader->aggregator_count; i++)
		TACHO_TRY(merge_aggregator(reader, reader->aggregators[i], &lists[2 * i],
					   &merging.merge_orders[i]));
	return NULL;
}

static struct tacho_site site_of_entry(const void *table, uint32_t index)
{
	const struct tacho_aggregated *aggregated = tacho_table_at(table, index);

	return (struct tacho_site){
		aggregated->offset, aggregated->image_plus_1, aggregated->cpumode, false, false, 0
	};
}

static struct tacho_site site_at(const void *table, uint32_t index)
{
	const struct tacho_site *site = tacho_table_at(table, index);

	return site->is_mark ? (struct tacho_site){ 0 } : *site;
}

struct mark_use {
	const char *label;
	uint32_t *out_frame;
};

static int by_label(const void *a, const void *b)
{
	return strcmp(((const struct mark_use *)a)->label, ((const struct mark_use *)b)->label);
}

/* In the order of their labels, so that their ids do not depend on the threads. */
static bool add_marks(struct tacho_profile_reader *reader, const struct tacho_site_list *lists)
{
	TACHO_LOCAL_VEC(struct mark_use) uses = { 0 };

	for (size_t i = 0; i < reader->aggregator_count; i++) {
		const struct tacho_aggregator *aggregator = reader->aggregators[i];

		for (uint32_t id = 0; id < aggregator->sites.count; id++) {
			const struct tacho_site *site = tacho_table_at(&aggregator->sites, id);

			if (site->is_mark &&
			    !tacho_vec_push(&uses, (struct mark_use){
							   tacho_strings_at(&aggregator->texts,
									    (uint32_t)site->offset),
							   &lists[2 * i + 1].out_frames[id] }))
				return false;
		}
	}
	tacho_vec_sort(&uses, by_label);
	tacho_vec_each(use, &uses) {
		const struct tacho_profile_frame frame = {
			.function = tacho_profile_add_function(
				reader->profile,
				&(struct tacho_function){ .is_mark = true, .name = use->label }),
			.cpumode = PERF_RECORD_MISC_USER,
		};

		if (frame.function == TACHO_NO_ID ||
		    (*use->out_frame = tacho_profile_add_frames(reader->profile, &frame, 1)) ==
			    TACHO_NO_ID)
			return false;
	}
	return true;
}

struct tacho_error *tacho_profile_catch_up(struct tacho_profile *profile)
{
	struct tacho_profile_reader *reader = profile->reader;
	struct tacho_site_list lists[2 * TACHO_MAX_WORKERS];
	size_t list_count = 0, merge_entries = 0, sites = 0;

	tacho_profile_unfilter_stacks(profile);
	TACHO_TRY(tacho_link_events(profile, &reader->stream->recording, &reader->links));
	TACHO_TRY(tacho_aggregators_combine(reader->aggregators, reader->aggregator_count,
					    reader->stream->pool));
	for (unsigned i = 0; i < reader->aggregator_count; i++) {
		struct tacho_aggregator *aggregator = reader->aggregators[i];

		tacho_hash_fini(&aggregator->table.index); /* its memory serves the profile */
		lists[list_count++] = (struct tacho_site_list){
			site_of_entry, &aggregator->table,
			profile->opts.needs & TACHO_NEED_IMAGE ? aggregator->table.count : 0, NULL
		};
		lists[list_count++] = (struct tacho_site_list){ site_at, &aggregator->sites,
								aggregator->sites.count, NULL };
		merge_entries += aggregator->table.count;
		sites += aggregator->sites.count;
	}

	TACHO_AUTOFREE uint32_t *frames = calloc(merge_entries + sites + 1, sizeof(*frames));
	if (!frames)
		return tacho_error_no_memory();
	for (size_t i = 0, at = 0; i < list_count; at += lists[i++].count)
		lists[i].out_frames = frames + at;
	TACHO_TRY(tacho_symbolize_sites(profile, reader->stream, lists, list_count));
	if (profile->opts.causes && !add_marks(reader, lists))
		return tacho_error_no_memory();
	TACHO_TRY(merge_aggregators(reader, lists));
	tacho_table_fini(&reader->names);
	return NULL;
}

struct tacho_error *tacho_profile_skip(struct tacho_profile *profile)
{
	for (unsigned i = 0; i < profile->reader->aggregator_count; i++) {
		TACHO_TRY(tacho_aggregator_flush(profile->reader->aggregators[i]));
		TACHO_TRY(tacho_aggregator_clear(profile->reader->aggregators[i]));
	}
	return NULL;
}

static struct tacho_error *add_aggregator(void *state, void **out_worker)
{
	struct tacho_profile_reader *reader = state;
	struct tacho_aggregator *aggregator =
		tacho_aggregator_new(reader->profile, reader->input, reader->aggregator_count);

	if (!aggregator)
		return tacho_error_no_memory();
	/* A pipe may yet say which files were mapped. */
	aggregator->folding.is_on =
		(aggregator->opts.needs &
		 (TACHO_NEED_SYMBOL | TACHO_NEED_NO_OFFSETS | TACHO_NEED_INLINE)) ==
			(TACHO_NEED_SYMBOL | TACHO_NEED_NO_OFFSETS) &&
		!reader->stream->recording.pipe_form;
	aggregator->by_time = reader->by_time;
	aggregator->last_ns = reader->last_ns;
	aggregator->span_step_ns = reader->span_step_ns;
	aggregator->parallelism = &reader->parallelism;
	aggregator->running = &reader->running;
	aggregator->hand_offs = &reader->hand_offs;
	*out_worker = reader->aggregators[reader->aggregator_count++] = aggregator;
	return NULL;
}

/* The aggregators are merged all at once, so that a site that they share is named once. */
static struct tacho_error *keep_aggregator(void *state, void *worker)
{
	(void)state;
	(void)worker;
	return NULL;
}

/* Choose the profile's time step, and the one at which this input's spans are split. */
static void choose_steps(struct tacho_profile_reader *reader, struct tacho_span extent, bool spans)
{
	struct tacho_profile_opts *opts = &reader->profile->opts;
	const uint64_t covered_ns =
		spans && !extent.end_ns
			? ASSUMED_DURATION_NS
			: tacho_span_length(tacho_filter_extent(reader->profile->filter, extent));

	while (!reader->input && opts->time_steps && opts->time_quantum_ns &&
	       (spans || !opts->filter.time) &&
	       covered_ns / opts->time_quantum_ns / 10 >= opts->time_steps)
		opts->time_quantum_ns *= 10;
	if (opts->needs & TACHO_NEED_TIME)
		reader->span_step_ns = opts->time_quantum_ns;
	else if (opts->needs & TACHO_NEED_TIMED_SAMPLES)
		reader->span_step_ns = TACHO_MAX(covered_ns / TIMED_SPAN_STEPS, TACHO_NS_PER_MS);
}

static struct tacho_error *find_parallelism(struct tacho_profile_reader *reader)
{
	TACHO_SCOPED(tacho_stream) pass = NULL;

	if (!tacho_recording_has_schedule(&reader->stream->recording))
		return tacho_error_new(
			TACHO_ERR_INVALID, "record with --latency or --wall",
			"latency and parallelism need context switches, which %s lacks",
			reader->stream->name);
	TACHO_TRY(tacho_stream_reopen(reader->stream, "finding the parallelism", &pass));
	return tacho_parallelism_read(&reader->parallelism, pass);
}

static struct tacho_error *find_hand_offs(struct tacho_profile_reader *reader)
{
	TACHO_SCOPED(tacho_stream) pass = NULL;

	TACHO_TRY(tacho_stream_reopen(reader->stream, "--wakers", &pass));
	return tacho_hand_offs_read(&reader->hand_offs, pass);
}

static struct tacho_error *measure_running_time(struct tacho_profile_reader *reader)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_recording *recording = &reader->stream->recording;

	/* Running time has no CPU between its samples. */
	if (!tacho_selection_adds_up(&profile->opts.filter.selection) ||
	    profile->opts.filter.cpus || profile->opts.weighing != TACHO_BY_PERIOD)
		return NULL;
	TACHO_TRY(tacho_link_events(profile, recording, &reader->links));
	for (size_t i = 0; i < reader->links.count; i++) {
		const struct tacho_event_link link = reader->links.items[i];

		if (profile->events.items[link.event].wall && link.state == TACHO_ON_CPU)
			return tacho_running_time_measure(&reader->running, profile, reader->input,
							  recording->events.items[i],
							  reader->span_step_ns);
	}
	return NULL;
}

static struct tacho_error *add_thread_count(void *state, const struct tacho_read *read,
					    const struct tacho_recorded_event *event,
					    const struct tacho_machine *machine)
{
	struct tacho_profile_reader *reader = state;

	(void)event;
	(void)machine;
	return tacho_thread_counts_add(&reader->profile->thread_counts, reader->input,
				       &reader->stream->recording, read);
}

static struct tacho_error *run_stream(struct tacho_profile_reader *reader)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_profile_opts *opts = &profile->opts;
	const bool spans = tacho_recording_has_spans(&reader->stream->recording);
	const bool by_time = opts->filter.time || opts->filter.time_of_each ||
			     opts->filter.selection.count ||
			     opts->needs & (TACHO_NEED_TIME | TACHO_NEED_TIMED_SAMPLES);
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .sample = spans || tacho_recording_has_perf_off_cpu(
								    &reader->stream->recording)
							   ? tacho_aggregator_sample_or_wait
							   : tacho_aggregator_sample,
					 .read = opts->thread_counts ? add_thread_count : NULL,
					 .worker_new = add_aggregator,
					 .worker_merge = keep_aggregator };
	struct tacho_span extent = { 0 };

	profile->inputs.items[reader->input].has_timeline =
		opts->needs & TACHO_NEED_TIMELINES && tool.sample == tacho_aggregator_sample;
	if (by_time)
		TACHO_TRY(tacho_stream_extent(reader->stream, &extent));
	TACHO_TRY(tacho_filter_bind(profile->filter, &reader->stream->recording, extent));
	if (opts->filter.time && extent.end_ns)
		profile->inputs.items[reader->input].covered =
			tacho_filter_extent(profile->filter, extent);
	TACHO_TRY(tacho_filter_select(profile->filter, reader->stream, &profile->diagnostics));
	if (opts->needs & TACHO_NEED_PARALLELISM)
		TACHO_TRY(find_parallelism(reader));
	if (opts->wakers && tacho_recording_has_causes(&reader->stream->recording))
		TACHO_TRY(find_hand_offs(reader));
	choose_steps(reader, extent, spans);
	reader->by_time = by_time || opts->needs & TACHO_NEED_PARALLELISM;
	reader->last_ns = extent.end_ns;
	TACHO_TRY(measure_running_time(reader));
	return tacho_stream_run(reader->stream, &tool, reader);
}

/* The first stream's store serves all, and so does its pool once they are read. */
static struct tacho_error *follow_earlier_streams(struct tacho_profile *profile,
						  struct tacho_stream *stream)
{
	struct tacho_stream *previous = NULL;

	for (size_t i = profile->inputs.count - 1; i-- > 0 && !previous;)
		previous = profile->inputs.items[i].stream;
	tacho_images_share(stream->images, previous ? previous->images : NULL);
	if (!previous)
		return NULL;
	TACHO_TRY(tacho_stream_trim(previous));
	if (previous != profile->inputs.items[0].stream)
		tacho_pool_free(TACHO_STEAL(previous->pool));
	return NULL;
}

struct tacho_error *tacho_profile_read(struct tacho_profile *profile, struct tacho_stream *stream)
{
	const size_t input = profile->inputs.count;

	profile->is_private |= !tacho_input_is_public(stream->input);
	if (input > UINT16_MAX ||
	    !tacho_vec_push(&profile->inputs, (struct tacho_profile_input){ .name = stream->name,
									    .stream = stream })) {
		tacho_stream_close(stream);
		return input > UINT16_MAX ? tacho_error_new(TACHO_ERR_LIMIT, "read fewer at once",
							    "there are more than %d recordings",
							    UINT16_MAX + 1)
					  : tacho_error_no_memory();
	}

	TACHO_LOCAL(tacho_profile_reader)
	reader = { profile, stream, (uint16_t)input,
		   .names = TACHO_TABLE(uint64_t, struct name_entry) };
	profile->reader = &reader;
	TACHO_TRY(follow_earlier_streams(profile, stream));
	TACHO_TRY(run_stream(&reader));
	profile->inputs.items[input].host = stream->recording.hostname;
	TACHO_TRY(tacho_profile_catch_up(profile));
	if (!reader.running.clock)
		return NULL;
	return tacho_running_time_add_unsampled(
		&reader.running, profile, reader.links.items[reader.running.clock->index].event,
		reader.input);
}
