/* Building a stack table: its events, its tracks and their samples. */
#include "base/radix.h"
#include "base/suggest.h"
#include "profile/stack_nodes.h"

#define LOOK_AHEAD 8

struct track_entry {
	struct tacho_track_key key;
	size_t count; /* of samples */
	size_t next;  /* where in `order` its next one goes */
};

/* Where an entry's samples go. */
struct target {
	uint32_t track; /* TACHO_NO_ID: nowhere */
	uint32_t node;
};

struct builder {
	struct tacho_stack_table *stack_table;
	const struct tacho_profile *profile;
	const struct tacho_stack_table_opts *opts;
	struct tacho_stack_nodes nodes;
	struct tacho_table tracks;
	TACHO_VEC(struct target) targets; /* by entry */
	/* Each sample's time, and which it is: an entry, or after those, a timed sample. Grouped by
	 * track.
	 */
	TACHO_VEC(struct tacho_keyed) order;
};

static void builder_fini(struct builder *builder)
{
	tacho_stack_nodes_fini(&builder->nodes);
	tacho_table_fini(&builder->tracks);
	tacho_vec_fini(&builder->targets);
	tacho_vec_fini(&builder->order);
}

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

/* Gathering. */

static struct track_entry *track_of(struct builder *builder, const struct tacho_entry_key *key)
{
	const struct tacho_track_key wanted = tacho_track_key_of(builder->opts, key);

	return tacho_table_get(&builder->tracks, &wanted);
}

static bool is_in_timed_samples(const struct builder *builder, const struct tacho_entry *entry)
{
	return builder->profile->timed_samples.count &&
	       builder->profile->inputs.items[entry->key.input].stream;
}

static struct tacho_error *aim(struct builder *builder)
{
	const struct tacho_profile *profile = builder->profile;
	uint32_t only = TACHO_NO_ID;

	if (builder->opts->event)
		TACHO_TRY(find_event(profile, builder->opts->event, &only));
	if (!tacho_vec_reserve(&builder->targets, profile->entries.count))
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		struct target *target = &builder->targets.items[builder->targets.count++];

		if (profile->entries.count - id > LOOK_AHEAD)
			tacho_stack_nodes_prefetch(
				&builder->nodes,
				&tacho_profile_entry(profile, id + LOOK_AHEAD)->key);
		*target = (struct target){ TACHO_NO_ID, 0 };
		if ((!entry->count && !entry->period) ||
		    (only != TACHO_NO_ID && only != entry->key.event))
			continue;

		struct track_entry *track = track_of(builder, &entry->key);
		target->node = tacho_stack_nodes_add(&builder->nodes, &entry->key);
		if (!track || target->node == TACHO_NO_ID)
			return tacho_error_no_memory();
		target->track = tacho_table_id(&builder->tracks, track);
		track->count += is_in_timed_samples(builder, entry) ? entry->count : 1;
		tacho_total_add(&builder->stack_table->events.items[entry->key.event]
					 .totals[track->key.side],
				(struct tacho_total){ entry->period, entry->count });
	}
	tacho_vec_each(piece, &profile->timed_samples) {
		const struct target *target = &builder->targets.items[piece->entry];

		if (piece->uncounted && target->track != TACHO_NO_ID)
			((struct track_entry *)tacho_table_at(&builder->tracks, target->track))
				->count++;
	}
	TACHO_TRY(tacho_stack_nodes_finish(&builder->nodes));
	tacho_vec_each(target, &builder->targets)
		target->node = tacho_stack_nodes_node(&builder->nodes, target->node);
	tacho_stack_nodes_fini(&builder->nodes);
	return NULL;
}

static struct tacho_error *make_tracks(struct builder *builder)
{
	const struct tacho_profile *profile = builder->profile;
	struct tacho_stack_table *stack_table = builder->stack_table;
	size_t first = 0;

	if (!tacho_vec_reserve(&stack_table->tracks, builder->tracks.count))
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < builder->tracks.count; id++) {
		struct track_entry *track = tacho_table_at(&builder->tracks, id);
		struct tacho_track *listed =
			&stack_table->tracks.items[stack_table->tracks.count++];

		*listed = tacho_track_of(profile, builder->opts, &track->key);
		listed->first = first;
		listed->count = track->count;
		track->next = first;
		first += track->count;
	}
	tacho_stack_table_sort_tracks(stack_table);
	if (!tacho_vec_reserve(&builder->order, first) ||
	    !tacho_vec_reserve(&stack_table->samples, first))
		return tacho_error_no_memory();
	builder->order.count = first;
	return NULL;
}

static void enlist(struct builder *builder, uint32_t entry, uint64_t time_ns, size_t sample)
{
	const uint32_t id = builder->targets.items[entry].track;
	struct track_entry *track = id == TACHO_NO_ID ? NULL : tacho_table_at(&builder->tracks, id);

	if (track)
		builder->order.items[track->next++] =
			(struct tacho_keyed){ builder->opts->by_time ? time_ns : 0, sample };
}

static void group(struct builder *builder)
{
	const struct tacho_profile *profile = builder->profile;
	size_t sample = profile->entries.count;

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (!is_in_timed_samples(builder, entry))
			enlist(builder, id, entry->key.time_ns, id);
	}
	tacho_vec_each(timed_sample, &profile->timed_samples)
		enlist(builder, timed_sample->entry, timed_sample->time_ns, sample++);
}

