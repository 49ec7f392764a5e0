#include "stack/step.h"

#include <linux/perf_event.h>

/* A frame pointer farther than this from the stack pointer is no frame pointer. */
#define MAX_FRAME_BYTES (UINT64_C(1) << 20)
#define STACK_ALIGNMENT 16
#define FETCH_AHEAD_BYTES 512

/*
 * Rules go on naming a register's slot after an epilogue has popped it. The slot is then below the
 * stack pointer or, for a frame pointer that is said to point at its own slot, above the frame.
 */
static bool was_popped(const struct tacho_frame_state *frame, const struct tacho_cfi_rule *rule,
		       uint64_t slot)
{
	return ((slot < frame->stack_addr && slot < frame->values[frame->cpu->sp]) ||
		(rule->op_count && slot == frame->values[rule->target] &&
		 slot >= frame->values[TACHO_CFI_CFA])) &&
	       rule->target < TACHO_CFI_REGISTERS;
}

static TACHO_HOT_INLINE enum tacho_stack_end follow_rule(const struct tacho_frame_state *frame,
							 const struct tacho_cfi_rule *rule,
							 uint64_t *out)
{
	enum tacho_stack_end end;

	if (TACHO_UNLIKELY(rule->op_count)) {
		end = tacho_frame_evaluate(frame, rule->ops, rule->op_count, out);
	} else {
		end = tacho_frame_register(frame, rule->base, out);
		*out += (uint64_t)rule->offset;
	}
	if (end || !rule->load)
		return end;
	if (TACHO_UNLIKELY(was_popped(frame, rule, *out)))
		return tacho_frame_register(frame, rule->target, out);
	return tacho_frame_load(frame, *out, out);
}

static TACHO_HOT_INLINE enum tacho_stack_end find_return_address(struct tacho_frame_state *frame,
								 const struct tacho_cfi_row *row,
								 uint64_t *out)
{
	uint64_t cfa;
	const enum tacho_stack_end end = follow_rule(frame, &row->rules[0], &cfa);

	if (end)
		return end;
	frame->values[TACHO_CFI_CFA] = cfa;
	frame->known |= UINT64_C(1) << TACHO_CFI_CFA;
	return follow_rule(frame, &row->rules[1], out);
}

/* The mapping of the code at *pc, taking off the signature that pointer authentication may add. */
static TACHO_HOT_INLINE const struct tacho_map *find_code(const struct tacho_walk *walk,
							  uint64_t *pc, bool interrupted)
{
	const struct tacho_map *map = walk->map;

	for (const uint8_t *bits = walk->frame.cpu->address_bits; *bits; bits++) {
		*pc &= UINT64_MAX >> (64 - *bits);

		/* A call may be its function's last act. */
		const uint64_t address = *pc - !interrupted;

		if (!map || address < map->start || address >= map->end)
			map = tacho_maps_find(walk->maps, address);
		if (map)
			break;
	}
	return map;
}

bool tacho_walk_set_pc(struct tacho_walk *walk, uint64_t pc, bool interrupted)
{
	const struct tacho_map *map = find_code(walk, &pc, interrupted);

	if (!map)
		return false;
	walk->frame.values[TACHO_CFI_PC] = pc;
	walk->map = map;
	walk->rules = NULL;
	walk->interrupted = interrupted;
	return true;
}

