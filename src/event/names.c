/* From a name that the kernel knows to an event on each PMU that has it. */
#include "event/parser.h"

#define MS_PER_NS 1e-6

struct tacho_error *tacho_parser_add(struct tacho_parser *parser, uint32_t type,
				     const struct tacho_pmu *pmu, struct tacho_parsed **out)
{
	struct tacho_parsed *parsed = tacho_vec_add(&parser->events);

	*out = parsed;
	if (!parsed)
		return tacho_error_no_memory();
	parsed->attr.size = sizeof(parsed->attr);
	parsed->attr.type = type;
	parsed->attr.exclude_guest = 1;
	parsed->event.scale = 1;
	parsed->pmu = pmu;
	if (pmu) {
		parsed->event.pmu = pmu->name;
		parsed->event.cpus = pmu->uncore || pmu->hybrid ? pmu->cpus : NULL;
		parsed->event.flags = pmu->uncore ? TACHO_EVENT_UNCORE : 0;
	}
	return NULL;
}

struct tacho_error *tacho_apply_entry(struct tacho_parser *parser, const struct tacho_spec *spec,
				      const struct tacho_catalog_event *entry,
				      struct tacho_parsed *parsed)
{
	struct tacho_event *event = &parsed->event;

	event->unit = entry->unit;
	event->scale = entry->scale > 0 ? entry->scale : 1;
	event->minimum_period = entry->minimum_period;
	event->default_period = entry->default_period;
	event->flags |= entry->per_package ? TACHO_EVENT_PER_PACKAGE : 0;
	event->flags |= entry->snapshot ? TACHO_EVENT_SNAPSHOT : 0;
	return tacho_parser_point(parser, spec->whole,
				  tacho_apply_table_terms(parser, spec, entry->terms, parsed));
}

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, result)                                                                        \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* Before Linux 6.6, Arm's PMUs refuse a generic event that names them. They list what it means. */
static struct tacho_error *find_native(struct tacho_parser *parser,
				       const struct tacho_generic *generic, struct tacho_pmu *pmu,
				       uint64_t *out)
{
	static const struct {
		uint32_t type, config;
		const char *alias;
	} meanings[] = {
		{ HARDWARE(CPU_CYCLES), "cpu_cycles" },
		{ HARDWARE(CPU_CYCLES), "cycles" },
		{ HARDWARE(INSTRUCTIONS), "inst_retired" },
		{ HARDWARE(INSTRUCTIONS), "instructions" },
		{ HARDWARE(CACHE_REFERENCES), "l1d_cache" },
		{ HARDWARE(CACHE_MISSES), "l1d_cache_refill" },
		{ HARDWARE(BRANCH_INSTRUCTIONS), "br_retired" },
		{ HARDWARE(BRANCH_INSTRUCTIONS), "pc_write_retired" },
		{ HARDWARE(BRANCH_MISSES), "br_mis_pred" },
		{ HARDWARE(BUS_CYCLES), "bus_cycles" },
		{ HARDWARE(STALLED_CYCLES_FRONTEND), "stall_frontend" },
		{ HARDWARE(STALLED_CYCLES_BACKEND), "stall_backend" },
		{ CACHE(L1D, ACCESS), "l1d_cache" },
		{ CACHE(L1D, MISS), "l1d_cache_refill" },
		{ CACHE(L1I, ACCESS), "l1i_cache" },
		{ CACHE(L1I, MISS), "l1i_cache_refill" },
		{ CACHE(LL, ACCESS), "ll_cache_rd" },
		{ CACHE(LL, MISS), "ll_cache_miss_rd" },
		{ CACHE(DTLB, ACCESS), "l1d_tlb" },
		{ CACHE(DTLB, MISS), "l1d_tlb_refill" },
		{ CACHE(ITLB, ACCESS), "l1i_tlb" },
		{ CACHE(ITLB, MISS), "l1i_tlb_refill" },
	};
	struct tacho_catalog_event alias = { 0 };

	for (size_t i = 0; !alias.name && i < TACHO_COUNT(meanings); i++)
		if (meanings[i].type == generic->type && meanings[i].config == generic->config)
			TACHO_TRY(tacho_pmu_alias(&parser->catalog->arena, pmu, meanings[i].alias,
						  &alias));
	if (alias.name && tacho_starts_with(alias.terms, "event="))
		tacho_scan_number(alias.terms + strlen("event="), out);
	return NULL;
}

