#include "export/outline.h"

#include "base/suggest.h"
#include "export/trie.h"

struct track_entry {
	struct track_key {
		uint32_t event, side, input, name;
		int32_t pid, tid;
	} key;
	uint32_t count;
};

struct builder {
	struct tacho_outline *outline;
	const struct tacho_outline_opts *opts;
	struct tacho_trie trie;
	struct tacho_table tracks;
	TACHO_VEC(uint32_t) track_of_sample;
};

static void builder_fini(struct builder *builder)
{
	tacho_trie_fini(&builder->trie);
	tacho_table_fini(&builder->tracks);
	tacho_vec_fini(&builder->track_of_sample);
}

void tacho_outline_fini(struct tacho_outline *outline)
{
	tacho_vec_fini(&outline->events);
	tacho_vec_fini(&outline->sites);
	tacho_vec_fini(&outline->nodes);
	tacho_vec_fini(&outline->tracks);
	tacho_vec_fini(&outline->samples);
	tacho_strings_fini(&outline->names);
}

/* Events. */

/* "cycles" stands for "cycles:u" and "cycles/period=9/" too. */
static bool is_short_for(const char *wanted, const char *name)
{
	const size_t length = strlen(wanted);

	return strncasecmp(name, wanted, length) == 0 && strchr(":/", name[length]);
}

static struct tacho_error *find_event(const struct tacho_profile *profile, const char *wanted,
				      uint32_t *out)
{
	struct tacho_suggest suggest = { .wanted = wanted };
	TACHO_LOCAL(tacho_text) names = { 0 };
	size_t matches = 0;

	for (uint32_t id = 0; id < profile->events.count; id++) {
		const char *name = profile->events.items[id].name;

		if (strcmp(name, wanted) == 0) {
			*out = id;
			return NULL;
		}
		if (is_short_for(wanted, name) && !matches++)
			*out = id;
		tacho_suggest_offer(&suggest, name);
		tacho_text_printf(&names, "%s %s", id ? "," : "the events are", name);
	}
	if (matches == 1)
		return NULL;
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_NOT_FOUND, tacho_text_string(&names),
						    "%s event is called '%s'",
						    matches ? "more than one" : "no", wanted));
}

/* For each event of a profile, the outline's event that it goes to, or TACHO_NO_ID. */
static struct tacho_error *map_events(const struct builder *builder,
				      const struct tacho_profile *profile, uint32_t *out)
{
	const struct tacho_outline *outline = builder->outline;
	uint32_t only = TACHO_NO_ID;

	if (builder->opts->event)
		TACHO_TRY(find_event(profile, builder->opts->event, &only));
	for (uint32_t id = 0; id < profile->events.count; id++) {
		const struct tacho_profile_event *event = &profile->events.items[id];

		out[id] = TACHO_NO_ID;
		if (only != TACHO_NO_ID && only != id)
			continue;
		if (id < outline->events.count && outline->events.items[id].of == event) {
			out[id] = id;
			continue;
		}
		for (uint32_t ours = (uint32_t)outline->events.count; ours--;)
			if (strcmp(outline->events.items[ours].of->name, event->name) == 0)
				out[id] = ours;
	}
	return NULL;
}

/* Gathering. */

static struct track_entry *track_of(struct builder *builder, const struct tacho_tally_key *key,
				    uint32_t event, uint32_t side)
{
	struct track_key wanted = { .event = event, .side = side };

	if (builder->opts->by_thread) {
		wanted.input = key->input;
		wanted.pid = key->pid;
		wanted.tid = key->tid;
		wanted.name = key->thread_name;
	}
	if (builder->opts->by_comm)
		wanted.name = key->comm;
	return tacho_table_get(&builder->tracks, &wanted);
}