static void load_registers(struct tacho_frame_state *frame, const struct tacho_registers *regs)
{
	uint64_t by_bit[64];
	const uint64_t *value = regs->values;
	const uint64_t width = UINT64_MAX >> (64 - 8 * frame->cpu->word);

	for (uint64_t left = regs->mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = *value++;
	for (size_t i = 0; i < frame->cpu->register_count; i++) {
		const struct tacho_arch_register *reg = &frame->cpu->registers[i];

		if (regs->mask >> reg->sample_bit & 1) {
			frame->values[reg->number] = by_bit[reg->sample_bit] & width;
			frame->known |= UINT64_C(1) << reg->number;
		}
	}
}

bool tacho_walk_start(struct tacho_walk *walk, struct tacho_unwinder *unwinder,
		      const struct tacho_maps *maps, const struct tacho_registers *regs,
		      struct tacho_bytes stack, uint64_t *out_pc, enum tacho_stack_end *out_end)
{
	const struct tacho_arch *cpu =
		regs->abi == PERF_SAMPLE_REGS_ABI_64 ? unwinder->cpu : unwinder->narrow_cpu;

	*walk = (struct tacho_walk){
		.frame = { .cpu = cpu ? cpu : unwinder->cpu, .stack = stack, .far = unwinder->far },
		.unwinder = unwinder,
		.maps = maps,
		.interrupted = true
	};
	*out_end = TACHO_STACK_UNCHECKED;
	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE) /* a kernel thread */
		return false;
	load_registers(&walk->frame, regs);
	*out_end = tacho_frame_register(&walk->frame, TACHO_CFI_PC, out_pc);
	if (*out_end)
		return false;
	if (!cpu)
		*out_end = TACHO_STACK_NO_RULE;
	else if (!tacho_walk_set_pc(walk, *out_pc, true))
		*out_end = TACHO_STACK_NO_IMAGE;
	else
		*out_end = tacho_frame_register(&walk->frame, cpu->sp, &walk->frame.stack_addr);
	return true;
}

bool tacho_walk_owns_frame_pointer(const struct tacho_walk *walk, const struct tacho_rules *rules)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const struct tacho_cfi_rule *cfa = &rules->row.rules[0], *pc = &rules->row.rules[1];
	const struct tacho_arch *cpu = frame->cpu;

	/* A prologue saves the old frame pointer before it sets the new one. */
	if (!rules->has_frame_record || !walk->interrupted || rules->end || cfa->op_count ||
	    cfa->base != cpu->sp)
		return rules->has_frame_record;
	return frame->values[cpu->sp] + (uint64_t)((int64_t)cfa->offset + pc->offset) ==
	       frame->values[cpu->fp] + cpu->word;
}

/* Keep the kernel's chain at the frame that a step is about to reach, for as long as they agree. */
static void advance_chain(struct tacho_walk *walk, const struct tacho_rules *rules, uint64_t pc,
			  uint64_t fp)
{
	const struct tacho_frame_state *frame = &walk->frame;
	struct tacho_kernel_chain *chain = &walk->chain;
	/* Signed addresses may differ in all but their low bits. */
	const bool agrees = (uint32_t)*chain->next == (uint32_t)pc;
	uint64_t recorded = 0;

	if (rules->row.signal && frame->cpu->link != TACHO_CFI_PC) {
		tacho_kernel_chain_skip(chain); /* the kernel's record of the link register */
	} else if (tacho_walk_owns_frame_pointer(walk, rules)) {
		if (agrees)
			tacho_kernel_chain_skip(chain);
		else
			chain->left = 0;
	} else if (fp != frame->values[frame->cpu->fp]) {
		chain->left = 0;
	} else if (agrees && frame->values[frame->cpu->sp] == frame->stack_addr) {
		/* From Linux 6.12, the chain has the caller of a function with a probe at its
		 * start. */
		if (tacho_frame_load(frame, fp + frame->cpu->word, &recorded) || recorded != pc)
			tacho_kernel_chain_skip(chain);
	}
}

static TACHO_HOT_INLINE bool can_arrive(const struct tacho_rules *callee,
					const struct tacho_rules *caller)
{
	return caller->arrival != TACHO_ARRIVAL_NONE || callee->interrupts;
}

/* A direct call of a compiled function belongs to a frame that a stale or a guessed rule has
 * skipped. */