static TACHO_HOT_INLINE struct tacho_stack_table_sample sample_of(const struct builder *builder,
								  struct tacho_keyed item)
{
	const struct tacho_profile *profile = builder->profile;
	const struct tacho_timed_sample *timed_sample =
		item.value < profile->entries.count
			? NULL
			: &profile->timed_samples.items[item.value - profile->entries.count];
	const uint32_t id = timed_sample ? timed_sample->entry : (uint32_t)item.value;
	const struct tacho_entry *entry = tacho_profile_entry(profile, id);

	return (struct tacho_stack_table_sample){
		.time_ns = item.key,
		.period = timed_sample ? timed_sample->period : entry->period,
		.count = timed_sample ? !timed_sample->uncounted : entry->count,
		.node = builder->targets.items[id].node,
		.state = builder->opts->by_state ? entry->key.state : 0,
	};
}

/* Times. 0 is one that was not recorded. */

static uint64_t start_of(const struct builder *builder, const struct tacho_track *track)
{
	uint64_t start_ns = UINT64_MAX;

	for (size_t i = track->first; i < track->first + track->count; i++) {
		const uint64_t time_ns = builder->order.items[i].key;

		start_ns = time_ns ? TACHO_MIN(start_ns, time_ns) : start_ns;
	}
	return start_ns;
}

static struct tacho_error *start_from_zero(const struct builder *builder)
{
	const struct tacho_profile_input *inputs = builder->profile->inputs.items;
	TACHO_AUTOFREE uint64_t *starts =
		calloc(builder->profile->inputs.count + 1, sizeof(*starts));

	if (!starts)
		return tacho_error_no_memory();
	tacho_vec_each(track, &builder->stack_table->tracks) {
		const uint64_t start_ns = start_of(builder, track);
		uint64_t *start = &starts[track->input - inputs];

		*start = *start ? TACHO_MIN(*start, start_ns) : start_ns;
	}
	tacho_vec_each(track, &builder->stack_table->tracks) {
		track->origin_ns = starts[track->input - inputs];
		for (size_t i = track->first; i < track->first + track->count; i++)
			if (builder->order.items[i].key)
				builder->order.items[i].key -= track->origin_ns;
	}
	return NULL;
}

/* Ordering. */

/* Add samples of one time, by node, making one of those that are alike. */
static bool add_simultaneous(const struct builder *builder, struct tacho_keyed *items, size_t count)
{
	struct tacho_stack_table *stack_table = builder->stack_table;
	const uint64_t time_ns = items[0].key;

	for (size_t i = 0; count > 1 && i < count; i++) {
		const struct tacho_stack_table_sample sample = sample_of(builder, items[i]);

		items[i].key = (uint64_t)sample.node << 8 | sample.state;
	}
	if (count > 1 && !tacho_radix_sort(items, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct tacho_stack_table_sample sample =
			sample_of(builder, (struct tacho_keyed){ time_ns, items[i].value });

		if (i && items[i].key == items[i - 1].key) {
			tacho_vec_last(&stack_table->samples)->period += sample.period;
			tacho_vec_last(&stack_table->samples)->count += sample.count;
		} else {
			stack_table->samples.items[stack_table->samples.count++] = sample;
		}
	}
	return true;
}

static bool add_samples(const struct builder *builder, struct tacho_track *track)
{
	struct tacho_keyed *items = builder->order.items + track->first;

	track->first = builder->stack_table->samples.count;
	if (builder->opts->by_time && !tacho_radix_sort(items, track->count))
		return false;
	for (size_t start = 0, end = 0; start < track->count; start = end) {
		while (end < track->count && items[end].key == items[start].key)
			end++;
		if (!add_simultaneous(builder, items + start, end - start))
			return false;
	}
	track->count = builder->stack_table->samples.count - track->first;
	return true;
}

static struct tacho_error *add_tracks(struct builder *builder)
{
	TACHO_TRY(make_tracks(builder));
	group(builder);
	if (builder->opts->from_zero)
		TACHO_TRY(start_from_zero(builder));
	tacho_vec_each(track, &builder->stack_table->tracks)
		if (!add_samples(builder, track))
			return tacho_error_no_memory();
	return NULL;
}

struct tacho_error *tacho_stack_table_init(struct tacho_stack_table *stack_table,
					   const struct tacho_profile *profile,
					   const struct tacho_stack_table_opts *opts)
{
	TACHO_LOCAL(builder)
	builder = { .stack_table = stack_table, .profile = profile, .opts = opts };

	builder.tracks = TACHO_TABLE(struct tacho_track_key, struct track_entry);
	*stack_table = (struct tacho_stack_table){ .quantum_ns = profile->opts.time_quantum_ns };
	tacho_vec_each(event, &profile->events)
		if (!tacho_vec_push(&stack_table->events,
				    (struct tacho_stack_table_event){ .of = event }))
			return tacho_error_no_memory();
	TACHO_TRY(tacho_stack_nodes_init(&builder.nodes, stack_table, profile, opts));
	TACHO_TRY(aim(&builder));
	for (size_t i = 0;
	     (opts->with_entry_nodes || opts->without_samples) && i < builder.targets.count; i++) {
		const struct target target = builder.targets.items[i];

		if (!tacho_vec_push(&stack_table->entry_nodes,
				    target.track == TACHO_NO_ID ? TACHO_NO_ID : target.node))
			return tacho_error_no_memory();
	}
	if (!opts->without_samples)
		TACHO_TRY(add_tracks(&builder));
	tacho_vec_each(event, &stack_table->events)
		stack_table->sampled_events += event->totals[0].count || event->totals[1].count;
	if (opts->event && !stack_table->sampled_events)
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "choose another event with -e, or use fewer filters",
				       "there are no samples of %s", opts->event);
	return NULL;
}
