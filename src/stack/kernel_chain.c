#include "stack/kernel_chain.h"

#include <linux/perf_event.h>

#include "binary/elf/gopclntab.h"
#include "format/recording.h"
#include "stack/go.h"
#include "stack/step.h"

struct tacho_kernel_chain tacho_kernel_chain_of(const struct tacho_sample *sample)
{
	for (size_t i = 0; i + 1 < sample->callchain_depth; i++)
		if (sample->callchain[i] == (uint64_t)PERF_CONTEXT_USER)
			return (struct tacho_kernel_chain){ .next = sample->callchain + i + 2,
							    .left = sample->callchain_depth - i -
								    2 };
	return (struct tacho_kernel_chain){ 0 };
}

/* In Go, every function that calls has a frame, but for a few of the runtime's before Go 1.21. */
static bool step_to_skipped_go_caller(struct tacho_walk *walk)
{
	const uint64_t bias = walk->map->bias;
	const struct tacho_fact_key key = { TACHO_FACT_GO_CALLER,
					    { walk->map->image->id },
					    { tacho_walk_code_offset(walk),
					      *walk->chain.next - bias, walk->callee_pc - bias } };
	struct tacho_go_frame callee;
	struct tacho_fact_key by_function = key;
	uint64_t offset;

	by_function.offsets[2] =
		tacho_go_function(walk->map->image, key.offsets[2], &callee) ? callee.start : 0;
	if (!tacho_fact_find(walk->unwinder, &by_function, &offset)) {
		if (!tacho_go_skipped_caller(walk->frame.cpu, walk->map->image, key.offsets[0],
					     key.offsets[1], by_function.offsets[2], &offset))
			offset = 0;
		tacho_fact_add(walk->unwinder, &by_function, offset);
	}
	if (!offset || !tacho_walk_set_pc(walk, offset + bias, false))
		return false;

	static const struct tacho_rules framed = { .has_frame_record = true, .is_go = true };
	walk->rules = &framed;
	return true;
}

static bool find_caller(const struct tacho_walk *walk, bool interrupts, size_t skipped,
			struct tacho_walk *out)
{
	*out = *walk;
	if (walk->chain.left <= skipped ||
	    !tacho_walk_set_pc(out, walk->chain.next[skipped], interrupts) ||
	    tacho_walk_rules(out)->arrival == TACHO_ARRIVAL_NONE)
		return false;
	for (size_t i = 0; i <= skipped; i++)
		tacho_kernel_chain_skip(&out->chain);
	return true;
}

enum tacho_stack_end tacho_kernel_chain_step(struct tacho_walk *walk)
{
	const struct tacho_rules *rules = tacho_walk_rules(walk);
	struct tacho_walk caller;

	if (rules->end == TACHO_STACK_WHOLE)
		return rules->end;
	if (!walk->chain.left || !tacho_walk_owns_frame_pointer(walk, rules)) {
		if (rules->is_go)
			return walk->chain.left && !rules->has_frame_record &&
					       step_to_skipped_go_caller(walk)
				       ? TACHO_STACK_GOES_ON
				       : walk->chain.end;
		/* The C library may keep no frame pointers, but only its start-up code is left. */
		return !walk->interrupted && tacho_rules_at(walk, walk->map,
							    walk->frame.values[TACHO_CFI_PC], true,
							    TACHO_RULES_BASE)
							     ->end == TACHO_STACK_WHOLE
			       ? TACHO_STACK_WHOLE
			       : walk->chain.end;
	}

	/* Looking up the caller's rules may put these out of the cache. */
	const bool interrupts = rules->interrupts, may_link_twice = rules->may_link_twice;
	if (!find_caller(walk, interrupts, 0, &caller) &&
	    !(may_link_twice && find_caller(walk, interrupts, 1, &caller)))
		return walk->chain.end;
	caller.callee_pc = walk->frame.values[TACHO_CFI_PC];
	*walk = caller;
	return TACHO_STACK_GOES_ON;
}

