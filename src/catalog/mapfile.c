/* Finding a CPU's JSON files through mapfile.csv, in intel/perfmon's layout or in Linux's. */
#include "catalog/sources.h"

#define MAX_DEPTH                                                                                  \
	2 /* so that Linux's pmu-events, arch and x86 directories all serve as the top             \
	   */

enum mapfile_column {
	IDS,
	VERSION,
	FILENAME,
	TYPE,
	CORE_TYPE,
	NATIVE_MODEL,
	ROLE,
	COLUMNS
};

struct mapfile {
	struct tacho_catalog *catalog;
	const struct tacho_cpu *cpu;
	const char *pmu; /* the kind of core that `cpu` is, or NULL */
	const char *top;
	struct tacho_event_sets *out;
	size_t first;	    /* of the sets that this file has given */
	const char *chosen; /* the name of the set that the CPU has matched */
};

static bool has_part(const struct tacho_event_set *set, const char *path)
{
	tacho_vec_each(part, &set->includes)
		if (strcmp((*part)->name, path) == 0)
			return true;
	return false;
}

/* The set of this name, which is made when it gets its first file. */
static struct tacho_error *set_named(struct mapfile *map, const char *name, const char *ids,
				     struct tacho_event_set **out)
{
	struct tacho_event_set set = { .name = name, .cpu = ids, .source = TACHO_SOURCE_VENDOR };

	for (size_t i = map->first; i < map->out->count; i++) {
		*out = map->out->items[i];
		if (strcmp((*out)->name, name) == 0)
			return NULL;
	}
	if (tacho_starts_with(ids, "GenuineIntel"))
		set.layout = TACHO_LAYOUT_INTEL;
	if (tacho_starts_with(ids, "AuthenticAMD") || tacho_starts_with(ids, "HygonGenuine"))
		set.layout = TACHO_LAYOUT_AMD;
	TACHO_TRY(tacho_catalog_add_set(map->catalog, &set, map->out));
	*out = *tacho_vec_last(map->out);
	return NULL;
}

static const char *pmu_of_role(const char *role)
{
	static const char *const roles[][2] = { { "Core", "cpu_core" },
						{ "Atom", "cpu_atom" },
						{ "LowPower_Atom", "cpu_lowpower" } };

	for (size_t i = 0; i < TACHO_COUNT(roles); i++)
		if (strcasecmp(role, roles[i][0]) == 0)
			return roles[i][1];
	return NULL;
}

/* A mapfile may name files that the tree lacks. */
static struct tacho_error *add_file(struct mapfile *map, const char *name, const char *const *row,
				    const char *path)
{
	struct tacho_vendor_origin origin = { path, map->top,
					      map->pmu ? map->pmu : pmu_of_role(row[ROLE]) };
	struct tacho_event_set *set;

	if (!path)
		return tacho_error_no_memory();
	if (!tacho_scan_exists("%s", path))
		return NULL;
	TACHO_TRY(set_named(map, name, row[IDS], &set));
	if (has_part(set, path))
		return NULL;

	struct tacho_event_set part = {
		.name = path,
		.layout = set->layout,
		.load = tacho_vendor_load,
		.origin = tacho_arena_copy(&map->catalog->arena, &origin, sizeof(origin)),
	};
	return part.origin ? tacho_catalog_add_set(map->catalog, &part, &set->includes)
			   : tacho_error_no_memory();
}

/* Linux: the row names a directory, and every file in it counts. */
static struct tacho_error *add_linux_row(struct mapfile *map, const char *name,
					 const char *const *row)
{
	struct tacho_arena *arena = &map->catalog->arena;
	struct tacho_names files;

	TACHO_TRY(tacho_scan_directory(arena, &files, "%s/%s", map->top, name));
	tacho_vec_each(file, &files)
		if (tacho_ends_with(*file, ".json") && strcmp(*file, "metricgroups.json") != 0)
			TACHO_TRY(add_file(
				map, name, row,
				tacho_arena_printf(arena, "%s/%s/%s", map->top, name, *file)));
	return NULL;
}

/* Intel: the row names a file. Metrics are also there in perf's form, in a directory beside it. */
static struct tacho_error *add_intel_row(struct mapfile *map, const char *name,
					 const char *const *row)
{
	struct tacho_arena *arena = &map->catalog->arena;
	const char *file = row[FILENAME], *slash = strrchr(file, '/'),
		   *base = slash ? slash + 1 : file;

	if (strcmp(row[TYPE], "metrics") == 0)
		return add_file(map, name, row,
				tacho_arena_printf(arena, "%s/%.*sperf/%.*s_perf.json", map->top,
						   (int)(base - file), file,
						   (int)(strlen(base) - strlen(".json")), base));
	if (!strstr(row[TYPE], "core") || strcmp(row[TYPE], "offcore") == 0)
		return NULL;
	return add_file(map, name, row, tacho_arena_printf(arena, "%s/%s", map->top, file));
}

