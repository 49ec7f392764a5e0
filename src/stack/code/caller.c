#include "stack/code/caller.h"

#define STACK_ALIGNMENT 16

static int32_t pushed_by_call(const struct tacho_arch *cpu)
{
	return cpu->link == TACHO_CFI_PC ? cpu->word : 0;
}

void tacho_caller_at_exit(const struct tacho_effects *ahead, uint8_t link, struct tacho_caller *out)
{
	const struct tacho_arch *cpu = ahead->cpu;
	const struct tacho_value sp = ahead->registers[cpu->sp];

	memcpy(out->registers, ahead->registers, sizeof(out->registers));
	out->registers[cpu->sp] = tacho_value_plus(sp, pushed_by_call(cpu));
	out->pc =
		cpu->link == TACHO_CFI_PC ? tacho_effects_load(ahead, sp) : ahead->registers[link];
}

struct meeting {
	const struct tacho_effects *behind, *ahead;
};

static bool through_register(const struct meeting *meeting, struct tacho_value wanted, unsigned reg,
			     struct tacho_value *out)
{
	int64_t distance;

	if (!tacho_value_distance(wanted, meeting->behind->registers[reg], &distance))
		return false;
	*out = tacho_value_plus(meeting->ahead->registers[reg], distance);
	return out->base < TACHO_CFI_REGISTERS;
}

/* Turn a value of `behind` into one of `ahead`, by a register that is near it. */
static bool through_registers(const struct meeting *meeting, struct tacho_value wanted,
			      struct tacho_value *out)
{
	const struct tacho_effects *behind = meeting->behind;
	const struct tacho_arch *cpu = behind->cpu;
	/* With a frame pointer, another path may have left the stack pointer elsewhere. */
	const bool has_fp =
		tacho_value_equal(tacho_effects_load(behind, behind->registers[cpu->fp]),
				  (struct tacho_value){ .base = cpu->fp });

	if ((has_fp && through_register(meeting, wanted, cpu->fp, out)) ||
	    through_register(meeting, wanted, cpu->sp, out))
		return true;
	for (unsigned reg = 0; reg < TACHO_CFI_REGISTERS; reg++)
		if (cpu->preserved >> reg & 1 && through_register(meeting, wanted, reg, out))
			return true;
	return false;
}

static bool through_stack(const struct meeting *meeting, struct tacho_value wanted,
			  struct tacho_value caller_sp, struct tacho_value *out)
{
	const struct tacho_effects *behind = meeting->behind;
	const struct tacho_value entry_sp = { .base = behind->cpu->sp };
	struct tacho_value address;
	int64_t distance, slot;

	for (const struct tacho_stored *at = behind->stored;
	     at < behind->stored + behind->stored_count; at++) {
		if (!tacho_value_distance(wanted, at->value, &distance) ||
		    (distance && wanted.base != entry_sp.base))
			continue;
		if (caller_sp.base != TACHO_VALUE_UNKNOWN &&
		    tacho_value_distance(at->address, entry_sp, &slot))
			address = tacho_value_plus(caller_sp, slot - pushed_by_call(behind->cpu));
		else if (!through_registers(meeting, at->address, &address))
			continue;
		*out = tacho_value_plus(tacho_effects_load(meeting->ahead, address), distance);
		return true;
	}
	return false;
}

/* On another path, a register that was saved may have been changed. */
static bool is_saved(const struct tacho_effects *behind, struct tacho_value value)
{
	int64_t height;

	for (const struct tacho_stored *at = behind->stored;
	     at < behind->stored + behind->stored_count; at++)
		if (tacho_value_equal(at->value, value) &&
		    (!tacho_value_distance(at->address, behind->registers[behind->cpu->sp],
					   &height) ||
		     height >= 0))
			return true;
	return false;
}

static struct tacho_value locate(const struct meeting *meeting, struct tacho_value wanted,
				 struct tacho_value caller_sp)
{
	struct tacho_value found;

	if (wanted.base == meeting->behind->cpu->sp
		    ? through_registers(meeting, wanted, &found)
		    : !is_saved(meeting->behind, wanted) &&
			      through_register(meeting, wanted, wanted.base, &found))
		return found;
	if (through_stack(meeting, wanted, caller_sp, &found))
		return found;
	/* Registers that any call may change come last. */
	for (unsigned reg = 0; reg < TACHO_CFI_REGISTERS; reg++)
		if (through_register(meeting, wanted, reg, &found))
			return found;
	return TACHO_UNKNOWN_VALUE;
}