static bool can_call_generated(const struct tacho_walk *walk, const struct tacho_map *map,
			       uint64_t pc, const struct tacho_rules *caller)
{
	const struct tacho_code_range any = { walk->map->image, 0, 1 };

	if (map->image->spec.kind != TACHO_IMAGE_ELF || caller->source != TACHO_RULE_TABLE ||
	    caller->arrival != TACHO_ARRIVAL_CALL ||
	    tacho_unwinder_link(walk->unwinder, walk->frame.cpu, map->image, pc - map->bias, &any))
		return true;
	walk->unwinder->doubts_generated = true;
	return false;
}

/* To check a caller. They can be slow to find, and a runtime's reader may never ask for them. */
static bool needs_rules(const struct tacho_walk *walk, const struct tacho_rules *callee,
			const struct tacho_map *map, uint64_t pc)
{
	if (map->image->spec.kind == TACHO_IMAGE_JIT)
		return callee->source == TACHO_RULE_DERIVED || callee->source == TACHO_RULE_WEAK;
	if (!walk->has_readers || walk->map->image->spec.kind == TACHO_IMAGE_JIT)
		return true;

	const struct tacho_machine_code code =
		tacho_machine_code_at(walk->frame.cpu, map->image, pc - map->bias - 1);
	uint64_t call;

	return !tacho_machine_code_call_before(&code, pc - map->bias, &call);
}

/* A lost register is no failure until a rule needs it. */
static TACHO_HOT_INLINE enum tacho_stack_end arrive(struct tacho_walk *walk,
						    const struct tacho_rules *rules, uint64_t pc)
{
	struct tacho_frame_state *frame = &walk->frame;
	const struct tacho_arch *cpu = frame->cpu;
	const struct tacho_cfi_row *row = &rules->row;
	uint64_t values[TACHO_COUNT(row->rules)], lost = 0, found = 0;
	uint64_t sp = frame->values[TACHO_CFI_CFA], fp = frame->values[cpu->fp];

	for (size_t i = 2; i < row->count; i++) {
		const struct tacho_cfi_rule *rule = &row->rules[i];

		*(follow_rule(frame, rule, &values[i]) ? &lost : &found) |= UINT64_C(1)
									    << rule->target;
		sp = rule->target == cpu->sp ? values[i] : sp;
		fp = rule->target == cpu->fp ? values[i] : fp;
	}
	/* The stack pointer must rise, so that every walk ends; a leaf may not have moved it. */
	if (sp < frame->values[cpu->sp] + (!walk->interrupted || rules->interrupts) &&
	    !(row->signal && sp < frame->stack_addr))
		return TACHO_STACK_BAD_FRAME;
	if (TACHO_UNLIKELY(rules->source == TACHO_RULE_WEAK) && sp % STACK_ALIGNMENT)
		return TACHO_STACK_BAD_FRAME;

	const struct tacho_map *map = find_code(walk, &pc, rules->interrupts);
	const struct tacho_rules *next;

	if (!map)
		return TACHO_STACK_BAD_FRAME;
	next = tacho_rules_known(walk, map, pc, !rules->interrupts, TACHO_RULES_FIRST);
	if (TACHO_UNLIKELY(!next) && needs_rules(walk, rules, map, pc))
		next = tacho_rules_at(walk, map, pc, !rules->interrupts, TACHO_RULES_FIRST);
	if (next) {
		if (!can_arrive(rules, next) ||
		    (TACHO_UNLIKELY(walk->map->image->spec.kind == TACHO_IMAGE_JIT) &&
		     !can_call_generated(walk, map, pc, next)))
			return TACHO_STACK_BAD_FRAME;
	}
	if (walk->chain.left)
		advance_chain(walk, rules, pc, fp);
	walk->callee_pc = frame->values[TACHO_CFI_PC];
	for (size_t i = 2; i < row->count; i++)
		frame->values[row->rules[i].target] = values[i];
	frame->values[cpu->sp] = sp;
	frame->values[TACHO_CFI_PC] = pc;
	frame->known = (frame->known | found) & ~lost;
	walk->map = map;
	walk->rules = next;
	walk->interrupted = rules->interrupts;
	return TACHO_STACK_GOES_ON;
}

