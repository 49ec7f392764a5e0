/*
 * A sample's place is its track and step. The places are cut into buckets, and each pass over all
 * the samples gathers and sorts those of as many buckets as fit in its share of memory.
 */
#include "profile/stack_steps.h"

#include "base/radix.h"

#define MAX_BUCKETS ((size_t)1 << 16)
#define SAMPLES_PER_PASS ((size_t)1 << 19)
#define MAX_PASSES 12
#define STATE_BITS 2
#define NODE_BITS 32
#define MAX_PERIOD (UINT64_MAX >> 1)

static_assert(TACHO_THREAD_STATES <= 1 << STATE_BITS, "a state fits in a key");

struct track_facts {
	struct tacho_track_key key;
	uint64_t unit, first_ns, last_ns;
	uint64_t origin_ns;
	uint32_t rank;
};

/* What a pass needs of an entry of a timeline. */
struct step_target {
	uint32_t node; /* TACHO_NO_ID: it is left out */
	uint16_t event;
	uint8_t state;
};

struct timeline_view {
	struct step_target *targets;
	uint32_t *tracks; /* by lane */
};

/* An entry that has its own thread and time. */
struct whole_entry {
	uint32_t entry, track;
};

struct tacho_stack_steps {
	struct tacho_stack_table *stack_table;
	const struct tacho_profile *profile;
	const struct tacho_stack_table_opts *opts;
	struct tacho_table tracks;
	TACHO_VEC(uint64_t) units; /* by rank */
	TACHO_VEC(struct timeline_view) views;
	TACHO_VEC(struct whole_entry) wholes;

	unsigned bucket_bits;
	TACHO_VEC(size_t) buckets; /* their sizes; in a pass, where their next samples go */
	size_t first_bucket, end_bucket;
	/* Values are twice a period, or twice an entry's id plus 1. Empty while sizing. */
	TACHO_VEC(struct tacho_keyed) gathered;
};

void tacho_stack_steps_free(struct tacho_stack_steps *steps)
{
	if (!steps)
		return;
	tacho_table_fini(&steps->tracks);
	tacho_vec_each(view, &steps->views) {
		free(view->targets);
		free(view->tracks);
	}
	tacho_vec_fini(&steps->views);
	tacho_vec_fini(&steps->units);
	tacho_vec_fini(&steps->wholes);
	tacho_vec_fini(&steps->buckets);
	tacho_vec_fini(&steps->gathered);
	free(steps);
}

/* Tracks and their times. A time of 0 is one that was not recorded. */

static uint32_t add_track(struct tacho_stack_steps *steps, const struct tacho_entry_key *of)
{
	const struct tacho_track_key key = tacho_track_key_of(steps->opts, of);
	struct track_facts *track = tacho_table_get(&steps->tracks, &key);

	if (track && !track->first_ns)
		track->first_ns = UINT64_MAX;
	return track ? tacho_table_id(&steps->tracks, track) : TACHO_NO_ID;
}

static TACHO_HOT_INLINE void survey(struct tacho_stack_steps *steps, uint32_t id, uint64_t time_ns,
				    uint64_t period)
{
	struct track_facts *track = tacho_table_at(&steps->tracks, id);

	if (period != track->unit && track->unit != 1)
		track->unit = tacho_common_divisor(period, track->unit);
	if (time_ns && steps->opts->by_thread) {
		track->first_ns = TACHO_MIN(track->first_ns, time_ns);
		track->last_ns = TACHO_MAX(track->last_ns, time_ns);
	}
}

static uint64_t recorded_quantum_ns(const struct tacho_stack_steps *steps)
{
	return TACHO_MAX(steps->profile->opts.time_quantum_ns, 1);
}

static bool view_timeline(struct tacho_stack_steps *steps, const struct tacho_timeline *timeline,
			  struct timeline_view *out)
{
	const struct tacho_profile *profile = steps->profile;

