#include "catalog/sets.h"

#include "catalog/sources.h"

static struct tacho_error *table_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				      struct tacho_event_sets *out)
{
	TACHO_TRY(tacho_classic_sets(catalog, cpu, out));
	TACHO_TRY(tacho_vendor_sets(catalog, cpu, out));
	return tacho_oprofile_sets(catalog, cpu, out);
}

static struct tacho_error *find_once(struct tacho_catalog *catalog, tacho_source *source,
				     struct tacho_found_sets *found,
				     const struct tacho_event_sets **out)
{
	struct tacho_cpu cpu;

	*out = &found->sets;
	if (found->complete)
		return NULL;
	found->sets.count = 0;
	tacho_cpu_init(&cpu, catalog->cpu_given, catalog->sysfs);
	TACHO_TRY(source(catalog, &cpu, &found->sets));
	found->complete = true;
	return NULL;
}

struct tacho_error *tacho_catalog_tables(struct tacho_catalog *catalog,
					 const struct tacho_event_sets **out)
{
	return find_once(catalog, table_sets, &catalog->tables, out);
}

struct tacho_error *tacho_catalog_pfm_sets(struct tacho_catalog *catalog,
					   const struct tacho_event_sets **out)
{
	return find_once(catalog, tacho_pfm_sets, &catalog->pfm_tables, out);
}

struct tacho_error *tacho_catalog_cpu_sets(struct tacho_catalog *catalog,
					   struct tacho_event_sets *out)
{
	const struct tacho_event_sets *tables, *pfm;

	TACHO_TRY(tacho_catalog_tables(catalog, &tables));
	TACHO_TRY(tacho_catalog_pfm_sets(catalog, &pfm));
	if (!tacho_vec_append(out, tables->items, tables->count) ||
	    !tacho_vec_append(out, pfm->items, pfm->count))
		return tacho_error_no_memory();
	return NULL;
}

static bool append_named(const struct tacho_event_sets *sets, const struct tacho_cpu *cpu,
			 struct tacho_event_sets *out)
{
	tacho_vec_each(set, sets)
		if (tacho_cpu_is_named(cpu, (*set)->name) && !tacho_vec_push(out, *set))
			return false;
	return true;
}

struct tacho_error *tacho_catalog_named_sets(struct tacho_catalog *catalog, const char *name,
					     struct tacho_event_sets *out)
{
	const struct tacho_cpu cpu = { .name = name };
	size_t before = out->count;

	if (!append_named(&catalog->found_by_name, &cpu, out))
		return tacho_error_no_memory();
	if (out->count > before)
		return NULL;
	TACHO_TRY(tacho_pfm_sets(catalog, &cpu, out));
	TACHO_TRY(table_sets(catalog, &cpu, out));
	if (!tacho_vec_append(&catalog->found_by_name, out->items + before, out->count - before))
		return tacho_error_no_memory();
	return NULL;
}

struct tacho_error *tacho_catalog_has_set(struct tacho_catalog *catalog,
					  const struct tacho_event_set *set, bool *out)
{
	const struct tacho_event_sets *sets;

	*out = false;
	TACHO_TRY(set->source == TACHO_SOURCE_PFM ? tacho_catalog_pfm_sets(catalog, &sets)
						  : tacho_catalog_tables(catalog, &sets));
	tacho_vec_each(own, sets)
		*out |= strcmp((*own)->name, set->name) == 0;
	return NULL;
}

struct tacho_error *tacho_catalog_all_sets(struct tacho_catalog *catalog,
					   struct tacho_event_sets *out)
{
	TACHO_TRY(table_sets(catalog, NULL, out));
	return tacho_pfm_sets(catalog, NULL, out);
}

struct tacho_error *tacho_catalog_metrics(struct tacho_catalog *catalog,
					  const struct tacho_catalog_metric **out,
					  size_t *out_count)
{
	TACHO_LOCAL(tacho_set_contents) contents = { 0 };
	const struct tacho_event_sets *tables;

	TACHO_TRY(tacho_catalog_tables(catalog, &tables));
	tacho_vec_each(set, tables)
		if (!contents.metrics.count)
			TACHO_TRY(tacho_set_gather(catalog, *set, NULL, &contents));

	struct tacho_catalog_metric *metrics =
		tacho_arena_alloc(&catalog->arena, contents.metrics.count + 1, sizeof(*metrics));
	if (!metrics)
		return tacho_error_no_memory();
	for (size_t i = 0; i < contents.metrics.count; i++)
		metrics[i] = *contents.metrics.items[i];
	*out = metrics;
	*out_count = contents.metrics.count;
	return NULL;
}