/* JIT code is free to use the frame pointer for data, so take only what looks like a frame. */
static bool may_have_frame_pointer(const struct tacho_frame_state *frame)
{
	const uint64_t fp = frame->values[frame->cpu->fp];

	return fp % frame->cpu->word == 0 && fp - frame->values[frame->cpu->sp] <= MAX_FRAME_BYTES;
}

/* A fiber may start with a return address of 0, but a wrong rule can find a 0 anywhere. */
static enum tacho_stack_end end_at_zero(const struct tacho_walk *walk,
					const struct tacho_rules *rules)
{
	struct tacho_walk trial = *walk;
	uint64_t pc;

	if (rules->source != TACHO_RULE_TABLE)
		return TACHO_STACK_BAD_FRAME;
	if (rules->is_go || rules->row.rules[1].op_count || !rules->row.rules[1].load)
		return TACHO_STACK_WHOLE;

	const struct tacho_rules *second =
		tacho_rules_at(walk, walk->map, walk->frame.values[TACHO_CFI_PC],
			       !walk->interrupted, TACHO_RULES_SECOND);

	return second->end == TACHO_STACK_WHOLE ||
			       (tacho_walk_return_address(&trial, second, &pc) && !pc)
		       ? TACHO_STACK_WHOLE
		       : TACHO_STACK_BAD_FRAME;
}

enum tacho_stack_end tacho_walk_follow(struct tacho_walk *walk, const struct tacho_rules *rules)
{
	struct tacho_frame_state *frame = &walk->frame;
	uint64_t pc = 0;

	if (rules->end)
		return rules->end;
	if (TACHO_UNLIKELY(rules->source == TACHO_RULE_FRAME_POINTER) &&
	    !may_have_frame_pointer(frame))
		return TACHO_STACK_NO_RULE;
	/* After a signal on another stack, a leaf's caller may still be in a register. */
	if (frame->values[frame->cpu->sp] - frame->stack_addr > frame->stack.size &&
	    (rules->row.rules[1].load || !walk->interrupted) && !frame->far.word_at)
		return TACHO_STACK_COPY_ENDED;

	enum tacho_stack_end end = find_return_address(frame, &rules->row, &pc);

	if (!end)
		end = TACHO_LIKELY(pc) ? arrive(walk, rules, pc) : end_at_zero(walk, rules);
	if (TACHO_LIKELY(!end || rules->source == TACHO_RULE_TABLE))
		return end;
	if (end == TACHO_STACK_COPY_ENDED ||
	    (end == TACHO_STACK_BAD_FRAME && !(frame->known >> rules->row.rules[0].base & 1)))
		return end;
	return TACHO_STACK_NO_RULE;
}

static TACHO_HOT_INLINE const struct tacho_rules *rules_after_call(const struct tacho_walk *walk,
								   const struct tacho_map *map,
								   uint64_t pc)
{
	const uint64_t offset = pc - map->bias;
	const uint32_t image_id = map->image->id;
	struct tacho_recent_return *recent =
		&walk->unwinder->recent[(uint32_t)((offset + image_id) * 0x9e3779b1) >>
					(32 - TACHO_RECENT_RETURN_BITS)];

	if (TACHO_LIKELY(recent->offset == offset && recent->image_id == image_id && recent->rules))
		return recent->rules;

	const struct tacho_rules *rules = tacho_rules_known(walk, map, pc, true, TACHO_RULES_FIRST);
	if (offset <= UINT32_MAX)
		*recent = (struct tacho_recent_return){ image_id, (uint32_t)offset, rules };
	return rules;
}

