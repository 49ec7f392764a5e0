/* Reading a stream into a profile: workers count, and their tables are named and merged. */
#include "profile/events.h"
#include "profile/lineup.h"
#include "profile/naming.h"

#define MERGED_TOGETHER 32

struct tacho_profile_reader {
	struct tacho_profile *profile;
	struct tacho_stream *stream;
	uint16_t input;
	struct tacho_counter *counters[TACHO_MAX_WORKERS];
	unsigned counter_count;
	struct tacho_event_links links;
	/* From the machine's ids to the profile's strings. */
	struct tacho_table names;
	TACHO_VEC(uint32_t) stack;
};

static void tacho_profile_reader_fini(struct tacho_profile_reader *reader)
{
	reader->profile->reader = NULL;
	for (unsigned i = 0; i < reader->counter_count; i++)
		tacho_counter_free(reader->counters[i]);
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

/* One counter's ids, as the profile's. */
struct translation {
	const struct tacho_counter *counter;
	const uint32_t *entry_frames, *site_frames;
	uint32_t *stacks;
	uint32_t *tallies; /* NULL without moments; TACHO_NO_ID for what the filters refused */
};

static bool translate_stacks(struct tacho_profile_reader *reader, const struct translation *ids)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_strings *stacks = &ids->counter->stacks;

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
		if (slot->place) {
			values[i] = ids->site_frames[values[i]];
		} else if (slot->text) {
			const struct tacho_string *text =
				&ids->counter->texts.list.items[values[i]];

			values[i] = tacho_strings_add(&profile->strings, text->text, text->length);
			if (values[i] == TACHO_NO_ID)
				return TACHO_NO_ID;
		}
	}
	return tacho_strings_add(&profile->values, values,
				 profile->opts.slot_count * sizeof(*values));
}

static bool translate_key(struct tacho_profile_reader *reader, const struct translation *ids,
			  uint32_t index, struct tacho_tally_key *out)
{
	struct tacho_profile *profile = reader->profile;
	const unsigned needs = profile->opts.needs;
	const struct tacho_counted *counted = tacho_table_at(&ids->counter->table, index);
	const void *rest = counted + 1;
	const struct tacho_event_link link = reader->links.items[counted->event];
	struct tacho_tally_key key = {
		.frame = needs & TACHO_NEED_IMAGE ? ids->entry_frames[index] : 0,
		.stack = ids->stacks[counted->stack],
		.comm = needs & TACHO_NEED_COMM ? string_of(reader, counted->comm) : 0,
		.event = link.event,
		.input = reader->input,
		.cpumode = counted->cpumode,
		.state = link.state,
		.stack_end = counted->stack_end,
	};

	if (needs & TACHO_NEED_THREAD_WORDS) {
		const struct tacho_counted_thread *thread = rest;

		key.time_ns = thread->time_ns;
		key.pid = thread->pid;
		key.tid = thread->tid;
		key.cpu = thread->cpu;
		rest = thread + 1;
	}
	if (needs & TACHO_NEED_THREAD)
		key.thread_name = string_of(
			reader, tacho_machines_last_comm(reader->stream->machines, key.tid));
	if (profile->opts.slot_count)
		key.values = translate_values(profile, ids, rest);
	*out = key;
	return key.comm != TACHO_NO_ID && key.thread_name != TACHO_NO_ID &&
	       key.values != TACHO_NO_ID;
}

