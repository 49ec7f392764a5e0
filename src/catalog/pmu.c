#include "catalog/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

#define LINE_BYTES 4096 /* sysfs gives at most a page */

static const char *const word_names[TACHO_CONFIG_WORDS] = { "config", "config1", "config2" };

int tacho_config_word(const char *name)
{
	for (int i = 0; i < TACHO_CONFIG_WORDS; i++)
		if (strcmp(name, word_names[i]) == 0)
			return i;
	return -1;
}

const char *tacho_config_word_name(unsigned word)
{
	return word_names[word];
}

/* Intel's are called cpu_KIND. Arm's have any names, and one alone serves all the cores. */
static void mark_hybrids(struct tacho_pmus *pmus)
{
	struct tacho_pmu *first = NULL;

	tacho_vec_each(pmu, pmus) {
		if (strcmp(pmu->name, "cpu") == 0)
			return;
		if (tacho_starts_with(pmu->name, "uncore_") ||
		    !tacho_scan_exists("%s/cpus", pmu->path) ||
		    tacho_scan_exists("%s/cpumask", pmu->path))
			continue;
		if (first || tacho_starts_with(pmu->name, "cpu_"))
			pmu->hybrid = true;
		if (first)
			first->hybrid = true;
		first = pmu;
	}
}

struct tacho_error *tacho_pmus_list(struct tacho_arena *arena, const char *sysfs,
				    struct tacho_pmus *out)
{
	struct tacho_names names;

	TACHO_TRY(tacho_scan_directory(arena, &names, "%s/bus/event_source/devices", sysfs));
	struct tacho_pmu *pmus = tacho_arena_alloc(arena, names.count + 1, sizeof(*pmus));
	if (!pmus)
		return tacho_error_no_memory();
	for (size_t i = 0; i < names.count; i++) {
		pmus[i].name = names.items[i];
		pmus[i].path = tacho_arena_printf(arena, "%s/bus/event_source/devices/%s", sysfs,
						  names.items[i]);
		if (!pmus[i].path)
			return tacho_error_no_memory();
	}
	*out = (struct tacho_pmus){ pmus, names.count };
	mark_hybrids(out);
	return NULL;
}

static bool name_matches(const char *name, const char *pattern)
{
	size_t length = strlen(name);
	char stem[NAME_MAX + 1];

	if (fnmatch(pattern, name, 0) == 0)
		return true;
	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	if (length && name[length] && name[length - 1] == '_')
		length--;
	snprintf(stem, sizeof(stem), "%.*s", (int)length, name);
	return fnmatch(pattern, stem, 0) == 0;
}

bool tacho_pmu_matches(const struct tacho_pmu *pmu, const char *pattern)
{
	return name_matches(pmu->name, pattern) ||
	       (tacho_starts_with(pmu->name, "uncore_") &&
		name_matches(pmu->name + strlen("uncore_"), pattern));
}

/* A line such as "config:0-7,32-35". */
static bool parse_field(char *line, struct tacho_pmu_field *field)
{
	int word = tacho_config_word(strsep(&line, ":"));

	field->word = (unsigned)word;
	return word >= 0 && line && tacho_scan_bits(tacho_scan_trim(line), &field->bits);
}

static struct tacho_error *read_fields(struct tacho_arena *arena, struct tacho_pmu *pmu)
{
	struct tacho_names names;
	char line[LINE_BYTES];

	TACHO_TRY(tacho_scan_directory(arena, &names, "%s/format", pmu->path));
	struct tacho_pmu_field *fields = tacho_arena_alloc(arena, names.count + 1, sizeof(*fields));
	if (!fields)
		return tacho_error_no_memory();
	pmu->fields = fields;
	pmu->field_count = 0;
	/* A field in a word that our attr lacks is left out, so that the others still serve. */
	for (size_t i = 0; i < names.count; i++)
		if (tacho_file_line(line, sizeof(line), "%s/format/%s", pmu->path,
				    names.items[i]) &&
		    parse_field(line, &fields[pmu->field_count]))
			fields[pmu->field_count++].name = names.items[i];
	return NULL;
}

struct tacho_error *tacho_pmu_describe(struct tacho_arena *arena, struct tacho_pmu *pmu)
{
	char line[LINE_BYTES];
	uint64_t type;

