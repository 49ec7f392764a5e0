#include "stack/unwind.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "base/intern.h"
#include "base/table.h"
#include "stack/rules.h"

/* A frame pointer farther than this from the stack pointer is no frame pointer. */
#define MAX_FRAME_BYTES (UINT64_C(1) << 20)
#define FETCH_AHEAD_BYTES 1024
#define CACHE_LINE_BYTES 64

struct location {
	uint64_t image_id, offset;
};

struct cached_rules {
	struct location location;
	const struct tacho_rules *rules;
};

struct tacho_unwinder {
	const struct tacho_arch *cpu;
	struct tacho_table cache;
	struct tacho_strings distinct_rules; /* few, so they stay in the CPU's cache */
};

static const struct tacho_arch *find_cpu(const char *arch)
{
	struct utsname host;

	if (arch)
		return tacho_arch_find(arch);
	return uname(&host) == 0 ? tacho_arch_find(host.machine) : NULL;
}

struct tacho_error *tacho_unwinder_new(const char *arch, struct tacho_unwinder **out)
{
	const struct tacho_arch *cpu = find_cpu(arch);

	if (!cpu)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "record with -g, which follows frame pointers",
				       "cannot unwind stacks of %s: only of x86-64 and AArch64",
				       arch ? arch : "this CPU");
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return tacho_error_no_memory();
	(*out)->cpu = cpu;
	(*out)->cache = TACHO_TABLE(struct location, struct cached_rules);
	return NULL;
}

void tacho_unwinder_free(struct tacho_unwinder *unwinder)
{
	if (!unwinder)
		return;
	tacho_table_fini(&unwinder->cache);
	tacho_strings_fini(&unwinder->distinct_rules);
	free(unwinder);
}

const struct tacho_arch *tacho_unwinder_arch(const struct tacho_unwinder *unwinder)
{
	return unwinder->cpu;
}

uint64_t tacho_unwind_registers(void)
{
	const struct tacho_arch *cpu = find_cpu(NULL);
	uint64_t mask = 0;

	for (size_t i = 0; cpu && i < cpu->register_count; i++)
		mask |= UINT64_C(1) << cpu->registers[i].sample_bit;
	return mask;
}

static const struct tacho_rules *learn_rules(struct tacho_unwinder *unwinder,
					     const struct tacho_image *image,
					     const struct location *location)
{
	struct tacho_rules rules;

	tacho_rules_find(unwinder->cpu, image, location->offset, &rules);

	uint32_t id =
		tacho_strings_add(&unwinder->distinct_rules, &rules, tacho_rules_size(&rules));
	struct cached_rules *entry =
		id == TACHO_NO_ID ? NULL : tacho_table_get(&unwinder->cache, location);

	if (!entry)
		return NULL;
	entry->rules = (const void *)tacho_strings_at(&unwinder->distinct_rules, id);
	return entry->rules;
}

/* NULL without memory. */
static const struct tacho_rules *rules_at(struct tacho_unwinder *unwinder,
					  const struct tacho_map *map, uint64_t address)
{
	bool all_alike = map->image->spec.kind == TACHO_IMAGE_JIT;
	struct location location = { map->image->id, all_alike ? 0 : address - map->bias };
	const struct cached_rules *entry = tacho_table_find(&unwinder->cache, &location);

	return TACHO_LIKELY(entry) ? entry->rules : learn_rules(unwinder, map->image, &location);
}

