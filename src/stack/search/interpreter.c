/*
 * A tracing JIT's code has no return address of its own. It runs on top of the frame of the
 * function that entered the interpreter, which set up that frame and then jumped through a pointer.
 */
#include "stack/search/search.h"

/* Of a trace's own values and the interpreter's frame together. */
#define MAX_FRAME_BYTES 1536
#define MAX_ENTRY_NODES 256

/* Where the function that is called before `after` jumps away with its frame in place, or 0. */
static uint64_t find_dispatch(const struct tacho_walk *caller)
{
	const struct tacho_arch *cpu = caller->frame.cpu;
	const struct tacho_image *image = caller->map->image;
	const struct tacho_machine_code code =
		tacho_machine_code_at(cpu, image, tacho_walk_code_offset(caller));
	TACHO_LOCAL(tacho_paths)
	paths = { &code, &caller->unwinder->callees, TACHO_DOUBT_UNKNOWN_CALL, MAX_ENTRY_NODES,
		  .depth = 0 };
	struct tacho_insn at;
	uint64_t entry;

	if (!tacho_call_target(cpu, image, tacho_walk_offset(caller), &entry))
		return 0;
	tacho_paths_start(&paths, entry);
	for (uint32_t id; (id = tacho_paths_next(&paths, &at)) != TACHO_NO_ID;) {
		const uint64_t offset = tacho_paths_at(&paths, id)->offset;

		if (at.flow != TACHO_INSN_JUMP || at.aim != TACHO_AIM_POINTER)
			continue;

		const struct tacho_rules *rules = tacho_rules_at(
			caller, caller->map, offset + caller->map->bias, false, TACHO_RULES_FIRST);
		const struct tacho_cfi_rule *cfa = &rules->row.rules[0], *pc = cfa + 1;

		if (!rules->end && !cfa->op_count && !cfa->load && cfa->offset > cpu->word &&
		    (cfa->base == cpu->sp || cfa->base == cpu->fp) && pc->load &&
		    pc->base == TACHO_CFI_CFA)
			return offset;
	}
	return 0;
}

static uint64_t dispatch_of(const struct tacho_walk *caller)
{
	const struct tacho_fact_key key = { TACHO_FACT_DISPATCH,
					    { caller->map->image->id },
					    { tacho_walk_offset(caller) } };
	uint64_t offset;

	if (!tacho_fact_find(caller->unwinder, &key, &offset)) {
		offset = find_dispatch(caller);
		tacho_fact_add(caller->unwinder, &key, offset);
	}
	return offset;
}

static bool is_return_address(struct tacho_walk *walk, uint64_t word)
{
	return tacho_walk_set_pc(walk, word, false) &&
	       walk->map->image->spec.kind == TACHO_IMAGE_ELF &&
	       tacho_walk_rules(walk)->arrival == TACHO_ARRIVAL_CALL;
}

/* Then the JIT code was called after all, by frames that this search would leave out. */
static bool has_called(const struct tacho_walk *interpreter, uint64_t lowest)
{
	const struct tacho_frame_state *frame = &interpreter->frame;
	const uint64_t sp = frame->values[frame->cpu->sp];
	const struct tacho_code_range function =
		tacho_function_range(interpreter->map->image, tacho_walk_offset(interpreter));
	uint64_t word;

	if (frame->cpu->link == TACHO_CFI_PC)
		lowest = TACHO_MAX(lowest, sp - frame->cpu->word);
	for (uint64_t slot = lowest; slot < sp && !tacho_frame_load(frame, slot, &word);
	     slot += frame->cpu->word) {
		struct tacho_walk trial = *interpreter;

		if (is_return_address(&trial, word) && trial.map == interpreter->map &&
		    tacho_walk_code_offset(&trial) - function.start < function.end - function.start)
			return true;
	}
	return false;
}

/* Put the walk in the interpreter whose return address is at `slot`, if it is one. */
static bool try_slot(struct tacho_walk *walk, uint64_t slot, uint64_t word)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	const uint64_t lowest = walk->frame.values[cpu->sp];
	struct tacho_walk trial = *walk;
	const uint64_t dispatch = is_return_address(&trial, word) ? dispatch_of(&trial) : 0;

	if (!dispatch || !tacho_walk_set_pc(&trial, dispatch + trial.map->bias, true))
		return false;

	/* A trace leaves through code of the interpreter's own, with its values still on the stack.
	 */
	if (walk->map->image->spec.kind != TACHO_IMAGE_JIT &&
	    (trial.map != walk->map ||
	     tacho_function_range(walk->map->image, dispatch).start !=
		     tacho_function_range(walk->map->image, tacho_walk_code_offset(walk)).start ||
	     walk->frame.values[TACHO_CFI_PC] == trial.frame.values[TACHO_CFI_PC]))
		return false;

	const struct tacho_cfi_rule *cfa = &tacho_walk_rules(&trial)->row.rules[0];
	const uint64_t base = slot - (uint64_t)((int64_t)cfa[1].offset + cfa->offset);

	trial.frame.values[cfa->base] = base;
	trial.frame.known |= UINT64_C(1) << cfa->base;
	trial.chain.left = 0;
	if (base < lowest || has_called(&trial, lowest))
		return false;

	/* An old return address would seldom have a caller of its own in the right place. */
	struct tacho_walk caller = trial;
	if (tacho_walk_follow(&caller, trial.rules) || !tacho_walk_has_caller(&caller))
		return false;
	*walk = trial;
	return true;
}

bool tacho_search_interpreter_frame(struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const uint64_t sp = frame->values[frame->cpu->sp];
	uint64_t word;

	for (uint64_t slot = sp;
	     slot - sp < MAX_FRAME_BYTES && !tacho_frame_load(frame, slot, &word);
	     slot += frame->cpu->word)
		if (tacho_maps_find(walk->maps, word) && try_slot(walk, slot, word))
			return true;
	return false;
}
