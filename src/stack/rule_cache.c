#include "stack/rule_cache.h"

#include <elf.h>

#include "base/clock.h"
#include "kernel/proc.h"
#include "stack/table_errors.h"

#define GENERATED_LIFETIME_NS TACHO_NS_PER_S
#define DOUBTED_LIFETIME_NS (50 * TACHO_NS_PER_MS)
/* How much JIT code is read, before an address and from it on. */
#define GENERATED_BEFORE 2048
#define GENERATED_AFTER 6144

struct tacho_error *tacho_unwinder_new(const char *arch, struct tacho_unwinder **out)
{
	const struct tacho_arch *cpu = tacho_arch_find(arch);

	if (!cpu)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "record with -g, which follows frame pointers",
				       "cannot unwind stacks of %s: only of x86 and AArch64",
				       arch ? arch : "this CPU");
	*out = malloc(sizeof(**out));
	if (!*out)
		return tacho_error_no_memory();
	**out = (struct tacho_unwinder){
		.cpu = cpu,
		.narrow_cpu = cpu->machine == EM_AARCH64 ? NULL : tacho_arch_of_machine(EM_386),
		.rules = TACHO_TABLE(struct tacho_rules_key, struct tacho_cached_rules),
		.generated_rules = TACHO_TABLE(struct tacho_rules_key, struct tacho_cached_rules),
		.touched_pages = TACHO_TABLE(uint64_t[2], uint64_t[2]),
		.callees = TACHO_CALLEES,
		.rows = TACHO_SCANNED_ROWS,
		.facts = TACHO_TABLE(struct tacho_fact_key, struct tacho_fact),
	};
	return NULL;
}

void tacho_unwinder_free(struct tacho_unwinder *unwinder)
{
	if (!unwinder)
		return;
	tacho_table_fini(&unwinder->rules);
	tacho_table_fini(&unwinder->generated_rules);
	tacho_table_fini(&unwinder->touched_pages);
	tacho_table_fini(&unwinder->callees);
	tacho_table_fini(&unwinder->rows);
	tacho_table_fini(&unwinder->facts);
	tacho_vec_fini(&unwinder->call_sites);
	tacho_strings_fini(&unwinder->distinct_rules);
	free(unwinder);
}

const struct tacho_arch *tacho_unwinder_arch(const struct tacho_unwinder *unwinder)
{
	return unwinder->cpu;
}

uint64_t tacho_unwinder_stack_used(const struct tacho_unwinder *unwinder)
{
	return unwinder->stack_used;
}

void tacho_unwinder_set_moment(struct tacho_unwinder *unwinder, uint64_t time_ns, int32_t live_tid)
{
	unwinder->time_ns = time_ns;
	unwinder->live_tid = live_tid;
	unwinder->stack_used = 0;

	const uint64_t lifetime_ns =
		unwinder->doubts_generated ? DOUBTED_LIFETIME_NS : GENERATED_LIFETIME_NS;

	if (live_tid && time_ns > unwinder->generated_since_ns + lifetime_ns) {
		unwinder->doubts_generated = false;
		tacho_table_fini(&unwinder->generated_rules);
		tacho_table_fini(&unwinder->touched_pages);
		unwinder->generated_since_ns = time_ns;
	}
}

void tacho_unwinder_set_far_memory(struct tacho_unwinder *unwinder, struct tacho_far_memory far)
{
	unwinder->far = far;
}

struct tacho_error *tacho_unwinder_check(struct tacho_unwinder *unwinder)
{
	const bool failed = unwinder->failed;

	unwinder->failed = false;
	return failed ? tacho_error_no_memory() : NULL;
}

static uint64_t sampled_registers(bool all)
{
	const struct tacho_arch *cpu = tacho_arch_find(NULL);
	uint64_t mask = 0;

	for (size_t i = 0; cpu && i < cpu->register_count; i++) {
		const uint8_t number = cpu->registers[i].number;

		if (all || number == cpu->sp || number == cpu->fp || number == cpu->link ||
		    number == TACHO_CFI_PC)
			mask |= UINT64_C(1) << cpu->registers[i].sample_bit;
	}
	return mask;
}

uint64_t tacho_unwind_registers(void)
{
	return sampled_registers(true);
}

uint64_t tacho_unwind_leaf_registers(void)
{
	return sampled_registers(false);
}

/* The recorder unloads an image that nothing maps, and may then see it mapped again. */
static bool keep_expressions(struct tacho_unwinder *unwinder, struct tacho_cfi_row *row)
{
	for (struct tacho_cfi_rule *rule = row->rules; rule < row->rules + row->count; rule++) {
		if (!rule->op_count)
			continue;

		const uint32_t id = tacho_strings_add(&unwinder->distinct_rules, rule->ops,
						      rule->op_count * sizeof(*rule->ops));

		if (id == TACHO_NO_ID)
			return false;
		rule->ops = (const void *)tacho_strings_at(&unwinder->distinct_rules, id);
	}
	return true;
}