static struct tacho_error *add_row(struct mapfile *map, const char *const *row)
{
	bool intel = tacho_ends_with(row[FILENAME], ".json");
	const char *name = tacho_arena_strndup(&map->catalog->arena, row[FILENAME],
					       strcspn(row[FILENAME], intel ? "/" : ""));

	if (!name)
		return tacho_error_no_memory();
	if (map->cpu && !tacho_cpu_is_named(map->cpu, name)) {
		/* Linux's later rows are fallbacks; Intel's add files, which other CPUs may share.
		 */
		if ((map->chosen && !intel) || !tacho_cpu_matches(map->cpu, row[IDS]))
			return NULL;
		name = map->chosen = map->chosen ? map->chosen : name;
	}
	return intel ? add_intel_row(map, name, row) : add_linux_row(map, name, row);
}

/* Returns how many columns there are; the missing ones are empty. */
static size_t split_row(char *line, const char **row)
{
	size_t count = 0;

	for (size_t i = 0; i < COLUMNS; i++) {
		char *cell = line ? tacho_scan_trim(strsep(&line, ",")) : NULL;

		if (cell && *cell == '"' && tacho_ends_with(cell + 1, "\"")) {
			cell[strlen(cell) - 1] = '\0';
			cell++;
		}
		row[i] = cell ? cell + (i == FILENAME && *cell == '/') : "";
		count += cell != NULL;
	}
	return count;
}

static struct tacho_error *read_mapfile(struct mapfile *map)
{
	const char *path = tacho_arena_printf(&map->catalog->arena, "%s/mapfile.csv", map->top);
	TACHO_LOCAL(tacho_table_file) file = { 0 };
	const char *row[COLUMNS];

	TACHO_TRY(path ? tacho_table_file_init(&file, path, NULL) : tacho_error_no_memory());
	for (char *line; (line = tacho_table_file_line(&file));) {
		/* An empty row, as a spreadsheet saves it. */
		if (!line[strspn(line, ", ")])
			continue;
		if (split_row(line, row) <= TYPE || !*row[FILENAME])
			return tacho_table_file_refuse(
				&file, "a row is CPUID,VERSION,FILE,TYPE, with commas",
				"the row lacks some of its columns");
		if (strcasecmp(row[IDS], "Family-model") != 0)
			TACHO_TRY(add_row(map, row));
	}
	return NULL;
}

static struct tacho_error *search(struct mapfile map, unsigned depth)
{
	struct tacho_arena *arena = &map.catalog->arena;
	const char *top = map.top;
	struct tacho_names names;

	map.first = map.out->count;
	if (tacho_scan_exists("%s/mapfile.csv", top))
		return read_mapfile(&map);
	if (depth == MAX_DEPTH)
		return NULL;
	TACHO_TRY(tacho_scan_directory(arena, &names, "%s", top));
	tacho_vec_each(name, &names) {
		map.top = tacho_arena_printf(arena, "%s/%s", top, *name);
		TACHO_TRY(map.top ? search(map, depth + 1) : tacho_error_no_memory());
	}
	return NULL;
}

static struct tacho_error *search_all(struct mapfile map)
{
	tacho_vec_each(dir, &map.catalog->dirs) {
		map.top = *dir;
		TACHO_TRY(search(map, 0));
	}
	return NULL;
}

/* On Arm each kind of core has an id and a set of its own. Together they are the machine's. */
static struct tacho_error *add_kinds(struct tacho_catalog *catalog,
				     const struct tacho_core_kinds *kinds,
				     struct tacho_event_sets *out)
{
	TACHO_LOCAL(tacho_event_sets) parts = { 0 };

	tacho_vec_each(kind, kinds) {
		const size_t before = parts.count;
		char midr[TACHO_CPU_ID_BYTES];
		struct tacho_cpu cpu;

		if (!tacho_cpu_read_midr(catalog->sysfs, strtol((*kind)->cpus, NULL, 10), midr))
			continue;
		tacho_cpu_init(&cpu, midr, catalog->sysfs);
		TACHO_TRY(search_all((struct mapfile){
			.catalog = catalog, .cpu = &cpu, .pmu = (*kind)->name, .out = &parts }));
		parts.count = TACHO_MIN(parts.count, before + 1);
	}
	if (!parts.count)
		return NULL;
	TACHO_TRY(tacho_catalog_add_set(catalog,
					&(struct tacho_event_set){ .name = parts.items[0]->name,
								   .cpu = parts.items[0]->cpu,
								   .source = TACHO_SOURCE_VENDOR },
					out));
	return tacho_vec_append(&(*tacho_vec_last(out))->includes, parts.items, parts.count)
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *tacho_vendor_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				      struct tacho_event_sets *out)
{
	const struct tacho_core_kinds *kinds;

	if (cpu && cpu->host && tacho_starts_with(cpu->id, "0x")) {
		TACHO_TRY(tacho_catalog_core_kinds(catalog, &kinds));
		if (kinds->count)
			return add_kinds(catalog, kinds, out);
	}
	return search_all((struct mapfile){ .catalog = catalog, .cpu = cpu, .out = out });
}
