#include "count/metric_table.h"

#include <ctype.h>
#include <stdio.h>

#include "event/list.h"
#include "kernel/topology.h"

bool tacho_catalog_knows(struct tacho_catalog *catalog, const char *event)
{
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
	TACHO_SCOPED(tacho_error) err =
		list ? tacho_event_list_parse(list, catalog, event, TACHO_PARSE_COUNTING)
		     : tacho_error_no_memory();

	return !err;
}

bool tacho_catalog_cpu_is(const struct tacho_catalog *catalog, const char *id)
{
	struct tacho_cpu cpu;

	if (tacho_starts_with(id, "0x"))
		return tacho_cpu_has_midr(strtoull(id, NULL, 16));
	tacho_cpu_init(&cpu, catalog->cpu_given, catalog->sysfs);
	return tacho_cpu_matches(&cpu, id);
}

struct tacho_error *tacho_metric_table_add(tacho_metric_table *table,
					   struct tacho_catalog_metric metric,
					   enum tacho_metric_source source)
{
	return tacho_vec_push(table, (struct tacho_metric_entry){ metric, source })
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *tacho_metric_table_define(tacho_metric_table *table, const char *text,
					      struct tacho_arena *arena)
{
	const char *start = text + strspn(text, " \t"), *end = start;

	while (isalnum((unsigned char)*end) || (*end && strchr("_.-", *end)))
		end++;

	const char *sign = end + strspn(end, " \t");
	if (end == start || *sign != '=')
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"write it like 'faults_per_ms=page-faults/task-clock'; a name has letters, digits, '_', '.' and '-'",
			"'%s' is not NAME=FORMULA", text);

	const char *name = tacho_arena_strndup(arena, start, (size_t)(end - start));
	if (!name)
		return tacho_error_no_memory();
	if (tacho_metric_table_find(table, name, NULL))
		return tacho_error_new(TACHO_ERR_INVALID, "rename one of them",
				       "two metrics are called %s", name);
	return tacho_metric_table_add(
		table, (struct tacho_catalog_metric){ name, sign + 1, "", "", "", NULL },
		TACHO_METRIC_USER);
}

const struct tacho_metric_entry *tacho_metric_table_find(const tacho_metric_table *table,
							 const char *name, const char *pmu)
{
	const struct tacho_metric_entry *first = NULL;

	tacho_vec_each(entry, table) {
		if (strcasecmp(entry->metric.name, name) != 0)
			continue;
		if (pmu && entry->metric.pmu && strcmp(entry->metric.pmu, pmu) == 0)
			return entry;
		if (!first && (!pmu || !entry->metric.pmu))
			first = entry;
	}
	return first;
}

static bool is_in_group(const struct tacho_catalog_metric *metric, const char *name)
{
	const size_t length = strlen(name);

	for (const char *group = metric->groups; *group; group += strspn(group, "; ")) {
		if (strcspn(group, ";") == length && strncasecmp(group, name, length) == 0)
			return true;
		group += strcspn(group, ";");
	}
	return false;
}

unsigned tacho_topdown_level(const char *name)
{
	const size_t length = strlen("TopdownL");

	return strncasecmp(name, "TopdownL", length) == 0 && isdigit((unsigned char)name[length]) &&
			       !name[length + 1]
		       ? (unsigned)(name[length] - '0')
		       : 0;
}

bool tacho_metric_answers_to(const struct tacho_catalog_metric *metric, const char *name)
{
	/* What AMD and Arm call the levels. */
	static const char *const prefixes[] = { "PipelineL", "Topdown_L" };
	const unsigned level = tacho_topdown_level(name);
	char group[16];

	for (size_t i = 0; level && i < TACHO_COUNT(prefixes); i++) {
		snprintf(group, sizeof(group), "%s%c", prefixes[i], (char)('0' + level));
		if (is_in_group(metric, group))
			return true;
	}
	return is_in_group(metric, name) || strcasecmp(metric->name, name) == 0;
}