	out->targets = calloc(timeline->entry_count + 1, sizeof(*out->targets));
	out->tracks = calloc(timeline->lanes.count + 1, sizeof(*out->tracks));
	if (!out->targets || !out->tracks)
		return false;
	memset(out->tracks, 0xff, timeline->lanes.count * sizeof(*out->tracks));
	for (uint32_t i = 0; i < timeline->entry_count; i++) {
		const uint32_t id = tacho_profile_filtered_entry(profile, timeline->entries[i]);
		const struct tacho_entry_key *key =
			id == TACHO_NO_ID ? NULL : &tacho_profile_entry(profile, id)->key;

		out->targets[i] =
			key ? (struct step_target){ steps->stack_table->entry_nodes.items[id],
						    key->event, key->state }
			    : (struct step_target){ .node = TACHO_NO_ID };
	}
	for (struct tacho_timeline_walk walk = { .timeline = timeline };
	     tacho_timeline_step(&walk);) {
		const struct step_target target = out->targets[walk.sample.entry];
		const struct tacho_lane *lane = tacho_table_at(&timeline->lanes, walk.sample.lane);
		uint32_t *track = &out->tracks[walk.sample.lane];

		if (target.node == TACHO_NO_ID)
			continue;
		if (*track == TACHO_NO_ID)
			*track = add_track(steps, &(struct tacho_entry_key){
							  .thread_name = lane->thread_name,
							  .pid = lane->key.pid,
							  .tid = lane->key.tid,
							  .event = target.event,
							  .input = (uint16_t)timeline->input });
		if (*track == TACHO_NO_ID)
			return false;
		survey(steps, *track, walk.sample.step * recorded_quantum_ns(steps),
		       walk.sample.period);
	}
	return true;
}

static bool find_tracks(struct tacho_stack_steps *steps)
{
	const struct tacho_profile *profile = steps->profile;

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (profile->inputs.items[entry->key.input].has_timeline ||
		    steps->stack_table->entry_nodes.items[id] == TACHO_NO_ID)
			continue;

		const uint32_t track = add_track(steps, &entry->key);
		if (track == TACHO_NO_ID ||
		    !tacho_vec_push(&steps->wholes, (struct whole_entry){ id, track }))
			return false;
		survey(steps, track, entry->key.time_ns, entry->period);
	}
	tacho_vec_each(timeline, &profile->timelines)
		if (!tacho_vec_add(&steps->views) ||
		    !view_timeline(steps, timeline, tacho_vec_last(&steps->views)))
			return false;
	return true;
}

/* One, two or five times a power of ten of the recorded one. */
static uint64_t choose_quantum(uint64_t unit_ns, uint64_t last_ns, uint32_t most)
{
	while (last_ns / unit_ns / 5 >= most)
		unit_ns *= 10;

	const uint64_t steps = last_ns / unit_ns;
	return unit_ns * (steps < most ? 1 : steps / 2 < most ? 2 : 5);
}

static bool list_tracks(struct tacho_stack_steps *steps, uint32_t most_steps)
{
	struct tacho_stack_table *stack_table = steps->stack_table;
	TACHO_AUTOFREE uint64_t *origins =
		calloc(steps->profile->inputs.count + 1, sizeof(*origins));
	uint64_t last_ns = 0;

	if (!origins || !tacho_vec_reserve(&stack_table->tracks, steps->tracks.count) ||
	    !tacho_vec_reserve(&steps->units, steps->tracks.count))
		return false;
	for (uint32_t id = 0; id < steps->tracks.count; id++) {
		const struct track_facts *track = tacho_table_at(&steps->tracks, id);
		uint64_t *origin_ns = &origins[track->key.input];

		*origin_ns = *origin_ns ? TACHO_MIN(*origin_ns, track->first_ns) : track->first_ns;
		stack_table->tracks.items[id] =
			tacho_track_of(steps->profile, steps->opts, &track->key);
		stack_table->tracks.items[id].first = id; /* for now, to find it again */
	}
	stack_table->tracks.count = steps->tracks.count;
	tacho_stack_table_sort_tracks(stack_table);
	tacho_vec_each(listed, &stack_table->tracks) {
		struct track_facts *track = tacho_table_at(&steps->tracks, (uint32_t)listed->first);

		listed->first = 0;
		listed->origin_ns = track->origin_ns = origins[track->key.input];
		track->rank = (uint32_t)steps->units.count;
		steps->units.items[steps->units.count++] = TACHO_MAX(track->unit, 1);
		if (track->last_ns)
			last_ns = TACHO_MAX(last_ns, track->last_ns - track->origin_ns);
	}
	stack_table->quantum_ns = choose_quantum(recorded_quantum_ns(steps), last_ns, most_steps);
	return true;
}

