/* A stack that the recorder holds on to until the wait that it belongs to is written. */
#ifndef TACHO_RECORD_WAITS_STACK_H
#define TACHO_RECORD_WAITS_STACK_H

#include "runtime/runtimes.h"

/** All zeros is none. */
struct tacho_held_stack {
	uint16_t misc;
	uint64_t ip;
	struct tacho_addresses chain;
	struct tacho_live_overlay overlay;
};

static inline void tacho_held_stack_fini(struct tacho_held_stack *stack)
{
	tacho_vec_fini(&stack->chain);
	tacho_vec_fini(&stack->overlay.words);
}

static inline void tacho_held_stack_clear(struct tacho_held_stack *stack)
{
	stack->misc = PERF_RECORD_MISC_USER;
	stack->ip = stack->chain.count = stack->overlay.words.count = 0;
}

/** False without memory. */
static inline bool tacho_held_stack_set(struct tacho_held_stack *stack,
					const struct tacho_sample *sample,
					const struct tacho_live_overlay *overlay)
{
	tacho_held_stack_clear(stack);
	stack->misc = sample->record->misc;
	stack->ip = sample->ip;
	stack->overlay.end = overlay->end;
	return tacho_vec_append(&stack->chain, sample->callchain, sample->callchain_depth) &&
	       tacho_vec_append(&stack->overlay.words, overlay->words.items, overlay->words.count);
}

#endif
