#include "event/inventory.h"

#include "catalog/sets.h"
#include "event/generic.h"

struct visitor {
	struct tacho_catalog *catalog;
	tacho_item_visit *visit;
	void *state;
};

static struct tacho_error *deliver(const struct visitor *visitor, const struct tacho_item *item)
{
	return item->event->name ? visitor->visit(visitor->state, item) : tacho_error_no_memory();
}

static enum tacho_item_kind kind_of(const struct tacho_generic *generic)
{
	if (generic->kind != TACHO_EVENT_COUNTER)
		return TACHO_ITEM_TOOL;
	if (generic->type == PERF_TYPE_HW_CACHE)
		return TACHO_ITEM_CACHE;
	return generic->type == PERF_TYPE_HARDWARE ? TACHO_ITEM_HARDWARE : TACHO_ITEM_SOFTWARE;
}

static struct tacho_error *visit_generics(const struct visitor *visitor, enum tacho_item_kind kind)
{
	struct tacho_generic generic;

	for (size_t cursor = 0; tacho_generic_next(&cursor, &generic);) {
		if (kind_of(&generic) != kind)
			continue;

		struct tacho_catalog_event event = {
			.name = tacho_arena_strdup(&visitor->catalog->arena, generic.name),
			.description = generic.description,
			.code = generic.config
		};
		TACHO_TRY(deliver(visitor,
				  &(struct tacho_item){ kind, &event, generic.other_name, NULL }));
	}
	return NULL;
}

static struct tacho_error *visit_aliases(const struct visitor *visitor)
{
	struct tacho_arena *arena = &visitor->catalog->arena;
	struct tacho_catalog_event event;
	const struct tacho_pmus *pmus;

	TACHO_TRY(tacho_catalog_pmus(visitor->catalog, &pmus));
	tacho_vec_each(pmu, pmus) {
		TACHO_TRY(tacho_pmu_list_aliases(arena, pmu));
		tacho_vec_each(alias, &pmu->aliases) {
			TACHO_TRY(tacho_pmu_alias(arena, pmu, *alias, &event));
			event.name = tacho_arena_printf(arena, "%s/%s/", pmu->name, *alias);
			TACHO_TRY(deliver(visitor, &(struct tacho_item){ TACHO_ITEM_PMU, &event,
									 *alias, NULL }));
		}
	}
	return NULL;
}

static struct tacho_error *visit_tracepoint(void *state, const char *system, const char *name,
					    uint64_t id)
{
	const struct visitor *visitor = state;
	struct tacho_catalog_event event = { .name = tacho_arena_printf(&visitor->catalog->arena,
									"%s:%s", system, name),
					     .code = id };

	return deliver(visitor,
		       &(struct tacho_item){ .kind = TACHO_ITEM_TRACEPOINT, .event = &event });
}

struct tacho_error *tacho_inventory_visit_set(struct tacho_catalog *catalog,
					      struct tacho_event_set *set, tacho_item_visit *visit,
					      void *state)
{
	TACHO_LOCAL(tacho_set_contents) contents = { 0 };

	TACHO_TRY(tacho_set_gather(catalog, set, NULL, &contents));
	tacho_vec_each(event, &contents.events)
		TACHO_TRY(
			visit(state, &(struct tacho_item){ TACHO_ITEM_TABLE, *event, NULL, set }));
	return NULL;
}

struct tacho_error *tacho_inventory_visit(struct tacho_catalog *catalog, enum tacho_item_kind kind,
					  tacho_item_visit *visit, void *state)
{
	struct visitor visitor = { catalog, visit, state };
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };

	if (kind == TACHO_ITEM_PMU)
		return visit_aliases(&visitor);
	if (kind == TACHO_ITEM_TRACEPOINT)
		return tacho_catalog_tracepoints(catalog, "*", "*", visit_tracepoint, &visitor);
	if (kind != TACHO_ITEM_TABLE)
		return visit_generics(&visitor, kind);
	TACHO_TRY(tacho_catalog_cpu_sets(catalog, &sets));
	tacho_vec_each(set, &sets)
		TACHO_TRY(tacho_inventory_visit_set(catalog, *set, visit, state));
	return NULL;
}