struct tacho_error *tacho_stack_steps_new(struct tacho_stack_table *stack_table,
					  const struct tacho_profile *profile,
					  const struct tacho_stack_table_opts *opts,
					  uint32_t most_steps, struct tacho_stack_steps **out)
{
	TACHO_SCOPED(tacho_stack_steps) steps = malloc(sizeof(*steps));

	assert(most_steps <= 1 << TACHO_STEP_BITS);
	if (!steps)
		return tacho_error_no_memory();
	*steps = (struct tacho_stack_steps){ stack_table, profile, opts,
					     .tracks = TACHO_TABLE(struct tacho_track_key,
								   struct track_facts) };
	if (!find_tracks(steps) || !list_tracks(steps, most_steps))
		return tacho_error_no_memory();
	*out = TACHO_STEAL(steps);
	return NULL;
}

/* Passes. */

static uint64_t place_of(const struct tacho_stack_steps *steps, uint32_t id, uint64_t time_ns)
{
	const struct track_facts *track = tacho_table_at(&steps->tracks, id);
	const uint64_t since_ns =
		time_ns && steps->opts->by_thread ? time_ns - track->origin_ns : 0;

	return (uint64_t)track->rank << TACHO_STEP_BITS | since_ns / steps->stack_table->quantum_ns;
}

static TACHO_HOT_INLINE bool is_in_pass(const struct tacho_stack_steps *steps, uint64_t place)
{
	return (place >> steps->bucket_bits) - steps->first_bucket <
	       steps->end_bucket - steps->first_bucket;
}

static TACHO_HOT_INLINE void gather(struct tacho_stack_steps *steps, uint64_t place, uint32_t node,
				    unsigned state, uint64_t value)
{
	const size_t at = steps->buckets.items[place >> steps->bucket_bits]++;
	const uint64_t in_bucket = place & ((UINT64_C(1) << steps->bucket_bits) - 1);

	if (steps->gathered.count)
		steps->gathered.items[at] =
			(struct tacho_keyed){ (in_bucket << NODE_BITS | node) << STATE_BITS |
						      (steps->opts->by_state ? state : 0),
					      value };
}

static void gather_timeline(struct tacho_stack_steps *steps, const struct tacho_timeline *timeline,
			    const struct timeline_view *view)
{
	struct tacho_timeline_sample last = { .lane = TACHO_NO_ID };
	uint64_t place = 0;

	for (struct tacho_timeline_walk walk = { .timeline = timeline };
	     tacho_timeline_step(&walk);) {
		const uint32_t track = view->tracks[walk.sample.lane];

		if (track == TACHO_NO_ID)
			continue;
		if (walk.sample.lane != last.lane || walk.sample.step != last.step) {
			if (view->targets[walk.sample.entry].node == TACHO_NO_ID)
				continue;
			last = walk.sample;
			place = place_of(steps, track, last.step * recorded_quantum_ns(steps));
		}
		if (!is_in_pass(steps, place))
			continue;

		const struct step_target target = view->targets[walk.sample.entry];
		if (target.node != TACHO_NO_ID)
			gather(steps, place, target.node, target.state,
			       TACHO_MIN(walk.sample.period, MAX_PERIOD) << 1);
	}
}