static const struct tacho_rules *remember(struct tacho_unwinder *unwinder,
					  struct tacho_table *table,
					  const struct tacho_rules_key *key,
					  const struct tacho_rules_query *query)
{
	static const struct tacho_rules nothing = { .end = TACHO_STACK_NO_RULE };
	struct tacho_rules rules;

	tacho_rules_find(query, &rules);

	const uint32_t id = keep_expressions(unwinder, &rules.row)
				    ? tacho_strings_add(&unwinder->distinct_rules, &rules,
							tacho_rules_size(&rules))
				    : TACHO_NO_ID;
	struct tacho_cached_rules *entry = id == TACHO_NO_ID ? NULL : tacho_table_get(table, key);

	unwinder->failed |= !entry;
	if (!entry)
		return &nothing;
	entry->rules = (const void *)tacho_strings_at(&unwinder->distinct_rules, id);
	return entry->rules;
}

static const struct tacho_rules *learn_live(struct tacho_unwinder *unwinder,
					    const struct tacho_map *map,
					    const struct tacho_rules_key *key,
					    struct tacho_rules_query query)
{
	unsigned char bytes[GENERATED_BEFORE + GENERATED_AFTER];
	const uint64_t address = key->offset + map->bias;
	const uint64_t start = address - TACHO_MIN(address - map->start, GENERATED_BEFORE);
	const size_t size = tacho_proc_read_memory(unwinder->live_tid, start, bytes,
						   TACHO_MIN(map->end - start, sizeof(bytes)));
	const struct tacho_machine_code code = {
		query.cpu, NULL, { bytes, size }, start - map->bias
	};

	query.generated = &code;
	return remember(unwinder, &unwinder->generated_rules, key, &query);
}

const struct tacho_rules *tacho_rules_learn(struct tacho_unwinder *unwinder,
					    const struct tacho_arch *cpu,
					    const struct tacho_map *map, struct tacho_rules_key key)
{
	struct tacho_rules_query query = { .cpu = cpu,
					   .image = map->image,
					   .offset = key.offset,
					   .is_return = key.is_return,
					   .choice = key.choice,
					   .callees = &unwinder->callees,
					   .rows = &unwinder->rows };

	if (map->image->spec.kind != TACHO_IMAGE_JIT)
		return remember(unwinder, &unwinder->rules, &key, &query);

	const bool is_live = unwinder->live_tid && key.choice == TACHO_RULES_FIRST;
	if (!is_live) {
		const uint64_t address = key.offset + map->bias - key.is_return;
		const uint64_t offset =
			unwinder->live_tid
				? address
				: tacho_image_jit_offset(map->image, address, unwinder->time_ns);

		/* Without its bytes, all of it is alike. */
		query.offset = key.offset = offset == address ? 0 : offset + key.is_return;
	}

	const struct tacho_cached_rules *entry = tacho_table_find(&unwinder->generated_rules, &key);
	if (entry)
		return entry->rules;
	return is_live ? learn_live(unwinder, map, &key, query)
		       : remember(unwinder, &unwinder->generated_rules, &key, &query);
}

void tacho_unwinder_touch_stack(struct tacho_unwinder *unwinder, uint64_t start, uint64_t end)
{
	char byte;

	for (uint64_t page = start / TACHO_SMALLEST_PAGE;
	     unwinder->live_tid && page * TACHO_SMALLEST_PAGE < end; page++) {
		const uint64_t key[] = { (uint64_t)unwinder->live_tid, page };

		if (!tacho_table_find(&unwinder->touched_pages, key) &&
		    tacho_table_get(&unwinder->touched_pages, key) &&
		    !tacho_proc_read_memory(unwinder->live_tid, page * TACHO_SMALLEST_PAGE, &byte,
					    sizeof(byte)))
			return;
	}
}

bool tacho_fact_find(const struct tacho_unwinder *unwinder, const struct tacho_fact_key *key,
		     uint64_t *out)
{
	const struct tacho_fact *fact = tacho_table_find(&unwinder->facts, key);

	*out = fact ? fact->value : 0;
	return fact;
}

void tacho_fact_add(struct tacho_unwinder *unwinder, const struct tacho_fact_key *key,
		    uint64_t value)
{
	struct tacho_fact *fact = tacho_table_get(&unwinder->facts, key);

	if (fact)
		fact->value = value;
	unwinder->failed |= !fact;
}

enum tacho_call_link tacho_unwinder_link(struct tacho_unwinder *unwinder,
					 const struct tacho_arch *cpu,
					 const struct tacho_image *image, uint64_t after,
					 const struct tacho_code_range *callee)
{
	const struct tacho_fact_key key = { TACHO_FACT_LINK,
					    { image->id, callee->image->id },
					    { after, callee->start, callee->end } };
	uint64_t link;

	if (!tacho_fact_find(unwinder, &key, &link)) {
		link = tacho_call_link(cpu, image, after, callee);
		tacho_fact_add(unwinder, &key, link);
	}
	return (enum tacho_call_link)link;
}

enum tacho_call_link tacho_walk_link(const struct tacho_walk *caller,
				     const struct tacho_walk *callee)
{
	const struct tacho_code_range function =
		tacho_function_range(callee->map->image, tacho_walk_code_offset(callee));

	return tacho_unwinder_link(caller->unwinder, caller->frame.cpu, caller->map->image,
				   tacho_walk_offset(caller), &function);
}