static struct tacho_error *gather(struct builder *builder, const struct tacho_profile *profile,
				  uint32_t first_side)
{
	const struct tacho_outline_opts *opts = builder->opts;
	struct tacho_outline *outline = builder->outline;
	const bool both_sides = !first_side && opts->after == profile;
	TACHO_AUTOFREE uint32_t *events = calloc(profile->events.count + 1, sizeof(*events));

	if (!events || !tacho_vec_reserve(&outline->samples, profile->tallies.count) ||
	    !tacho_vec_reserve(&builder->track_of_sample, profile->tallies.count))
		return tacho_error_no_memory();
	TACHO_TRY(map_events(builder, profile, events));
	TACHO_TRY(tacho_trie_begin(&builder->trie, profile));
	for (uint32_t id = 0; id < profile->tallies.count; id++) {
		const struct tacho_tally *tally = tacho_profile_tally(profile, id);
		const uint32_t event = events[tally->key.event];
		const uint32_t side = both_sides ? tally->key.input != 0 : first_side;

		if (event == TACHO_NO_ID || !tally->count)
			continue;

		struct track_entry *track = track_of(builder, &tally->key, event, side);
		const uint32_t node = tacho_trie_add(&builder->trie, &tally->key);
		if (!track || node == TACHO_NO_ID)
			return tacho_error_no_memory();
		track->count++;
		builder->track_of_sample.items[builder->track_of_sample.count++] =
			tacho_table_id(&builder->tracks, track);
		outline->samples.items[outline->samples.count++] = (struct tacho_outline_sample){
			.time_ns = opts->by_time ? tally->key.time_ns : 0,
			.period = tally->period,
			.count = tally->count,
			.node = node,
			.state = opts->by_state ? tally->key.state : 0,
		};
		outline->events.items[event].totals[side].period += tally->period;
		outline->events.items[event].totals[side].count += tally->count;
	}
	return NULL;
}

/* Times. */

static uint32_t input_of(const struct builder *builder, size_t sample)
{
	const struct track_entry *track =
		tacho_table_at(&builder->tracks, builder->track_of_sample.items[sample]);

	return track->key.input;
}

static struct tacho_error *start_from_zero(const struct builder *builder, size_t inputs)
{
	struct tacho_outline_sample *samples = builder->outline->samples.items;
	const size_t count = builder->outline->samples.count;
	TACHO_AUTOFREE uint64_t *starts = calloc(inputs + 1, sizeof(*starts));

	if (!starts)
		return tacho_error_no_memory();
	/* A time of 0 is one that was not recorded. */
	for (size_t i = 0; i < count; i++) {
		uint64_t *start = &starts[input_of(builder, i)];
		uint64_t time_ns = samples[i].time_ns;

		/* Time off the CPU is sampled when it ends. */
		if (samples[i].state != TACHO_ON_CPU && samples[i].period < time_ns)
			time_ns -= samples[i].period;
		if (time_ns && (!*start || time_ns < *start))
			*start = time_ns;
	}
	for (size_t i = 0; i < count; i++)
		if (samples[i].time_ns)
			samples[i].time_ns -= starts[input_of(builder, i)];
	return NULL;
}

static void widen_quantum(struct tacho_outline *outline, uint32_t most_steps)
{
	uint64_t last_ns = 0, unit_ns = TACHO_MAX(outline->quantum_ns, 1);

	tacho_vec_each(sample, &outline->samples)
		last_ns = TACHO_MAX(last_ns, sample->time_ns);
	while (last_ns / unit_ns / 5 >= most_steps)
		unit_ns *= 10;

	const uint64_t steps = last_ns / unit_ns;
	outline->quantum_ns = unit_ns * (steps < most_steps ? 1 : steps / 2 < most_steps ? 2 : 5);
	tacho_vec_each(sample, &outline->samples)
		sample->time_ns -= sample->time_ns % outline->quantum_ns;
}

/* Ordering. */

static int compare_tracks(const void *left, const void *right)
{
	const struct tacho_track *a = left, *b = right;
	int order = TACHO_CMP(a->event, b->event);

	order = order ? order : TACHO_CMP(a->side, b->side);
	order = order ? order : TACHO_CMP(a->input, b->input);
	order = order ? order : TACHO_CMP(a->pid, b->pid);
	order = order ? order : TACHO_CMP(a->tid, b->tid);
	return order ? order : strcmp(a->name, b->name);
}

static int compare_samples(const void *left, const void *right)
{
	const struct tacho_outline_sample *a = left, *b = right;
	int order = TACHO_CMP(a->time_ns, b->time_ns);

	order = order ? order : TACHO_CMP(a->node, b->node);
	return order ? order : TACHO_CMP(a->state, b->state);
}