static void gather_all(struct tacho_stack_steps *steps)
{
	tacho_vec_each(whole, &steps->wholes) {
		const struct tacho_entry_key *key =
			&tacho_profile_entry(steps->profile, whole->entry)->key;
		const uint64_t place = place_of(steps, whole->track, key->time_ns);

		if (is_in_pass(steps, place))
			gather(steps, place, steps->stack_table->entry_nodes.items[whole->entry],
			       key->state, (uint64_t)whole->entry << 1 | 1);
	}
	for (size_t i = 0; i < steps->views.count; i++)
		gather_timeline(steps, &steps->profile->timelines.items[i], &steps->views.items[i]);
}

static struct tacho_error *visit_bucket(const struct tacho_stack_steps *steps, size_t bucket,
					struct tacho_keyed *items, size_t count,
					tacho_step_visitor *visit, void *context)
{
	if (!tacho_radix_sort(items, count))
		return tacho_error_no_memory();
	for (size_t at = 0; at < count;) {
		const uint64_t key = items[at].key;
		const uint64_t place =
			bucket << steps->bucket_bits | key >> (NODE_BITS + STATE_BITS);
		struct tacho_track *track =
			&steps->stack_table->tracks.items[place >> TACHO_STEP_BITS];
		struct tacho_stack_table_sample sample = {
			.time_ns = place % (1 << TACHO_STEP_BITS) * steps->stack_table->quantum_ns,
			.node = (uint32_t)(key >> STATE_BITS),
			.state = key % (1 << STATE_BITS),
		};

		for (; at < count && items[at].key == key; at++) {
			const uint64_t value = items[at].value;
			const struct tacho_entry *entry =
				value & 1 ? tacho_profile_entry(steps->profile,
								(uint32_t)(value >> 1))
					  : NULL;

			sample.period += entry ? entry->period : value >> 1;
			sample.count += entry ? entry->count : 1;
		}
		TACHO_TRY(visit(context, track, steps->units.items[place >> TACHO_STEP_BITS],
				&sample));
		track->count++;
	}
	return NULL;
}

static struct tacho_error *run_pass(struct tacho_stack_steps *steps, size_t budget,
				    tacho_step_visitor *visit, void *context)
{
	size_t *buckets = steps->buckets.items, count = 0;

	steps->first_bucket = steps->end_bucket;
	for (; steps->end_bucket < steps->buckets.count &&
	       (!count || count + buckets[steps->end_bucket] <= budget);
	     steps->end_bucket++) {
		const size_t size = buckets[steps->end_bucket];

		buckets[steps->end_bucket] = count;
		count += size;
	}
	steps->gathered.count = 0;
	if (!count)
		return NULL;
	if (count > steps->gathered.capacity)
		tacho_vec_fini(&steps->gathered);
	if (!tacho_vec_reserve(&steps->gathered, count))
		return tacho_error_no_memory();
	steps->gathered.count = count;
	gather_all(steps);
	for (size_t i = steps->first_bucket, start = 0; i < steps->end_bucket; start = buckets[i++])
		TACHO_TRY(visit_bucket(steps, i, steps->gathered.items + start, buckets[i] - start,
				       visit, context));
	return NULL;
}

struct tacho_error *tacho_stack_steps_each(struct tacho_stack_steps *steps,
					   tacho_step_visitor *visit, void *context)
{
	const uint64_t places = (uint64_t)steps->tracks.count << TACHO_STEP_BITS;
	size_t samples = 0;

	while (places >> steps->bucket_bits >= MAX_BUCKETS)
		steps->bucket_bits++;
	steps->end_bucket = (places >> steps->bucket_bits) + 1;
	while (steps->buckets.count < steps->end_bucket)
		if (!tacho_vec_push(&steps->buckets, 0))
			return tacho_error_no_memory();
	gather_all(steps);
	tacho_vec_each(size, &steps->buckets)
		samples += *size;
	for (steps->end_bucket = 0; steps->end_bucket < steps->buckets.count;)
		TACHO_TRY(run_pass(steps, TACHO_MAX(SAMPLES_PER_PASS, samples / MAX_PASSES), visit,
				   context));
	return NULL;
}
