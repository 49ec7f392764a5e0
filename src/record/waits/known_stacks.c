#include "record/waits/known_stacks.h"

#include "format/layout.h"

#define WORD sizeof(uint64_t)
#define KEPT (2 * TACHO_KNOWN_STACKS)
#define COMPLETE (TACHO_STACK_WHOLE << TACHO_MISC_STACK_END_SHIFT)
/* The bits above these may hold a pointer's signature. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

struct known_stack {
	struct tacho_known_stack slots;
	struct tacho_addresses chain;
};

struct known_id {
	struct tacho_known_stack_key key;
	uint32_t id;
};

void tacho_known_stacks_fini(struct tacho_known_stacks *known)
{
	for (size_t i = 0; known->stacks && i < KEPT; i++)
		tacho_vec_fini(&known->stacks[i].chain);
	free(known->stacks);
	tacho_table_fini(&known->ids);
}

static uint64_t register_of(const struct tacho_arch *cpu, const struct tacho_registers *regs,
			    unsigned number)
{
	for (size_t i = 0; i < cpu->register_count; i++) {
		const uint64_t bit = UINT64_C(1) << cpu->registers[i].sample_bit;

		if (cpu->registers[i].number == number && regs->mask & bit)
			return regs->values[__builtin_popcountll(regs->mask & (bit - 1))];
	}
	return 0;
}

/*
 * Any word that equals a return address may be the one that was used, so all are checked. False if
 * there are too many, or if a frame came from elsewhere, as from a signal's context.
 */
static bool find_slots(const uint64_t *callers, size_t count, uint64_t link,
		       struct tacho_bytes stack, struct tacho_known_stack *out)
{
	uint64_t found = count && (link & ADDRESS_MASK) == callers[0];

	if (count >= TACHO_KNOWN_STACK_SLOTS)
		return false;
	for (size_t at = 0; at + WORD <= stack.size; at += WORD) {
		uint64_t word, equal = 0;

		memcpy(&word, (const char *)stack.data + at, WORD);
		for (size_t i = 0; i < count; i++)
			equal |= (uint64_t)((word & ADDRESS_MASK) == callers[i]) << i;
		if (!equal)
			continue;
		if (out->count == TACHO_KNOWN_STACK_SLOTS)
			return false;
		found |= equal;
		if (at < TACHO_KNOWN_STACK_TOP)
			out->top_size = (uint16_t)(at + WORD);
		out->offsets[out->count] = (uint16_t)at;
		out->words[out->count++] = word;
	}
	return found == (UINT64_C(1) << count) - 1;
}

static void start_afresh(struct tacho_known_stacks *known)
{
	for (uint32_t i = 0; i < known->ids.count; i++)
		tacho_waits_bpf_set_known(known->bpf, tacho_table_at(&known->ids, i), NULL);
	tacho_table_fini(&known->ids);
}

static bool matches(const struct tacho_known_stack *slots, struct tacho_bytes stack)
{
	for (size_t i = 0; i < slots->count; i++)
		if (slots->offsets[i] + WORD > stack.size ||
		    memcmp((const char *)stack.data + slots->offsets[i], &slots->words[i], WORD) !=
			    0)
			return false;
	return true;
}

/* False if there is none, or the stack is known: samples go on coming for a while. */
static bool find_way(const struct tacho_known_stacks *known, struct tacho_bytes stack,
		     struct tacho_known_stack_key *key)
{
	for (; key->way < TACHO_KNOWN_STACK_WAYS; key->way++) {
		const struct known_id *taken = tacho_table_find(&known->ids, key);

		if (!taken)
			return true;
		if (matches(&known->stacks[taken->id % KEPT].slots, stack))
			break;
	}
	return false;
}

struct tacho_error *tacho_known_stacks_add(struct tacho_known_stacks *known,
					   const struct tacho_sample *copied,
					   const struct tacho_sample *unwound)
{
	const struct tacho_arch *cpu = known->cpu;
	const uint64_t *user = unwound->callchain, *end = user + unwound->callchain_depth;
	struct tacho_known_stack slots = { .id = known->last_id + 1 };

	while (user < end && *user != (uint64_t)PERF_CONTEXT_USER)
		user++;
	if (end - user < 2 || !copied->user_regs.values ||
	    (unwound->record->misc & TACHO_MISC_STACK_END_MASK) != COMPLETE)
		return NULL;
	if (!known->stacks) {
		known->ids = TACHO_TABLE(struct tacho_known_stack_key, struct known_id);
		if (!(known->stacks = calloc(KEPT, sizeof(*known->stacks))))
			return tacho_error_no_memory();
	}

	struct tacho_known_stack_key key = { user[1], register_of(cpu, &copied->user_regs, cpu->sp),
					     register_of(cpu, &copied->user_regs, cpu->link),
					     (uint32_t)copied->record->pid, 0 };
	if (!find_way(known, copied->user_stack, &key) ||
	    !find_slots(user + 2, (size_t)(end - user - 2), key.link, copied->user_stack, &slots))
		return NULL;
	if (known->ids.count == TACHO_KNOWN_STACKS) {
		start_afresh(known);
		key.way = 0;
	}

	struct known_stack *stack = &known->stacks[slots.id % KEPT];
	struct known_id *entry = tacho_table_get(&known->ids, &key);
	stack->chain.count = 0;
	if (!entry || !tacho_vec_append(&stack->chain, user, (size_t)(end - user)))
		return tacho_error_no_memory();
	stack->slots = slots;
	entry->id = known->last_id = slots.id;
	tacho_waits_bpf_set_known(known->bpf, &key, &slots);
	return NULL;
}

struct tacho_error *tacho_known_stacks_get(const struct tacho_known_stacks *known, uint32_t id,
					   struct tacho_held_stack *out)
{
	const struct known_stack *stack = &known->stacks[id % KEPT];

	tacho_held_stack_clear(out);
	if (stack->slots.id != id)
		return NULL;
	out->misc |= COMPLETE;
	out->ip = stack->chain.items[1];
	return tacho_vec_append(&out->chain, stack->chain.items, stack->chain.count)
		       ? NULL
		       : tacho_error_no_memory();
}
