#include <errno.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "catalog/sources.h"

/* An option's value, else that of a variable; NULL if neither is set. */
static const char *setting(const char *given, const char *variable)
{
	const char *value = given ? given : secure_getenv(variable);

	return value && *value ? value : NULL;
}

/* Search each directory of a list such as PATH, or what lies at `below` under it. */
static struct tacho_error *add_dirs(struct tacho_catalog *catalog, const char *list,
				    const char *below)
{
	for (size_t length; list && *list; list += length + (list[length] == ':')) {
		length = strcspn(list, ":");

		const char *dir =
			tacho_arena_printf(&catalog->arena, "%.*s%s", (int)length, list, below);
		if (!dir || (length && !tacho_vec_push(&catalog->dirs, dir)))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *add_given_dir(struct tacho_catalog *catalog, const char *dir)
{
	struct stat status;
	int errnum = stat(dir, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;

	if (errnum)
		return tacho_error_advise(
			tacho_error_os(errnum, "cannot read event tables in %s", dir),
			"give the directory that contains mapfile.csv, or OProfile's ARCH/CPU/events");
	if (!tacho_scan_keep(&catalog->arena, &dir) || !tacho_vec_push(&catalog->dirs, dir))
		return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *find_dirs(struct tacho_catalog *catalog, const char *const *given)
{
	const char *own = setting(NULL, "XDG_DATA_HOME"), *shared = setting(NULL, "XDG_DATA_DIRS");

	for (; given && *given; given++)
		TACHO_TRY(add_given_dir(catalog, *given));
	TACHO_TRY(add_dirs(catalog, setting(NULL, "TACHO_EVENT_PATH"), ""));
	TACHO_TRY(own ? add_dirs(catalog, own, "/tacho/events")
		      : add_dirs(catalog, setting(NULL, "HOME"), "/.local/share/tacho/events"));
	return add_dirs(catalog, shared ? shared : "/usr/local/share:/usr/share", "/tacho/events");
}

static struct tacho_error *require_a_set(struct tacho_catalog *catalog, const char *name)
{
	TACHO_LOCAL(tacho_event_sets) all = { 0 };
	struct tacho_suggest suggest = { .wanted = name };
	const struct tacho_event_sets *sets;

	TACHO_TRY(tacho_catalog_tables(catalog, &sets));
	if (!sets->count)
		TACHO_TRY(tacho_catalog_pfm_sets(catalog, &sets));
	if (sets->count)
		return NULL;
	TACHO_TRY(tacho_catalog_all_sets(catalog, &all));
	tacho_vec_each(set, &all)
		tacho_suggest_offer(&suggest, (*set)->name);
	return tacho_suggest_advise(
		&suggest,
		tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho list --cpus' lists the sets, and --event-dir adds those under the top of an OProfile or vendor tree",
			"no event set for the CPU '%s'", name));
}

struct tacho_error *tacho_catalog_new(const struct tacho_catalog_opts *opts,
				      struct tacho_catalog **out)
{
	struct tacho_catalog_opts given;

	TACHO_TRY(tacho_import_struct(opts, "tacho_catalog_opts", &given, sizeof(given)));
	TACHO_SCOPED(tacho_catalog) catalog = calloc(1, sizeof(*catalog));
	if (!catalog)
		return tacho_error_no_memory();

	const char *cpu = setting(given.cpu, "PERF_CPUID");
	catalog->tracefs_fd = -1;
	catalog->sysfs = setting(given.sysfs, "SYSFS_PATH");
	catalog->tracefs = setting(given.tracefs, "TRACEFS_PATH");
	if (!tacho_scan_keep(&catalog->arena, &cpu) ||
	    !tacho_scan_keep(&catalog->arena, &catalog->sysfs) ||
	    !tacho_scan_keep(&catalog->arena, &catalog->tracefs))
		return tacho_error_no_memory();
	catalog->named = given.cpu;
	catalog->foreign = given.cpu && !catalog->sysfs;
	catalog->sysfs = catalog->sysfs ? catalog->sysfs : "/sys";
	catalog->cpu_given = cpu;
	TACHO_TRY(find_dirs(catalog, given.event_dirs));
	if (given.cpu)
		TACHO_TRY(require_a_set(catalog, given.cpu));
	*out = TACHO_STEAL(catalog);
	return NULL;
}

void tacho_catalog_free(struct tacho_catalog *catalog)
{
	if (!catalog)
		return;
	tacho_vec_each(set, &catalog->owned) {
		tacho_vec_fini(&(*set)->includes);
		tacho_vec_fini(&(*set)->events);
		tacho_vec_fini(&(*set)->metrics);
	}
	tacho_vec_fini(&catalog->owned);
	tacho_vec_fini(&catalog->found_by_name);
	tacho_vec_fini(&catalog->tables.sets);
	tacho_vec_fini(&catalog->pfm_tables.sets);
	tacho_vec_fini(&catalog->dirs);
	tacho_autoclose(&catalog->tracefs_fd);
	tacho_arena_fini(&catalog->arena);
	free(catalog);
}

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

struct tacho_error *tacho_catalog_core_pmu(struct tacho_catalog *catalog, struct tacho_pmu **out)
{
	TACHO_TRY(tacho_catalog_pmu(catalog, "cpu", out));
	tacho_vec_each(pmu, &catalog->pmus) {
		if (*out || !tacho_scan_exists("%s/cpus", pmu->path))
			continue;
		TACHO_TRY(tacho_pmu_describe(&catalog->arena, pmu));
		*out = pmu->core && (!pmu->hybrid || pmu->type == PERF_TYPE_RAW) ? pmu : NULL;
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
