/* Letting a live profile forget. What is left moves to new tables, so the rest costs nothing. */
#include "profile/profile.h"

struct move {
	const struct tacho_profile *from;
	struct tacho_profile *to;
	uint32_t *frames, *stacks; /* the new ids plus 1, by the old */
	TACHO_VEC(struct tacho_profile_frame) group;
	TACHO_VEC(uint32_t) stack;
	bool failed;
};

static void move_fini(struct move *move)
{
	tacho_profile_free(move->to);
	free(move->frames);
	free(move->stacks);
	tacho_vec_fini(&move->group);
	tacho_vec_fini(&move->stack);
}

/* After a failure, 0 is an id that every table has. */
static uint32_t checked(struct move *move, uint32_t id)
{
	move->failed |= id == TACHO_NO_ID;
	return move->failed ? 0 : id;
}

static uint32_t move_string(struct move *move, uint32_t id)
{
	const struct tacho_string *string = &move->from->strings.list.items[id];

	return checked(move, tacho_strings_add(&move->to->strings, string->text, string->length));
}

/* The frames at one offset move together. */
static uint32_t move_frame(struct move *move, uint32_t id)
{
	const struct tacho_profile *from = move->from;
	const uint32_t first = from->frames.items[id].innermost;

	if (move->frames[id] || move->failed)
		return checked(move, move->frames[id] - 1);
	move->group.count = 0;
	for (uint32_t i = first; i < from->frames.count && from->frames.items[i].innermost == first;
	     i++) {
		struct tacho_profile_frame frame = from->frames.items[i];
		struct tacho_function function = from->functions.items[frame.function];

		function.module = checked(
			move, tacho_profile_add_module(move->to,
						       from->modules.items[function.module].image));
		frame.function = checked(move, tacho_profile_add_function(move->to, &function));
		if (move->failed || !tacho_vec_push(&move->group, frame))
			return checked(move, TACHO_NO_ID);
	}

	const uint32_t count = (uint32_t)move->group.count;
	const uint32_t last =
		checked(move, tacho_profile_add_frames(move->to, move->group.items, count));
	for (uint32_t i = 0; i < count; i++)
		move->frames[first + i] = last + 1 - (count - 1 - i);
	return checked(move, move->frames[id] - 1);
}

static uint32_t move_stack(struct move *move, uint32_t id)
{
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(move->from, id, &depth);

	if (!id || move->stacks[id])
		return id ? move->stacks[id] - 1 : 0;
	if (!tacho_vec_reserve(&move->stack, depth))
		return checked(move, TACHO_NO_ID);
	for (size_t i = 0; i < depth; i++)
		move->stack.items[i] = move_frame(move, frames[i]);
	move->stacks[id] = checked(move, tacho_strings_add(&move->to->stacks, move->stack.items,
							   depth * sizeof(*frames))) +
			   1;
	return move->stacks[id] - 1;
}

static uint32_t move_values(struct move *move, const struct tacho_entry *entry)
{
	const struct tacho_profile_opts *opts = &move->from->opts;
	const uint64_t *old = tacho_profile_values(move->from, entry);
	uint64_t values[TACHO_MAX_SLOTS];

	for (unsigned i = 0; i < opts->slot_count; i++)
		values[i] = opts->slots[i].location ? move_frame(move, (uint32_t)old[i])
			    : opts->slots[i].text   ? move_string(move, (uint32_t)old[i])
						    : old[i];
	return opts->slot_count
		       ? checked(move, tacho_strings_add(&move->to->values, values,
							 opts->slot_count * sizeof(*values)))
		       : 0;
}

static uint64_t scaled(uint64_t amount, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)amount * part / whole);
}

/* Keep `part` out of `whole` of it. */
static void move_entry(struct move *move, const struct tacho_entry *entry, uint64_t part,
		       uint64_t whole)
{
	struct tacho_entry_key key = entry->key;

	key.frame = move_frame(move, key.frame);
	key.stack = move_stack(move, key.stack);
	key.comm = move_string(move, key.comm);
	key.thread_name = move_string(move, key.thread_name);
	key.labels = move_string(move, key.labels);
	key.values = move_values(move, entry);

	struct tacho_entry *moved = tacho_table_get(&move->to->entries, &key);
	const struct tacho_total total = { scaled(entry->period, part, whole),
					   scaled(entry->count, part, whole) };
	move->failed |= !moved;
	if (move->failed)
		return;
	moved->period += total.period;
	moved->count += total.count;
	for (size_t i = 0; i < tacho_profile_sum_count(move->from); i++)
		moved->sums[i] += scaled(entry->sums[i], part, whole);
	tacho_total_add(&move->to->events.items[key.event].kept, total);
	tacho_total_add(&move->to->events.items[key.event].all, total);
}

/* They start with what the filters left out, which has no entries. */
static void move_events(struct move *move, unsigned eighths)
{
	tacho_vec_each(old, &move->from->events) {
		struct tacho_profile_event event = *old;

		event.name = tacho_strings_intern(&move->to->strings, old->name);
		event.all = (struct tacho_total){
			scaled(old->all.period - old->kept.period, eighths, 8),
			scaled(old->all.count - old->kept.count, eighths, 8)
		};
		event.kept = (struct tacho_total){ 0 };
		move->failed |= !event.name || !tacho_vec_push(&move->to->events, event);
	}
}

#define SWAP(a, b, member)                                                                         \
	do {                                                                                       \
		const __typeof__((a)->member) held = (a)->member;                                  \
		(a)->member = (b)->member;                                                         \
		(b)->member = held;                                                                \
	} while (0)

struct tacho_error *tacho_profile_decay(struct tacho_profile *profile, unsigned eighths)
{
	tacho_profile_unfilter_stacks(profile);

	struct tacho_profile_opts opts = profile->opts;
	TACHO_LOCAL(move)
	move = { .from = profile,
		 .frames = calloc(profile->frames.count, sizeof(uint32_t)),
		 .stacks = calloc(profile->stacks.list.count, sizeof(uint32_t)) };
	TACHO_AUTOFREE uint8_t *owed = calloc(profile->events.count + 1, sizeof(*owed));

	opts.filter = (struct tacho_filter_spec){ 0 };
	opts.stack_filter = (struct tacho_stack_filter_spec){ 0 };
	TACHO_TRY(tacho_profile_new(&opts, &move.to));
	move.failed = !move.frames || !move.stacks || !owed;
	move_events(&move, eighths);
	/* Most entries hold one sample. Each passes on the eighths that it cannot keep, so that
	 * seven in eight of them stay, whole, and every row keeps its share. */
	for (uint32_t i = 0; i < profile->entries.count && !move.failed; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const uint64_t whole = TACHO_MAX(entry->count, 1); /* a piece of a span has 0 */
		const uint64_t due = whole * eighths + owed[entry->key.event];

		owed[entry->key.event] = due % 8;
		if (due / 8)
			move_entry(&move, entry, due / 8, whole);
	}
	if (move.failed)
		return tacho_error_no_memory();

	move.to->opts = profile->opts;
	move.to->filters_late = profile->filters_late;
	move.to->reader = profile->reader;
	SWAP(profile, move.to, inputs);
	SWAP(profile, move.to, filter);
	SWAP(profile, move.to, diagnostics.list);

	const struct tacho_profile old = *profile;
	*profile = *move.to;
	*move.to = old;
	return NULL;
}