void tacho_caller_at_meeting(const struct tacho_effects *behind, const struct tacho_effects *ahead,
			     struct tacho_caller *out)
{
	const struct tacho_arch *cpu = behind->cpu;
	const struct meeting meeting = { behind, ahead };
	const struct tacho_value sp =
		locate(&meeting, (struct tacho_value){ cpu->sp, 0, { pushed_by_call(cpu) } },
		       TACHO_UNKNOWN_VALUE);

	for (uint16_t reg = 0; reg < TACHO_CFI_REGISTERS; reg++)
		out->registers[reg] =
			cpu->preserved >> reg & 1
				? locate(&meeting, (struct tacho_value){ .base = reg }, sp)
				: TACHO_UNKNOWN_VALUE;
	out->registers[cpu->sp] = sp;
	out->pc = cpu->link == TACHO_CFI_PC
			  ? tacho_effects_load(ahead, tacho_value_plus(sp, -cpu->word))
			  : out->registers[cpu->link];
}

bool tacho_calls_fit(const struct tacho_effects *effects, struct tacho_value caller_sp)
{
	const struct tacho_arch *cpu = effects->cpu;
	int64_t depth;

	for (const struct tacho_passed_call *call = effects->calls;
	     call < effects->calls + effects->call_count; call++) {
		if (!tacho_value_distance(caller_sp, call->sp, &depth))
			continue;
		if (depth < pushed_by_call(cpu))
			return false;
		/* Only a callee in the same file may be known not to need an aligned stack. */
		if (call->doubt > TACHO_DOUBT_CALL &&
		    (cpu->word == 8 ? depth % STACK_ALIGNMENT : depth == cpu->word))
			return false;
	}
	return true;
}

/* `cfa` is the caller's stack pointer, but for what is added to it after a load. */
static bool add_rule(struct tacho_cfi_row *row, uint8_t target, struct tacho_value value,
		     struct tacho_value cfa)
{
	struct tacho_cfi_rule *rule = &row->rules[row->count++];
	int64_t distance;

	rule->target = target;
	rule->base = TACHO_CFI_LOST;
	if (value.base >= TACHO_CFI_REGISTERS)
		return false;
	if (value.loads && !value.offsets[value.loads] &&
	    !tacho_value_distance(value, cfa, &distance)) {
		rule->load = true;
		value.loads--;
	}
	if (tacho_value_distance(value, cfa, &distance) && distance == (int32_t)distance) {
		rule->base = TACHO_CFI_CFA;
		rule->offset = (int32_t)distance;
	} else if (!value.loads) {
		rule->base = (uint8_t)value.base;
		rule->offset = value.offsets[0];
	}
	return rule->base != TACHO_CFI_LOST;
}

static bool is_a_frame(const struct tacho_arch *cpu, const struct tacho_cfi_row *row)
{
	const struct tacho_cfi_rule *cfa = &row->rules[0], *pc = &row->rules[1];

	if (cfa->base == cpu->sp && !cfa->load && cfa->offset < pushed_by_call(cpu))
		return false;
	if (!pc->load)
		return pc->base < TACHO_CFI_REGISTERS && !pc->offset;
	if (pc->base != TACHO_CFI_CFA || cfa->load)
		return true;
	return pc->offset < 0 && (cfa->base != cpu->sp || -(int64_t)pc->offset <= cfa->offset);
}

bool tacho_caller_row(const struct tacho_arch *cpu, const struct tacho_caller *caller,
		      struct tacho_cfi_row *out)
{
	const struct tacho_value sp = caller->registers[cpu->sp];
	struct tacho_value cfa = sp;

	memset(out, 0, sizeof(*out));
	if (cfa.loads)
		cfa.offsets[cfa.loads] = 0;
	if (!add_rule(out, TACHO_CFI_CFA, cfa, TACHO_UNKNOWN_VALUE) ||
	    !add_rule(out, TACHO_CFI_PC, caller->pc, cfa))
		return false;
	if (!tacho_value_equal(sp, cfa))
		add_rule(out, cpu->sp, sp, cfa);
	for (uint8_t reg = 0; reg < TACHO_CFI_REGISTERS; reg++)
		if (cpu->preserved >> reg & 1 && reg != cpu->link &&
		    !tacho_value_equal(caller->registers[reg], (struct tacho_value){ .base = reg }))
			add_rule(out, reg, caller->registers[reg], cfa);
	return is_a_frame(cpu, out);
}