/* The kernel's went astray in C code, but unwinding that has brought back Go's frame pointer. */
static void follow_frame_pointers(struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	uint64_t *words = walk->unwinder->own_chain, fp;
	size_t count = 0;

	if (tacho_frame_register(frame, frame->cpu->fp, &fp))
		return;
	while (fp && count < TACHO_COUNT(walk->unwinder->own_chain) &&
	       !tacho_frame_load(frame, fp + frame->cpu->word, &words[count]) &&
	       !tacho_frame_load(frame, fp, &fp))
		count++;
	walk->chain = (struct tacho_kernel_chain){ .next = words, .left = count };
}

enum tacho_stack_end tacho_kernel_chain_join(struct tacho_walk *walk, enum tacho_stack_end end)
{
	if (tacho_walk_rules(walk)->is_go && walk->rules->source != TACHO_RULE_TABLE) {
		end = TACHO_STACK_COPY_ENDED; /* it has switched stacks */
		if (!walk->chain.left)
			follow_frame_pointers(walk);
	}
	if (!walk->chain.left)
		return end;
	walk->chain.end = end;

	const enum tacho_stack_end joined = tacho_kernel_chain_step(walk);

	/* From here on, what is missing is memory. */
	walk->chain.end = joined ? TACHO_STACK_GOES_ON : TACHO_STACK_COPY_ENDED;
	return joined;
}

bool tacho_kernel_chain_reaches_root(const struct tacho_walk *walk)
{
	struct tacho_walk trial = *walk;
	enum tacho_stack_end end = tacho_kernel_chain_join(&trial, TACHO_STACK_NO_RULE);

	while (!end)
		end = tacho_kernel_chain_step(&trial);
	return end == TACHO_STACK_WHOLE;
}

static bool step_in_leaf(struct tacho_walk *walk, bool may_have_skidded)
{
	if (walk->map->image->spec.kind == TACHO_IMAGE_JIT)
		return false;

	const struct tacho_rules *rules = tacho_walk_rules(walk);

	if (rules->source == TACHO_RULE_FRAME_POINTER || tacho_walk_owns_frame_pointer(walk, rules))
		return false;
	if (!may_have_skidded)
		return !tacho_walk_follow(walk, rules);

	const struct tacho_walk callee = *walk;

	return !tacho_walk_follow(walk, rules) && tacho_walk_link(walk, &callee);
}

struct tacho_error *tacho_kernel_chain_find_skipped(struct tacho_unwinder *unwinder,
						    const struct tacho_maps *maps,
						    const struct tacho_sample *sample,
						    struct tacho_addresses *out,
						    struct tacho_kernel_chain *out_rest)
{
	/* A precise sample's address is older than its stack. */
	const bool may_have_skidded = sample->record->event->attr.precise_ip;
	struct tacho_walk walk;
	enum tacho_stack_end end;
	uint64_t pc;

	*out_rest = tacho_kernel_chain_of(sample);
	if (!out_rest->next)
		return NULL;
	if (!tacho_walk_start(&walk, unwinder, maps, &sample->user_regs, sample->user_stack, &pc,
			      &end)) {
		/* On AArch64, perf records only the link register. */
		if (sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_64 ||
		    !tacho_walk_set_pc(&walk, out_rest->next[-1], true) ||
		    walk.map->image->spec.kind == TACHO_IMAGE_JIT || tacho_walk_rules(&walk)->end ||
		    tacho_walk_rules(&walk)->row.rules[1].load)
			return tacho_unwinder_check(unwinder);
		walk.frame.known |= UINT64_C(1) << TACHO_CFI_PC | UINT64_C(1) << walk.frame.cpu->sp;
	} else if (end) {
		return NULL;
	}
	walk.chain = *out_rest;
	while (step_in_leaf(&walk, may_have_skidded)) {
		if (!tacho_vec_push(out, tacho_walk_caller_address(&walk)))
			return tacho_error_no_memory();
		if (walk.chain.next != out_rest->next)
			*out_rest = walk.chain;
		if (walk.chain.left != out_rest->left) /* it has gone astray: leave it as it is */
			break;
	}
	return tacho_unwinder_check(unwinder);
}
