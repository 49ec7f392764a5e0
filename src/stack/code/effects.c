#include "stack/code/effects.h"

struct tacho_value tacho_value_plus(struct tacho_value value, int64_t offset)
{
	if (value.base == TACHO_VALUE_UNKNOWN ||
	    __builtin_add_overflow(value.offsets[value.loads], offset, &value.offsets[value.loads]))
		return TACHO_UNKNOWN_VALUE;
	return value;
}

bool tacho_value_distance(struct tacho_value a, struct tacho_value b, int64_t *out)
{
	*out = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
	return a.base == b.base && a.base != TACHO_VALUE_UNKNOWN && a.loads == b.loads &&
	       memcmp(a.offsets, b.offsets, a.loads * sizeof(*a.offsets)) == 0;
}

static size_t find_stored(const struct tacho_effects *effects, struct tacho_value address)
{
	size_t i = 0;

	while (i < effects->stored_count && !tacho_value_equal(effects->stored[i].address, address))
		i++;
	return i;
}

struct tacho_value tacho_effects_load(const struct tacho_effects *effects,
				      struct tacho_value address)
{
	const size_t i = find_stored(effects, address);

	if (i < effects->stored_count)
		return effects->stored[i].value;
	if (address.base >= TACHO_CFI_REGISTERS || ++address.loads == TACHO_COUNT(address.offsets))
		return TACHO_UNKNOWN_VALUE;
	return address;
}

static bool is_on_stack(const struct tacho_effects *effects, struct tacho_value address)
{
	int64_t unused;

	return (address.base == effects->cpu->sp && !address.loads) ||
	       tacho_value_distance(address, effects->registers[effects->cpu->sp], &unused) ||
	       tacho_value_distance(address, effects->registers[effects->cpu->fp], &unused);
}

static void store(struct tacho_effects *effects, struct tacho_value address,
		  struct tacho_value value)
{
	const size_t i = find_stored(effects, address);
	const bool may_matter = value.base != TACHO_VALUE_UNKNOWN &&
				value.base != TACHO_VALUE_CONSTANT &&
				(!value.loads || value.base == address.base);

	if (i == effects->stored_count) {
		if (!may_matter || i == TACHO_COUNT(effects->stored) ||
		    !is_on_stack(effects, address))
			return;
		effects->stored_count++;
	}
	effects->stored[i] = (struct tacho_stored){ address, value };
}

static struct tacho_value value_of(const struct tacho_effects *effects, uint8_t reg,
				   uint16_t otherwise)
{
	return reg < TACHO_CFI_REGISTERS ? effects->registers[reg]
					 : (struct tacho_value){ .base = otherwise };
}

static struct tacho_value result_of(const struct tacho_effects *effects,
				    const struct tacho_operation *operation)
{
	const struct tacho_value base = value_of(effects, operation->base, TACHO_VALUE_CONSTANT);

	if (operation->kind == TACHO_OPERATION_SET)
		return tacho_value_plus(base, operation->value);
	if (operation->kind == TACHO_OPERATION_LOAD)
		return tacho_effects_load(effects, tacho_value_plus(base, operation->value));
	return base.base == TACHO_VALUE_CONSTANT
		       ? tacho_value_plus(effects->registers[operation->reg],
					  (int64_t)base.offsets[0] * operation->value)
		       : TACHO_UNKNOWN_VALUE;
}

static void pass_call(struct tacho_effects *effects, uint8_t doubt)
{
	const struct tacho_arch *cpu = effects->cpu;
	size_t i = 0;

	while (i < effects->call_count &&
	       !tacho_value_equal(effects->calls[i].sp, effects->registers[cpu->sp]))
		i++;
	if (i == effects->call_count && i < TACHO_COUNT(effects->calls))
		effects->calls[effects->call_count++] =
			(struct tacho_passed_call){ .sp = effects->registers[cpu->sp] };
	if (i < effects->call_count)
		effects->calls[i].doubt = TACHO_MAX(effects->calls[i].doubt, doubt);

	/* Code that relies on other registers after a call knows that the callee keeps them. */
	if (cpu->link != TACHO_CFI_PC)
		effects->registers[cpu->link] = TACHO_UNKNOWN_VALUE;
	if (effects->registers[0].base != TACHO_VALUE_CONSTANT) /* as a stack probe's argument is */
		effects->registers[0] = TACHO_UNKNOWN_VALUE;
}

static void apply(struct tacho_effects *effects, const struct tacho_insn *instruction)
{
	struct tacho_value *sp = &effects->registers[effects->cpu->sp];

	for (size_t i = 0; i < instruction->count; i++) {
		const struct tacho_operation *operation = &instruction->operations[i];

		if (operation->kind == TACHO_OPERATION_STORE)
			store(effects,
			      tacho_value_plus(effects->registers[operation->base],
					       operation->value),
			      value_of(effects, operation->reg, TACHO_VALUE_UNKNOWN));
		else
			effects->registers[operation->reg] = result_of(effects, operation);
	}
	for (uint32_t left = instruction->clobbers; left; left &= left - 1)
		effects->registers[__builtin_ctz(left)] = TACHO_UNKNOWN_VALUE;
	if (sp->base == TACHO_VALUE_UNKNOWN || sp->base == TACHO_VALUE_CONSTANT)
		*sp = (struct tacho_value){ .base = effects->made++ };
}

static bool loads_saved_register(const struct tacho_arch *cpu, const struct tacho_insn *instruction)
{
	for (size_t i = 0; i < instruction->count; i++)
		if (instruction->operations[i].kind == TACHO_OPERATION_LOAD &&
		    instruction->operations[i].base == cpu->sp &&
		    cpu->preserved >> instruction->operations[i].reg & 1)
			return true;
	return false;
}

bool tacho_effects_of(const struct tacho_paths *paths, uint32_t id, struct tacho_effects *out)
{
	const struct tacho_arch *cpu = paths->code->cpu;
	TACHO_LOCAL_VEC(uint32_t) ids = { 0 };
	struct tacho_insn instruction;
	bool has_loaded = false;
	int64_t rise;

	for (; id != TACHO_NO_ID; id = tacho_paths_at(paths, id)->parent)
		if (!tacho_vec_push(&ids, id))
			return false;
	out->cpu = cpu;
	out->stored_count = out->call_count = 0;
	out->made = TACHO_VALUE_MADE;
	out->restores = false;
	for (uint16_t i = 0; i < TACHO_CFI_REGISTERS; i++)
		out->registers[i] = (struct tacho_value){ .base = i };
	for (size_t i = ids.count; i > 1; i--) {
		const struct tacho_value sp = out->registers[cpu->sp];

		tacho_machine_code_decode(
			paths->code, tacho_paths_at(paths, ids.items[i - 1])->offset, &instruction);
		apply(out, &instruction);
		has_loaded |= loads_saved_register(cpu, &instruction);
		if (tacho_value_distance(out->registers[cpu->sp], sp, &rise) && rise)
			out->restores = rise > 0 && has_loaded;
		if (instruction.flow == TACHO_INSN_CALL) {
			pass_call(out, tacho_paths_at(paths, ids.items[i - 2])->step_doubt);
			out->restores = has_loaded = false;
		}
	}
	return true;
}
