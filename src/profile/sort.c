/* Putting a profile's entries in an order that owes nothing to how threads shared the samples. */
#include "profile/profile.h"

static int by_frames(const void *a, const void *b, void *context)
{
	size_t depth_a, depth_b;
	const uint32_t *frames_a = tacho_profile_stack(context, *(const uint32_t *)a, &depth_a);
	const uint32_t *frames_b = tacho_profile_stack(context, *(const uint32_t *)b, &depth_b);

	for (; depth_a && depth_b; depth_a--, depth_b--)
		if (frames_a[depth_a - 1] != frames_b[depth_b - 1])
			return TACHO_CMP(frames_a[depth_a - 1], frames_b[depth_b - 1]);
	return TACHO_CMP(depth_a, depth_b);
}

struct order {
	const struct tacho_profile *profile;
	const uint32_t *stack_ranks;
};

static int by_string(const struct tacho_profile *profile, uint64_t a, uint64_t b)
{
	return a == b ? 0
		      : strcmp(tacho_strings_at(&profile->strings, (uint32_t)a),
			       tacho_strings_at(&profile->strings, (uint32_t)b));
}

static int by_values(const struct tacho_profile *profile, const struct tacho_entry *a,
		     const struct tacho_entry *b)
{
	const uint64_t *left = tacho_profile_values(profile, a),
		       *right = tacho_profile_values(profile, b);
	int order = 0;

	for (unsigned i = 0; i < profile->opts.slot_count && !order; i++)
		order = profile->opts.slots[i].text ? by_string(profile, left[i], right[i])
						    : TACHO_CMP(left[i], right[i]);
	return order;
}

static int by_key(const void *left, const void *right, void *context)
{
	const struct order *with = context;
	const struct tacho_entry_key *a = left, *b = right;
	int order = TACHO_CMP(a->event, b->event);

	order = order ? order : TACHO_CMP(a->input, b->input);
	order = order ? order : TACHO_CMP(a->time_ns, b->time_ns);
	order = order ? order : TACHO_CMP(a->pid, b->pid);
	order = order ? order : TACHO_CMP(a->tid, b->tid);
	order = order ? order : by_string(with->profile, a->comm, b->comm);
	order = order ? order : TACHO_CMP(with->stack_ranks[a->stack], with->stack_ranks[b->stack]);
	order = order ? order : TACHO_CMP(a->frame, b->frame);
	order = order ? order : TACHO_CMP(a->cpu, b->cpu);
	order = order ? order : by_string(with->profile, a->labels, b->labels);
	order = order ? order : TACHO_CMP(a->cpumode, b->cpumode);
	order = order ? order : TACHO_CMP(a->state, b->state);
	order = order ? order : TACHO_CMP(a->stack_end, b->stack_end);
	return order ? order : by_values(with->profile, left, right);
}

struct tacho_error *tacho_profile_sort(struct tacho_profile *profile)
{
	struct tacho_table *entries = &profile->entries;
	const uint32_t stack_count = (uint32_t)profile->stacks.list.count;
	TACHO_AUTOFREE uint32_t *stacks = calloc(stack_count, sizeof(*stacks));
	TACHO_AUTOFREE uint32_t *ranks = calloc(stack_count, sizeof(*ranks));
	struct order order = { profile, ranks };

	if (!stacks || !ranks)
		return tacho_error_no_memory();
	if (!entries->count)
		return NULL;
	for (uint32_t i = 0; i < stack_count; i++)
		stacks[i] = i;
	qsort_r(stacks, stack_count, sizeof(*stacks), by_frames, profile);
	for (uint32_t i = 0; i < stack_count; i++)
		ranks[stacks[i]] = i;
	qsort_r(entries->words.items, entries->count, entries->entry_words * sizeof(uint64_t),
		by_key, &order);
	tacho_hash_fini(&entries->index);
	for (uint32_t i = 0; i < entries->count; i++)
		if (!tacho_hash_insert(&entries->index,
				       tacho_table_hash(entries, tacho_table_at(entries, i)), i))
			return tacho_error_no_memory();
	return NULL;
}