static void load_registers(struct tacho_frame_state *frame, const struct tacho_registers *regs)
{
	uint64_t by_bit[64];
	const uint64_t *value = regs->values;

	for (uint64_t left = regs->mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = *value++;
	for (size_t i = 0; i < frame->cpu->register_count; i++) {
		const struct tacho_arch_register *reg = &frame->cpu->registers[i];

		if (regs->mask >> reg->sample_bit & 1) {
			frame->values[reg->number] = by_bit[reg->sample_bit];
			frame->known |= UINT64_C(1) << reg->number;
		}
	}
}

/*
 * Rules go on naming a register's slot after an epilogue has popped it. The slot is then below the
 * stack pointer or, for a frame pointer that is said to point at its own slot, above the frame.
 */
static bool was_popped(const struct tacho_frame_state *frame, const struct tacho_cfi_rule *rule,
		       uint64_t slot)
{
	return (slot < frame->stack_addr ||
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

/* Make the frame its caller's. A lost register is no failure until a rule needs it. */
static enum tacho_stack_end follow_row(struct tacho_frame_state *frame,
				       const struct tacho_cfi_row *row)
{
	uint64_t values[TACHO_COUNT(row->rules)], lost = 0, found = 0;
	enum tacho_stack_end end = follow_rule(frame, &row->rules[0], &values[0]);

	if (end)
		return end;
	frame->values[TACHO_CFI_CFA] = values[0];
	frame->known |= UINT64_C(1) << TACHO_CFI_CFA;
	for (size_t i = 1; i < row->count; i++) {
		const struct tacho_cfi_rule *rule = &row->rules[i];

		end = follow_rule(frame, rule, &values[i]);
		if (end && rule->target == TACHO_CFI_PC)
			return end;
		*(end ? &lost : &found) |= UINT64_C(1) << rule->target;
	}
	frame->values[frame->cpu->sp] = values[0];
	for (size_t i = 1; i < row->count; i++)
		frame->values[row->rules[i].target] = values[i];
	frame->known = (frame->known | found) & ~lost;
	return TACHO_STACK_GOES_ON;
}

/* The address whose rules and name are the frame's: a call may be its function's last act. */
static uint64_t lookup_address(const struct tacho_walk *walk)
{
	return walk->frame.values[TACHO_CFI_PC] - !walk->interrupted;
}

/* Find the frame's code, taking off the signature that pointer authentication may have added. */
static bool find_code(struct tacho_walk *walk)
{
	for (const uint8_t *bits = walk->frame.cpu->address_bits; *bits; bits++) {
		walk->frame.values[TACHO_CFI_PC] &= UINT64_MAX >> (64 - *bits);

		uint64_t address = lookup_address(walk);

		if (!walk->map || address < walk->map->start || address >= walk->map->end)
			walk->map = tacho_maps_find(walk->maps, address);
		if (walk->map)
			return true;
	}
	return false;
}

static enum tacho_stack_end step_by_row(struct tacho_walk *walk, const struct tacho_cfi_row *row)
{
	struct tacho_frame_state *frame = &walk->frame;
	const uint64_t *sp = &frame->values[frame->cpu->sp], callee_sp = *sp;
	/* The stack pointer must rise, so that every walk ends; a leaf may not have moved it. */
	uint64_t least_rise = !walk->interrupted || row->signal;

	if (callee_sp - frame->stack_addr > frame->stack.size)
		return TACHO_STACK_COPY_ENDED;

	enum tacho_stack_end end = follow_row(frame, row);

	if (end)
		return end;
	if (!frame->values[TACHO_CFI_PC])
		return TACHO_STACK_WHOLE;
	if (*sp < callee_sp + least_rise && !(row->signal && *sp < frame->stack_addr))
		return TACHO_STACK_BAD_FRAME;
	walk->interrupted = row->signal;
	return find_code(walk) ? TACHO_STACK_GOES_ON : TACHO_STACK_BAD_FRAME;
}

/* JIT code is free to use the frame pointer for data, so take only what looks like a frame. */
static enum tacho_stack_end step_by_frame_pointer(struct tacho_walk *walk,
						  const struct tacho_cfi_row *row)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	uint64_t fp = walk->frame.values[cpu->fp];

	if (fp % 8 || fp - walk->frame.values[cpu->sp] > MAX_FRAME_BYTES)
		return TACHO_STACK_NO_RULE;

	enum tacho_stack_end end = step_by_row(walk, row);

	return end && end != TACHO_STACK_COPY_ENDED ? TACHO_STACK_NO_RULE : end;
}

static enum tacho_stack_end step(struct tacho_walk *walk, const struct tacho_rules *rules)
{
	if (rules->end)
		return rules->end;
	return rules->by_frame_pointer ? step_by_frame_pointer(walk, &rules->row)
				       : step_by_row(walk, &rules->row);
}

/* Each frame's address comes from the one before, so its miss would wait for that one's. */
static void fetch_stack(struct tacho_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->frame;
	const uint64_t at = frame->values[frame->cpu->sp] - frame->stack_addr;
	const uint64_t end = TACHO_MIN(at + FETCH_AHEAD_BYTES, frame->stack.size);

	for (walk->fetched = TACHO_MAX(walk->fetched, at); walk->fetched < end;
	     walk->fetched += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)frame->stack.data + walk->fetched);
}

static TACHO_HOT_INLINE struct tacho_error *step_by_rules(struct tacho_walk *walk,
							  uint64_t *address,
							  enum tacho_stack_end *out_end)
{
	const struct tacho_rules *rules = rules_at(walk->unwinder, walk->map, lookup_address(walk));

	if (!rules)
		return tacho_error_no_memory();
	fetch_stack(walk);
	/* A handler returns to the first instruction of its trampoline. */
	*address += rules->row.signal && !walk->interrupted;
	*out_end = step(walk, rules);
	return NULL;
}

struct tacho_error *tacho_walk_step(struct tacho_walk *walk, uint64_t *address,
				    enum tacho_stack_end *out_end)
{
	return step_by_rules(walk, address, out_end);
}

enum tacho_stack_end tacho_walk_move(struct tacho_walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct tacho_frame_state *frame = &walk->frame;

	if (sp < frame->values[frame->cpu->sp] + !walk->interrupted)
		return TACHO_STACK_BAD_FRAME;
	frame->values[TACHO_CFI_PC] = pc;
	frame->values[frame->cpu->sp] = sp;
	frame->values[frame->cpu->fp] = fp;
	frame->known = UINT64_C(1) << TACHO_CFI_PC | UINT64_C(1) << frame->cpu->sp |
		       UINT64_C(1) << frame->cpu->fp;
	walk->interrupted = false;
	return find_code(walk) ? TACHO_STACK_GOES_ON : TACHO_STACK_BAD_FRAME;
}

bool tacho_walk_start(struct tacho_walk *walk, struct tacho_unwinder *unwinder,
		      const struct tacho_maps *maps, const struct tacho_registers *regs,
		      struct tacho_bytes stack, uint64_t *out_pc, enum tacho_stack_end *out_end)
{
	*walk = (struct tacho_walk){ .frame = { .cpu = unwinder->cpu, .stack = stack },
				     .unwinder = unwinder,
				     .maps = maps,
				     .interrupted = true };
	*out_end = TACHO_STACK_UNCHECKED;
	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE) /* a kernel thread */
		return false;
	load_registers(&walk->frame, regs);
	*out_end = tacho_frame_register(&walk->frame, TACHO_CFI_PC, out_pc);
	if (*out_end)
		return false;
	if (regs->abi != PERF_SAMPLE_REGS_ABI_64)
		*out_end = TACHO_STACK_NO_RULE;
	else if (!find_code(walk))
		*out_end = TACHO_STACK_NO_IMAGE;
	else
		*out_end = tacho_frame_register(&walk->frame, unwinder->cpu->sp,
						&walk->frame.stack_addr);
	return true;
}

struct tacho_error *tacho_unwind(struct tacho_unwinder *unwinder, const struct tacho_maps *maps,
				 const struct tacho_registers *regs, struct tacho_bytes stack,
				 struct tacho_addresses *out, enum tacho_stack_end *out_end)
{
	struct tacho_walk walk;
	uint64_t address;

	if (!tacho_walk_start(&walk, unwinder, maps, regs, stack, &address, out_end))
		return NULL;
	for (; tacho_vec_push(out, address); address = tacho_walk_caller_address(&walk)) {
		if (!*out_end)
			TACHO_TRY(step_by_rules(&walk, tacho_vec_last(out), out_end));
		if (*out_end)
			return NULL;
	}
	return tacho_error_no_memory();
}