/* Each loop starts the loads that the next will need, so that their delays overlap. */
static struct tacho_error *merge_entries(struct tacho_profile_reader *reader,
					 const struct translation *ids, const uint32_t *indexes,
					 size_t count)
{
	const struct tacho_table *entries = &ids->counter->table,
				 *tallies = &reader->profile->tallies;
	struct tacho_tally_key keys[MERGED_TOGETHER];

	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(tacho_table_at(entries, indexes[i]));
		__builtin_prefetch((uint64_t *)tacho_table_at(entries, indexes[i] + 1) - 1);
		__builtin_prefetch(&ids->entry_frames[indexes[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		if (!translate_key(reader, ids, indexes[i], &keys[i]))
			return tacho_error_no_memory();
		tacho_hash_prefetch(&tallies->index, tacho_table_hash(tallies, &keys[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const uint64_t *figures =
			(const uint64_t *)tacho_table_at(entries, indexes[i]) + entries->key_words;

		TACHO_TRY(tacho_profile_add_tally(reader->profile, &keys[i],
						  (struct tacho_total){ figures[0], figures[1] },
						  figures + 2));
		if (ids->tallies)
			ids->tallies[indexes[i]] = tacho_hash_find(
				&tallies->index, tacho_table_hash(tallies, &keys[i]),
				tacho_table_match,
				&(struct tacho_table_query){ tallies, &keys[i] });
	}
	return NULL;
}

static struct tacho_error *merge_moments(struct tacho_profile *profile,
					 const struct translation *ids)
{
	if (!tacho_vec_reserve(&profile->moments, ids->counter->moments.count))
		return tacho_error_no_memory();
	tacho_vec_each(moment, &ids->counter->moments)
		if (ids->tallies[moment->tally] != TACHO_NO_ID)
			profile->moments.items[profile->moments.count++] =
				(struct tacho_moment){ moment->time_ns, moment->period,
						       ids->tallies[moment->tally] };
	return NULL;
}

static struct tacho_error *merge_counter(struct tacho_profile_reader *reader,
					 struct tacho_counter *counter,
					 const struct tacho_site_list lists[2],
					 const struct tacho_lineup *lineup)
{
	TACHO_AUTOFREE uint32_t *stacks = calloc(counter->stacks.list.count, sizeof(*stacks));
	TACHO_AUTOFREE uint32_t *tallies =
		counter->moments.count ? calloc(counter->table.count, sizeof(*tallies)) : NULL;
	const struct translation ids = { counter, lists[0].out_frames, lists[1].out_frames, stacks,
					 tallies };

	if (!stacks || (counter->moments.count && !tallies) || !translate_stacks(reader, &ids))
		return tacho_error_no_memory();
	for (size_t i = 0; i < lineup->count; i += MERGED_TOGETHER)
		TACHO_TRY(merge_entries(reader, &ids, lineup->items + i,
					TACHO_MIN(lineup->count - i, MERGED_TOGETHER)));
	if (tallies)
		TACHO_TRY(merge_moments(reader->profile, &ids));
	return tacho_counter_clear(counter);
}

struct merging {
	struct tacho_profile_reader *reader;
	const struct tacho_site_list *lists; /* two for each counter */
	struct tacho_lineup lineups[TACHO_MAX_WORKERS];
};

static void merging_fini(struct merging *merging)
{
	for (unsigned i = 0; i < merging->reader->counter_count; i++)
		tacho_vec_fini(&merging->lineups[i]);
}

static struct tacho_error *line_up(void *context, size_t job, unsigned worker)
{
	struct merging *merging = context;

	(void)worker;
	return tacho_line_up(merging->reader->counters[job], &merging->lists[2 * job],
			     merging->reader->profile->frames.count, &merging->lineups[job]);
}

static struct tacho_error *merge_counters(struct tacho_profile_reader *reader,
					  const struct tacho_site_list *lists)
{
	struct tacho_profile *profile = reader->profile;
	TACHO_LOCAL(merging) merging = { .reader = reader, .lists = lists };
	size_t entries = 0;

	TACHO_TRY(tacho_pool_run(reader->stream->pool, reader->counter_count, line_up, &merging));
	for (unsigned i = 0; i < reader->counter_count; i++)
		entries += merging.lineups[i].count;
	if (!tacho_vec_reserve(&profile->tallies.words, entries * profile->tallies.entry_words) ||
	    !tacho_hash_reserve(&profile->tallies.index, TACHO_MIN(entries, profile->frames.count)))
		return tacho_error_no_memory();
	for (size_t i = 0; i < reader->counter_count; i++)
		TACHO_TRY(merge_counter(reader, reader->counters[i], &lists[2 * i],
					&merging.lineups[i]));
	return NULL;
}

static struct tacho_site site_of_entry(const void *table, uint32_t index)
{
	const struct tacho_counted *counted = tacho_table_at(table, index);

	return (struct tacho_site){ counted->offset, counted->image_plus_1, counted->cpumode, false,
				    0 };
}

static struct tacho_site site_at(const void *table, uint32_t index)
{
	return *(const struct tacho_site *)tacho_table_at(table, index);
}

struct tacho_error *tacho_profile_catch_up(struct tacho_profile *profile)
{
	struct tacho_profile_reader *reader = profile->reader;
	struct tacho_site_list lists[2 * TACHO_MAX_WORKERS];
	size_t list_count = 0, entries = 0, sites = 0;

	TACHO_TRY(tacho_link_events(profile, &reader->stream->recording, &reader->links));
	for (unsigned i = 0; i < reader->counter_count; i++) {
		struct tacho_counter *counter = reader->counters[i];

		TACHO_TRY(tacho_counter_settle(counter));
		tacho_hash_fini(&counter->table.index); /* its memory serves the profile */
		lists[list_count++] = (struct tacho_site_list){
			site_of_entry, &counter->table,
			profile->opts.needs & TACHO_NEED_IMAGE ? counter->table.count : 0, NULL
		};
		lists[list_count++] = (struct tacho_site_list){ site_at, &counter->sites,
								counter->sites.count, NULL };
		entries += counter->table.count;
		sites += counter->sites.count;
	}

	TACHO_AUTOFREE uint32_t *frames = calloc(entries + sites + 1, sizeof(*frames));
	if (!frames)
		return tacho_error_no_memory();
	for (size_t i = 0, at = 0; i < list_count; at += lists[i++].count)
		lists[i].out_frames = frames + at;
	TACHO_TRY(tacho_name_sites(profile, reader->stream, lists, list_count));
	TACHO_TRY(merge_counters(reader, lists));
	tacho_table_fini(&reader->names);
	return NULL;
}

struct tacho_error *tacho_profile_skip(struct tacho_profile *profile)
{
	for (unsigned i = 0; i < profile->reader->counter_count; i++) {
		TACHO_TRY(tacho_counter_settle(profile->reader->counters[i]));
		TACHO_TRY(tacho_counter_clear(profile->reader->counters[i]));
	}
	return NULL;
}

static struct tacho_error *add_counter(void *state, void **out_worker)
{
	struct tacho_profile_reader *reader = state;
	struct tacho_counter *counter =
		tacho_counter_new(reader->profile, reader->input, reader->counter_count);

	if (!counter)
		return tacho_error_no_memory();
	*out_worker = reader->counters[reader->counter_count++] = counter;
	return NULL;
}

/* The counters are merged all at once, so that a site that they share is named once. */
static struct tacho_error *keep_counter(void *state, void *worker)
{
	(void)state;
	(void)worker;
	return NULL;
}

static void widen_quantum(struct tacho_profile_opts *opts, uint64_t span_ns)
{
	while (opts->time_steps && opts->time_quantum_ns && !opts->filter.time &&
	       span_ns / opts->time_quantum_ns / 10 >= opts->time_steps)
		opts->time_quantum_ns *= 10;
}

struct tacho_error *tacho_profile_read(struct tacho_profile *profile, struct tacho_stream *stream)
{
	static const struct tacho_tool tool = { .size = sizeof(tool),
						.sample = tacho_counter_sample,
						.worker_new = add_counter,
						.worker_merge = keep_counter };
	const size_t input = profile->inputs.count;

	if (input > UINT16_MAX ||
	    !tacho_vec_push(&profile->inputs,
			    (struct tacho_profile_input){ stream->name, NULL, stream })) {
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
	if (!input)
		widen_quantum(&profile->opts, tacho_recording_span_ns(&stream->recording));
	TACHO_TRY(tacho_filter_bind(profile->filter, &stream->recording));
	TACHO_TRY(tacho_stream_run(stream, &tool, &reader));
	profile->inputs.items[input].host = stream->recording.hostname;
	return tacho_profile_catch_up(profile);
}