static struct tacho_error *add_generic_on(struct tacho_parser *parser,
					  const struct tacho_generic *generic,
					  struct tacho_pmu *pmu)
{
	bool raw = generic->type == PERF_TYPE_RAW;
	struct tacho_parsed *parsed;

	TACHO_TRY(tacho_parser_add(parser, raw && pmu ? pmu->type : generic->type, pmu, &parsed));
	parsed->attr.config = generic->config;
	if (pmu && pmu->hybrid && !raw)
		parsed->attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	if (pmu && pmu->hybrid && !tacho_starts_with(pmu->name, "cpu_"))
		TACHO_TRY(find_native(parser, generic, pmu, &parsed->native_config));
	parsed->event.kind = generic->kind;
	if (generic->kind != TACHO_EVENT_COUNTER) {
		parsed->event.unit = "ns";
	} else if (generic->type == PERF_TYPE_SOFTWARE &&
		   generic->config <= PERF_COUNT_SW_TASK_CLOCK) {
		parsed->event.unit = "msec";
		parsed->event.scale = MS_PER_NS;
	}
	return NULL;
}

/* On a hybrid CPU, a hardware event is one for each kind of core, the fastest first. */
static struct tacho_error *add_generic(struct tacho_parser *parser,
				       const struct tacho_generic *generic)
{
	const struct tacho_core_kinds *kinds;

	if (generic->type == PERF_TYPE_SOFTWARE)
		return add_generic_on(parser, generic, NULL);
	TACHO_TRY(tacho_catalog_core_kinds(parser->catalog, &kinds));
	tacho_vec_each(kind, kinds)
		TACHO_TRY(add_generic_on(parser, generic, *kind));
	return kinds->count ? NULL : add_generic_on(parser, generic, NULL);
}

static struct tacho_error *add_alias(struct tacho_parser *parser, const struct tacho_spec *spec,
				     const char *name, struct tacho_pmu *pmu)
{
	struct tacho_catalog_event alias;
	struct tacho_parsed *parsed;

	TACHO_TRY(tacho_pmu_alias(&parser->catalog->arena, pmu, name, &alias));
	if (!alias.name)
		return NULL;
	TACHO_TRY(tacho_pmu_describe(&parser->catalog->arena, pmu));
	if ((pmu->core && parser->catalog->foreign) || tacho_pmu_is_offline(pmu))
		return NULL;
	TACHO_TRY(tacho_parser_add(parser, pmu->type, pmu, &parsed));
	return tacho_apply_entry(parser, spec, &alias, parsed);
}

struct tacho_error *tacho_add_kernel_event(struct tacho_parser *parser,
					   const struct tacho_spec *spec, const char *name,
					   struct tacho_pmu *pmu)
{
	struct tacho_generic generic;
	bool is_generic = tacho_generic_find(name, &generic);
	const struct tacho_pmus *pmus;

	if (!pmu && is_generic)
		return add_generic(parser, &generic);
	if (!pmu) {
		const struct tacho_core_kinds *kinds;

		TACHO_TRY(tacho_catalog_core_kinds(parser->catalog, &kinds));
		tacho_vec_each(kind, kinds)
			TACHO_TRY(add_alias(parser, spec, name, *kind));
		TACHO_TRY(tacho_catalog_pmus(parser->catalog, &pmus));
		tacho_vec_each(each, pmus)
			if (!each->hybrid)
				TACHO_TRY(add_alias(parser, spec, name, each));
		return NULL;
	}

	size_t before = parser->events.count;
	bool on_core = is_generic && pmu->core && generic.type != PERF_TYPE_SOFTWARE;
	if (!(on_core && pmu->hybrid))
		TACHO_TRY(add_alias(parser, spec, name, pmu));
	if (parser->events.count == before &&
	    (on_core || (is_generic && generic.type == PERF_TYPE_RAW)))
		return add_generic_on(parser, &generic, pmu);
	return NULL;
}
