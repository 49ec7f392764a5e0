#include "catalog/catalog.h"

/* Keep an option's value, else that of a variable, else the fallback. */
static bool keep_setting(struct tacho_catalog *catalog, const char *given, const char *variable,
			 const char *fallback, const char **out)
{
	const char *value = given ? given : secure_getenv(variable);

	*out = value && *value ? tacho_arena_strdup(&catalog->arena, value) : fallback;
	return *out || !value || !*value;
}

struct tacho_error *tacho_catalog_new(const struct tacho_catalog_opts *opts,
				      struct tacho_catalog **out)
{
	struct tacho_catalog_opts given;

	TACHO_TRY(tacho_import_struct(opts, "tacho_catalog_opts", &given, sizeof(given)));
	TACHO_SCOPED(tacho_catalog) catalog = calloc(1, sizeof(*catalog));
	if (!catalog)
		return tacho_error_no_memory();
	catalog->tracefs_fd = -1;
	if (!keep_setting(catalog, given.sysfs, "SYSFS_PATH", "/sys", &catalog->sysfs) ||
	    !keep_setting(catalog, given.tracefs, "TRACEFS_PATH", NULL, &catalog->tracefs))
		return tacho_error_no_memory();
	*out = TACHO_STEAL(catalog);
	return NULL;
}

void tacho_catalog_free(struct tacho_catalog *catalog)
{
	if (!catalog)
		return;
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