/* Make the tracks, and put each one's samples together. */
static struct tacho_error *group(const struct builder *builder, const struct tacho_profile *profile)
{
	struct tacho_outline *outline = builder->outline;
	TACHO_AUTOFREE size_t *next = calloc(builder->tracks.count + 1, sizeof(*next));
	TACHO_AUTOFREE struct tacho_outline_sample *grouped =
		calloc(outline->samples.count + 1, sizeof(*grouped));
	size_t first = 0;

	if (!next || !grouped || !tacho_vec_reserve(&outline->tracks, builder->tracks.count))
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < builder->tracks.count; id++) {
		const struct track_entry *track = tacho_table_at(&builder->tracks, id);

		outline->tracks.items[outline->tracks.count++] = (struct tacho_track){
			.event = track->key.event,
			.side = track->key.side,
			.input = builder->opts->by_thread ? &profile->inputs.items[track->key.input]
							  : NULL,
			.pid = track->key.pid,
			.tid = track->key.tid,
			.name = tacho_strings_at(&profile->strings, track->key.name),
			.first = id, /* for now, to find it again */
			.count = track->count,
		};
	}
	tacho_vec_sort(&outline->tracks, compare_tracks);
	tacho_vec_each(track, &outline->tracks) {
		next[track->first] = first;
		track->first = first;
		first += track->count;
	}
	for (size_t i = 0; i < outline->samples.count; i++)
		grouped[next[builder->track_of_sample.items[i]]++] = outline->samples.items[i];
	free(outline->samples.items);
	outline->samples.items = TACHO_STEAL(grouped);
	outline->samples.capacity = outline->samples.count;
	return NULL;
}

/* Sort each track's samples, and make one of those that are alike. */
static void merge(struct tacho_outline *outline)
{
	struct tacho_outline_sample *samples = outline->samples.items;
	size_t kept = 0;

	tacho_vec_each(track, &outline->tracks) {
		const size_t first = kept;

		qsort(samples + track->first, track->count, sizeof(*samples), compare_samples);
		tacho_track_each(sample, outline, track) {
			if (kept == first || compare_samples(sample, &samples[kept - 1]) != 0) {
				samples[kept++] = *sample;
				continue;
			}
			samples[kept - 1].period += sample->period;
			samples[kept - 1].count += sample->count;
		}
		track->first = first;
		track->count = kept - first;
	}
	outline->samples.count = kept;
}

struct tacho_error *tacho_outline_init(struct tacho_outline *outline,
				       const struct tacho_profile *profile,
				       const struct tacho_outline_opts *opts)
{
	TACHO_LOCAL(builder)
	builder = { outline, opts, .tracks = TACHO_TABLE(struct track_key, struct track_entry) };

	*outline = (struct tacho_outline){ .quantum_ns = profile->opts.time_quantum_ns };
	tacho_vec_each(event, &profile->events)
		if (!tacho_vec_push(&outline->events, (struct tacho_outline_event){ .of = event }))
			return tacho_error_no_memory();
	TACHO_TRY(tacho_trie_init(&builder.trie, outline, opts));
	TACHO_TRY(gather(&builder, profile, 0));
	if (opts->after && opts->after != profile)
		TACHO_TRY(gather(&builder, opts->after, 1));
	TACHO_TRY(tacho_trie_finish(&builder.trie));
	if (opts->from_zero)
		TACHO_TRY(start_from_zero(&builder, profile->inputs.count));
	if (opts->most_steps)
		widen_quantum(outline, opts->most_steps);
	TACHO_TRY(group(&builder, profile));
	merge(outline);
	tacho_vec_each(event, &outline->events)
		outline->sampled_events += event->totals[0].count || event->totals[1].count;
	if (opts->event && !outline->sampled_events)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "choose another event, or filter less",
				       "there is no sample of %s", opts->event);
	return NULL;
}

size_t tacho_outline_path(const struct tacho_outline *outline, uint32_t node, uint32_t *out)
{
	const struct tacho_outline_node *nodes = outline->nodes.items;

	for (uint32_t at = node; at; at = nodes[at].parent)
		out[nodes[at].depth - 1] = nodes[at].site;
	return nodes[node].depth;
}

const char *tacho_state_name(unsigned state)
{
	return state == TACHO_SLEEPING	  ? "sleeping"
	       : state == TACHO_PREEMPTED ? "preempted"
					  : "running";
}
