#include "catalog/catalog.h"

#include "base/file.h"

struct tacho_error *tacho_catalog_pmus(struct tacho_catalog *catalog, const struct tacho_pmus **out)
{
	*out = &catalog->pmus;
	return catalog->pmus.items
		       ? NULL
		       : tacho_pmus_list(&catalog->arena, catalog->sysfs, &catalog->pmus);
}

struct tacho_error *tacho_catalog_pmu(struct tacho_catalog *catalog, const char *name,
				      struct tacho_pmu **out)
{
	const struct tacho_pmus *pmus;

	*out = NULL;
	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		if (strcmp(pmu->name, name) == 0)
			*out = pmu;
	return *out ? tacho_pmu_describe(&catalog->arena, *out) : NULL;
}

/* Arm's CPUs state their capacity. Intel's big cores have the type that a lone PMU would have. */
static long speed_of(const struct tacho_catalog *catalog, const struct tacho_pmu *pmu)
{
	char capacity[32];

	if (tacho_starts_with(pmu->name, "cpu_"))
		return pmu->type == PERF_TYPE_RAW;
	return tacho_file_line(capacity, sizeof(capacity),
			       "%s/devices/system/cpu/cpu%ld/cpu_capacity", catalog->sysfs,
			       strtol(pmu->cpus, NULL, 10))
		       ? strtol(capacity, NULL, 10)
		       : 0;
}

struct tacho_error *tacho_catalog_core_kinds(struct tacho_catalog *catalog,
					     const struct tacho_core_kinds **out)
{
	struct tacho_core_kinds *kinds = &catalog->kinds;
	const struct tacho_pmus *pmus;

	*out = kinds;
	if (kinds->count || catalog->foreign)
		return NULL;
	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		if (pmu->hybrid)
			TACHO_TRY(tacho_pmu_describe(&catalog->arena, pmu));
	tacho_vec_each(pmu, pmus) {
		size_t at = kinds->count;

		if (!pmu->hybrid || tacho_pmu_is_offline(pmu) || at == TACHO_MAX_CORE_KINDS)
			continue;
		for (; at && speed_of(catalog, kinds->items[at - 1]) < speed_of(catalog, pmu); at--)
			kinds->items[at] = kinds->items[at - 1];
		kinds->items[at] = pmu;
		kinds->count++;
	}
	return NULL;
}

struct tacho_error *tacho_catalog_core_pmu(struct tacho_catalog *catalog, struct tacho_pmu **out)
{
	const struct tacho_core_kinds *kinds;

	TACHO_TRY(tacho_catalog_core_kinds(catalog, &kinds));
	TACHO_TRY(tacho_catalog_pmu(catalog, kinds->count ? kinds->items[0]->name : "cpu", out));
	tacho_vec_each(pmu, &catalog->pmus) {
		if (*out || !tacho_scan_exists("%s/cpus", pmu->path))
			continue;
		TACHO_TRY(tacho_pmu_describe(&catalog->arena, pmu));
		*out = pmu->core ? pmu : NULL;
	}
	return NULL;
}

struct tacho_error *tacho_catalog_pmu_for(struct tacho_catalog *catalog,
					  enum tacho_register_layout layout, const char *name,
					  struct tacho_pmu **out)
{
	struct tacho_pmu assumed = { .name = name ? name : "cpu", .described = true };
	struct tacho_pmu *real = NULL;

	/* On a Pentium 4, sysfs names only whole registers; the later layouts have no driver. */
	if (!catalog->foreign && layout < TACHO_LAYOUT_P4)
		TACHO_TRY(name ? tacho_catalog_pmu(catalog, name, &real)
			       : tacho_catalog_core_pmu(catalog, &real));
	*out = real;
	if (real)
		return NULL;

	assumed.hybrid = tacho_starts_with(assumed.name, "cpu_");
	assumed.core = !name || assumed.hybrid;
	assumed.uncore = !assumed.core;
	assumed.type = !name || strcmp(name, "cpu_core") == 0 ? PERF_TYPE_RAW : TACHO_PMU_ABSENT;
	tacho_pmu_assume_fields(&assumed, layout);
	if (!tacho_scan_keep(&catalog->arena, &assumed.name))
		return tacho_error_no_memory();
	*out = tacho_arena_copy(&catalog->arena, &assumed, sizeof(assumed));
	return *out ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_catalog_add_set(struct tacho_catalog *catalog,
					  const struct tacho_event_set *model,
					  struct tacho_event_sets *out)
{
	struct tacho_event_set *set = tacho_arena_copy(&catalog->arena, model, sizeof(*set));

	if (!set || !tacho_scan_keep(&catalog->arena, &set->name) ||
	    !tacho_scan_keep(&catalog->arena, &set->cpu) || !tacho_vec_push(&catalog->owned, set) ||
	    !tacho_vec_push(out, set))
		return tacho_error_no_memory();
	return NULL;
}

struct tacho_error *tacho_catalog_add_excerpt(struct tacho_catalog *catalog,
					      struct tacho_event_set *set, const char *name,
					      struct tacho_event_set **out)
{
	TACHO_TRY(tacho_catalog_add_set(
		catalog, &(struct tacho_event_set){ .name = name, .layout = set->layout },
		&set->includes));
	*out = *tacho_vec_last(&set->includes);
	return NULL;
}