static TACHO_HOT_INLINE uint64_t word_at(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static __attribute__((noinline)) void advance_chain_plainly(struct tacho_walk *walk,
							    const char *cfa_bytes, uint64_t pc)
{
	const struct tacho_cfi_row *row = &walk->rules->row;
	const struct tacho_frame_state *frame = &walk->frame;
	uint64_t fp = frame->values[frame->cpu->fp];

	for (size_t i = 2; i < row->count; i++)
		if (row->rules[i].target == frame->cpu->fp)
			fp = word_at(cfa_bytes + row->rules[i].offset);
	advance_chain(walk, walk->rules, pc, fp);
}

/* It leaves every doubt to tacho_walk_follow, and otherwise does just what that would. */
void tacho_walk_follow_plain(struct tacho_walk *walk, struct tacho_addresses *out)
{
	struct tacho_frame_state *frame = &walk->frame;
	const unsigned sp = frame->cpu->sp;
	const uint64_t mask = UINT64_MAX >> (64 - frame->cpu->address_bits[0]);
	const uint64_t stack_addr = frame->stack_addr;
	const struct tacho_bytes stack = frame->stack;
	const struct tacho_rules *rules = tacho_walk_rules(walk);
	const struct tacho_map *map = walk->map;
	size_t count = out->count;

	if (frame->values[sp] < stack_addr)
		return;
	for (const size_t room = TACHO_MIN(out->capacity, TACHO_MAX_UNWOUND_FRAMES);
	     rules->plain_bytes && count < room;) {
		const struct tacho_cfi_rule *rule = rules->row.rules;
		const uint64_t cfa = frame->values[rule->base] + (uint64_t)rule->offset;

		if (!(frame->known >> rule->base & 1) || cfa - stack_addr > stack.size ||
		    cfa < frame->values[sp] + rules->plain_bytes)
			break;

		const char *bytes = (const char *)stack.data + (cfa - stack_addr);
		const uint64_t pc = word_at(bytes + rule[1].offset) & mask;

		__builtin_prefetch(bytes + FETCH_AHEAD_BYTES);
		if (TACHO_UNLIKELY(pc - 1 - map->start >= map->end - map->start) &&
		    (!pc || !(map = tacho_maps_find(walk->maps, pc - 1))))
			break;

		const struct tacho_rules *next = rules_after_call(walk, map, pc);
		if (!next || next->arrival == TACHO_ARRIVAL_NONE)
			break;
		if (walk->chain.left)
			advance_chain_plainly(walk, bytes, pc);
		for (const struct tacho_cfi_rule *saved = rule + 2, *end = rule + rules->row.count;
		     saved < end; saved++)
			frame->values[saved->target] = word_at(bytes + saved->offset);
		walk->callee_pc = frame->values[TACHO_CFI_PC];
		frame->values[TACHO_CFI_CFA] = frame->values[sp] = cfa;
		frame->values[TACHO_CFI_PC] = out->items[count++] = pc;
		frame->known |= rules->plain_loaded | UINT64_C(1) << TACHO_CFI_CFA;
		walk->map = map;
		walk->rules = rules = next;
		walk->interrupted = false;
	}
	out->count = count;
}

bool tacho_walk_return_address(struct tacho_walk *walk, const struct tacho_rules *rules,
			       uint64_t *out)
{
	return !rules->end && !find_return_address(&walk->frame, &rules->row, out);
}

enum tacho_stack_end tacho_walk_follow_to(struct tacho_walk *walk, const struct tacho_rules *rules,
					  uint64_t pc)
{
	uint64_t replaced;

	return tacho_walk_return_address(walk, rules, &replaced) ? arrive(walk, rules, pc)
								 : TACHO_STACK_BAD_FRAME;
}

bool tacho_walk_has_caller(const struct tacho_walk *walk)
{
	struct tacho_walk caller = *walk;

	return !tacho_walk_follow(&caller, tacho_walk_rules(&caller)) &&
	       (tacho_walk_rules(&caller)->arrival == TACHO_ARRIVAL_PLANTED ||
		tacho_walk_link(&caller, walk));
}