	if (pmu->described)
		return NULL;
	if (!tacho_file_line(line, sizeof(line), "%s/type", pmu->path) ||
	    !tacho_scan_number(tacho_scan_trim(line), &type) || type >= TACHO_PMU_ABSENT)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "%s/type does not contain a number",
				       pmu->path);
	pmu->type = (uint32_t)type;

	pmu->uncore = tacho_file_line(line, sizeof(line), "%s/cpumask", pmu->path);
	bool some_cores = !pmu->uncore && tacho_file_line(line, sizeof(line), "%s/cpus", pmu->path);
	pmu->core = some_cores || strcmp(pmu->name, "cpu") == 0;
	if (pmu->uncore || some_cores) {
		pmu->cpus = tacho_arena_strdup(arena, tacho_scan_trim(line));
		if (!pmu->cpus)
			return tacho_error_no_memory();
	}
	TACHO_TRY(read_fields(arena, pmu));
	pmu->described = true;
	return NULL;
}

struct tacho_error *tacho_pmu_list_aliases(struct tacho_arena *arena, struct tacho_pmu *pmu)
{
	struct tacho_names names;

	if (pmu->aliases_listed || !pmu->path)
		return NULL;
	TACHO_TRY(tacho_scan_directory(arena, &names, "%s/events", pmu->path));
	pmu->aliases = (struct tacho_names){ names.items, 0 };
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!tacho_ends_with(name, ".unit") && !tacho_ends_with(name, ".scale") &&
		    !tacho_ends_with(name, ".per-pkg") && !tacho_ends_with(name, ".snapshot"))
			pmu->aliases.items[pmu->aliases.count++] = name;
	}
	pmu->aliases_listed = true;
	return NULL;
}

static struct tacho_error *read_alias(struct tacho_arena *arena, const struct tacho_pmu *pmu,
				      const char *name, struct tacho_catalog_event *out)
{
	char path[PATH_MAX], line[LINE_BYTES];

	snprintf(path, sizeof(path), "%s/events/%s", pmu->path, name);
	if (!tacho_file_line(line, sizeof(line), "%s", path))
		return tacho_error_new(TACHO_ERR_OS, NULL, "cannot read %s", path);
	*out = (struct tacho_catalog_event){
		.name = name,
		.pmu = pmu->name,
		.terms = tacho_arena_strdup(arena, tacho_scan_trim(line)),
		.per_package = tacho_scan_exists("%s.per-pkg", path),
		.snapshot = tacho_scan_exists("%s.snapshot", path),
	};
	if (tacho_file_line(line, sizeof(line), "%s.scale", path))
		tacho_scan_scale(line, &out->scale);
	if (tacho_file_line(line, sizeof(line), "%s.unit", path)) {
		out->unit = tacho_arena_strdup(arena, tacho_scan_trim(line));
		if (!out->unit)
			return tacho_error_no_memory();
	}
	return out->terms ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_pmu_alias(struct tacho_arena *arena, struct tacho_pmu *pmu,
				    const char *name, struct tacho_catalog_event *out)
{
	*out = (struct tacho_catalog_event){ 0 };
	TACHO_TRY(tacho_pmu_list_aliases(arena, pmu));
	for (size_t i = 0; i < pmu->aliases.count; i++)
		if (strcasecmp(pmu->aliases.items[i], name) == 0)
			return read_alias(arena, pmu, pmu->aliases.items[i], out);
	return NULL;
}

const struct tacho_pmu_field *tacho_pmu_field(const struct tacho_pmu *pmu, const char *name)
{
	for (size_t i = 0; i < pmu->field_count; i++)
		if (strcmp(pmu->fields[i].name, name) == 0)
			return &pmu->fields[i];
	/* Vendors' tables have one name for what the server uncores call a threshold. */
	return strcmp(name, "cmask") == 0 ? tacho_pmu_field(pmu, "thresh") : NULL;
}

uint64_t tacho_pmu_field_max(const struct tacho_pmu_field *field)
{
	return tacho_pmu_field_unpack(field, UINT64_MAX);
}

uint64_t tacho_pmu_field_pack(const struct tacho_pmu_field *field, uint64_t value)
{
	uint64_t word = 0;

	for (uint64_t bits = field->bits; bits; bits &= bits - 1, value >>= 1)
		word |= (value & 1) << __builtin_ctzll(bits);
	return word;
}

uint64_t tacho_pmu_field_unpack(const struct tacho_pmu_field *field, uint64_t word)
{
	uint64_t value = 0;
	unsigned place = 0;

	for (uint64_t bits = field->bits; bits; bits &= bits - 1)
		value |= (word >> __builtin_ctzll(bits) & 1) << place++;
	return value;
}
