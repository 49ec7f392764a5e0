/* The events that are counted when none is named, and those that -d adds. */
#include "catalog/catalog.h"
#include "count/counts.h"

static struct tacho_error *add(struct tacho_counts *counts, struct tacho_catalog *catalog,
			       const char *text)
{
	size_t from = counts->counters.count;

	TACHO_TRY(tacho_counts_parse(counts, catalog, text, NULL));
	while (from < counts->counters.count)
		counts->counters.items[from++].by_default = true;
	return NULL;
}

static struct tacho_error *add_if_listed(struct tacho_counts *counts, struct tacho_catalog *catalog,
					 const char *name)
{
	struct tacho_catalog_event alias = { 0 };
	struct tacho_pmu *pmu;

	TACHO_TRY(tacho_catalog_pmu(catalog, "cpu", &pmu));
	if (pmu)
		TACHO_TRY(tacho_pmu_alias(&catalog->arena, pmu, name, &alias));
	return alias.name ? add(counts, catalog, name) : NULL;
}

struct tacho_error *tacho_counts_add_usual(struct tacho_counts *counts,
					   struct tacho_catalog *catalog, bool whole_cpus)
{
	TACHO_TRY(add(counts, catalog, whole_cpus ? "cpu-clock" : "task-clock"));
	TACHO_TRY(add(counts, catalog, "context-switches,cpu-migrations,page-faults,cycles"));
	TACHO_TRY(add_if_listed(counts, catalog, "stalled-cycles-frontend"));
	TACHO_TRY(add_if_listed(counts, catalog, "stalled-cycles-backend"));
	return add(counts, catalog, "instructions,branches,branch-misses");
}

struct tacho_error *tacho_counts_add_details(struct tacho_counts *counts,
					     struct tacho_catalog *catalog, unsigned level)
{
	static const char *const details[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		 "iTLB-load-misses"),
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (size_t i = 0; i < TACHO_MIN(level, TACHO_COUNT(details)); i++)
		TACHO_TRY(add(counts, catalog, details[i]));
	return NULL;
}
