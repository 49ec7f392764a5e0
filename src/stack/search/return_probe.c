/*
 * The kernel keeps the true return address to itself, though from Linux 6.11 it puts it in its own
 * chain. Failing that, try each direct call of the function: the right caller's frame ends at a
 * return address that follows a call of that caller.
 */
#include "binary/code.h"
#include "stack/search/search.h"

#define MAX_CALL_SITES 4096

struct callers {
	struct tacho_walk first;
	struct tacho_code_range function;
	size_t count;
	bool has_rival; /* in another function */
};

static bool is_trampoline(const struct tacho_walk *walk, uint64_t address)
{
	const struct tacho_map *map = tacho_maps_find(walk->maps, address);

	return map && strcmp(map->image->spec.path, "[uprobes]") == 0;
}

static bool is_probed(struct tacho_walk *walk)
{
	uint64_t address;

	return tacho_walk_return_address(walk, tacho_walk_rules(walk), &address) &&
	       is_trampoline(walk, address);
}

/* Append their number and then the offsets after them to the unwinder's lists. */
static void list_call_sites(const struct tacho_walk *walk, const struct tacho_map *map,
			    const struct tacho_code_range *callee)
{
	const struct tacho_arch *cpu = walk->frame.cpu;
	const uint64_t start = map->start - map->bias;
	const struct tacho_machine_code code = {
		cpu, map->image, tacho_image_code(map->image, start, map->end - map->bias), start
	};
	struct tacho_unwinder *unwinder = walk->unwinder;
	const size_t head = unwinder->call_sites.count;
	uint64_t target;

	unwinder->failed |= !tacho_vec_push(&unwinder->call_sites, 0);
	for (size_t at = 0; !unwinder->failed &&
			    unwinder->call_sites.items[head] < MAX_CALL_SITES &&
			    tacho_arch_next_call(cpu, code.bytes, &at, &target);) {
		const size_t call = at - cpu->code_alignment;
		const uint64_t after = code.start + call + cpu->branch_at(code.bytes, call).size;
		const struct tacho_symbol *symbol =
			target < code.bytes.size
				? tacho_image_symbol(map->image, code.start + target)
				: NULL;

		if (!(symbol && symbol->is_stub) &&
		    (map->image != callee->image || code.start + target != callee->start))
			continue;
		if (tacho_call_link(cpu, map->image, after, callee) != TACHO_LINK_CERTAIN ||
		    !tacho_machine_code_is_instruction(&code, code.start + call))
			continue;
		unwinder->failed |= !tacho_vec_push(&unwinder->call_sites, after);
		unwinder->call_sites.items[head] += !unwinder->failed;
	}
}

static bool may_have_pointer(const struct tacho_walk *walk, const struct tacho_code_range *function)
{
	const struct tacho_fact_key key = { TACHO_FACT_HAS_POINTER,
					    { function->image->id },
					    { function->start } };
	uint64_t value;

	if (!tacho_fact_find(walk->unwinder, &key, &value)) {
		value = tacho_function_may_have_pointer(walk->frame.cpu, function);
		tacho_fact_add(walk->unwinder, &key, value);
	}
	return value;
}

static void try_call_site(const struct tacho_walk *walk, const struct tacho_code_range *callee,
			  uint64_t address, struct callers *callers)
{
	struct tacho_walk caller = *walk;

	if (tacho_walk_follow_to(&caller, walk->rules, address))
		return;

	const struct tacho_code_range function =
		tacho_function_range(caller.map->image, tacho_walk_code_offset(&caller));
	const bool is_recursive =
		function.image == callee->image && function.start == callee->start;
	struct tacho_walk above = caller;

	if (is_probed(&above)) {
		/* Nothing could tell another function with a probe from one that has none. */
		if (!is_recursive)
			return;
	} else {
		const enum tacho_call_link link =
			tacho_walk_follow(&above, tacho_walk_rules(&above))
				? TACHO_LINK_NONE
				: tacho_walk_link(&above, &caller);

		if (is_recursive || !link ||
		    (link != TACHO_LINK_CERTAIN && !may_have_pointer(walk, &function)))
			return;
	}
	if (!callers->count++) {
		callers->first = caller;
		callers->function = function;
	}
	callers->has_rival |= function.image != callers->function.image ||
			      function.start != callers->function.start;
}

static void try_maps(const struct tacho_walk *walk, const struct tacho_maps *maps,
		     const struct tacho_code_range *callee, struct callers *callers)
{
	struct tacho_unwinder *unwinder = walk->unwinder;

	for (; maps; maps = maps->higher) {
		const struct tacho_map *map = &maps->map;
		const struct tacho_fact_key key = { TACHO_FACT_CALL_SITES,
						    { map->image->id, callee->image->id },
						    { map->start - map->bias, callee->start } };
		uint64_t head;

		try_maps(walk, maps->lower, callee, callers);
		if (map->image->spec.kind != TACHO_IMAGE_ELF)
			continue;
		if (!tacho_fact_find(unwinder, &key, &head)) {
			head = unwinder->call_sites.count;
			list_call_sites(walk, map, callee);
			if (unwinder->failed)
				return;
			tacho_fact_add(unwinder, &key, head);
		}
		for (size_t i = 1; i <= unwinder->call_sites.items[head]; i++) {
			const uint64_t address = unwinder->call_sites.items[head + i] + map->bias;

			if (address > map->start && address <= map->end)
				try_call_site(walk, callee, address, callers);
		}
	}
}

bool tacho_search_past_return_probe(struct tacho_walk *walk)
{
	if (!is_probed(walk))
		return false;
	if (walk->chain.left && tacho_walk_owns_frame_pointer(walk, walk->rules) &&
	    !tacho_walk_follow_to(walk, walk->rules, *walk->chain.next))
		return true;

	const struct tacho_code_range callee =
		tacho_function_range(walk->map->image, tacho_walk_code_offset(walk));
	struct callers callers = { .count = 0 };

	if (callee.start < callee.end)
		try_maps(walk, walk->maps, &callee, &callers);
	if (!callers.count || callers.has_rival)
		return false;
	*walk = callers.first;
	if (callers.count > 1)
		walk->named_pc = callers.function.start + walk->map->bias + 1;
	return true;
}
