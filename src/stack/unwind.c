#include "stack/unwind.h"

#include "stack/kernel_chain.h"
#include "stack/rule_cache.h"
#include "stack/search/search.h"

#define FETCH_AHEAD_BYTES 1024
#define CACHE_LINE_BYTES 64

/* Each frame's address comes from the one before, so its miss would wait for that one's. */
static void fetch_stack(struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const uint64_t at = frame->values[frame->cpu->sp] - frame->stack_addr;
	const uint64_t end = TACHO_MIN(at + FETCH_AHEAD_BYTES, frame->stack.size);

	if (at <= UINT16_MAX)
		walk->unwinder->stack_used = at;
	for (walk->fetched = TACHO_MAX(walk->fetched, at); walk->fetched < end;
	     walk->fetched += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)frame->stack.data + walk->fetched);
}

/* The frame reaches past the copy. If that ended at a hole, see that the next one does not. */
static void fill_hole(const struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const uint64_t copy_end = frame->stack_addr + frame->stack.size;
	const uint64_t frame_end = frame->values[TACHO_CFI_CFA];

	if ((!frame->stack.size || copy_end % TACHO_SMALLEST_PAGE == 0) && frame_end > copy_end &&
	    frame_end - frame->stack_addr <= UINT16_MAX)
		tacho_unwinder_touch_stack(walk->unwinder, copy_end,
					   frame->stack_addr + UINT16_MAX);
}

/* Code that keeps a runtime's conventions, and that its reader could not leave either. */
static bool is_readers_frame(const struct tacho_walk *walk)
{
	return walk->has_readers && walk->rules->source == TACHO_RULE_FRAME_POINTER;
}

/* The frame's rules have failed with `end`. */
static enum tacho_stack_end step_otherwise(struct tacho_walk *walk, enum tacho_stack_end end)
{
	if (end == TACHO_STACK_COPY_ENDED) {
		fill_hole(walk);
	} else if (end != TACHO_STACK_NO_IMAGE && !is_readers_frame(walk)) {
		if (tacho_search_past_return_probe(walk))
			return TACHO_STACK_GOES_ON;
		if (tacho_walk_reads_red_zone(walk) && tacho_search_saved_stack_pointer(walk))
			return TACHO_STACK_GOES_ON;

		const enum tacho_stack_end second = tacho_walk_follow(
			walk, tacho_rules_at(walk, walk->map, walk->frame.values[TACHO_CFI_PC],
					     !walk->interrupted, TACHO_RULES_SECOND));

		if (second == TACHO_STACK_GOES_ON || tacho_search_interpreter_frame(walk))
			return TACHO_STACK_GOES_ON;
		if (second == TACHO_STACK_COPY_ENDED &&
		    walk->map->image->spec.kind == TACHO_IMAGE_JIT)
			end = second;
	}
	return tacho_kernel_chain_join(walk, end);
}

static TACHO_HOT_INLINE enum tacho_stack_end step(struct tacho_walk *walk, uint64_t *address)
{
	const struct tacho_rules *rules = tacho_walk_rules(walk);

	/* No call comes before such an address, so it is named by what follows it. */
	*address += rules->arrival == TACHO_ARRIVAL_PLANTED;
	walk->named_pc = 0;
	if (TACHO_UNLIKELY(walk->chain.end))
		return tacho_kernel_chain_step(walk);
	if (TACHO_UNLIKELY(rules->stack_switch == TACHO_SWITCH_CALLBACK) &&
	    tacho_kernel_chain_reaches_root(walk))
		return tacho_kernel_chain_join(walk, TACHO_STACK_NO_RULE);
	if (TACHO_UNLIKELY(rules->stack_switch == TACHO_SWITCH_HANDLER) &&
	    tacho_search_handler_frame(walk))
		return TACHO_STACK_GOES_ON;
	fetch_stack(walk);

	const enum tacho_stack_end end = tacho_walk_follow(walk, rules);

	return TACHO_LIKELY(end <= TACHO_STACK_WHOLE) ? end : step_otherwise(walk, end);
}

struct tacho_error *tacho_walk_step(struct tacho_walk *walk, uint64_t *address,
				    enum tacho_stack_end *out_end)
{
	*out_end = step(walk, address);
	return tacho_unwinder_check(walk->unwinder);
}

enum tacho_stack_end tacho_walk_move(struct tacho_walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct tacho_frame_state *frame = &walk->frame;

	if (sp < frame->values[frame->cpu->sp] + !walk->interrupted)
		return TACHO_STACK_BAD_FRAME;
	frame->values[frame->cpu->sp] = sp;
	frame->values[frame->cpu->fp] = fp;
	frame->known = UINT64_C(1) << TACHO_CFI_PC | UINT64_C(1) << frame->cpu->sp |
		       UINT64_C(1) << frame->cpu->fp;
	walk->chain.left = walk->named_pc = 0;
	return tacho_walk_set_pc(walk, pc, false) ? TACHO_STACK_GOES_ON : TACHO_STACK_BAD_FRAME;
}

struct tacho_error *tacho_unwind(struct tacho_unwinder *unwinder, const struct tacho_maps *maps,
				 const struct tacho_sample *sample, struct tacho_addresses *out,
				 enum tacho_stack_end *out_end)
{
	struct tacho_walk walk;
	uint64_t address;

	if (!tacho_walk_start(&walk, unwinder, maps, &sample->user_regs, sample->user_stack,
			      &address, out_end))
		return NULL;
	walk.chain = tacho_kernel_chain_of(sample);
	for (; tacho_vec_push(out, address); address = tacho_walk_caller_address(&walk)) {
		if (!*out_end && !walk.chain.end) {
			fetch_stack(&walk);
			tacho_walk_follow_plain(&walk, out);
		}
		if (!*out_end)
			*out_end = out->count < TACHO_MAX_UNWOUND_FRAMES
					   ? step(&walk, tacho_vec_last(out))
					   : TACHO_STACK_TOO_DEEP;
		if (*out_end)
			return tacho_unwinder_check(unwinder);
	}
	return tacho_error_no_memory();
}
