#include "count/metric_table.h"

#include <ctype.h>

#include "catalog/sets.h"
#include "event/list.h"
#include "kernel/topology.h"

static const struct tacho_catalog_metric everywhere[] = {
	{ "IPC", "instructions / cycles", "Instructions per cycle", "Summary", "", NULL },
	{ "CPI", "cycles / instructions", "Cycles per instruction", "", "", NULL },
	{ "branch_miss_rate", "branch-misses / branches", "Branches that were mispredicted",
	  "Summary;MissRates", "100%", NULL },
	{ "cache_miss_rate", "cache-misses / cache-references",
	  "Cache accesses that missed, usually in the last level", "Summary;MissRates", "100%",
	  NULL },
	{ "l1d_miss_rate", "L1-dcache-load-misses / L1-dcache-loads",
	  "Loads that missed the first-level data cache", "MissRates", "100%", NULL },
	{ "llc_miss_rate", "LLC-load-misses / LLC-loads",
	  "Loads from the last-level cache that missed", "MissRates", "100%", NULL },
	{ "dtlb_miss_rate", "dTLB-load-misses / dTLB-loads", "Loads that missed the data TLB",
	  "MissRates", "100%", NULL },
};

static const struct {
	const char *name, *description;
} shares[] = {
	{ "retiring", "Pipeline slots that did useful work" },
	{ "bad_speculation", "Pipeline slots lost to work that was thrown away" },
	{ "frontend_bound", "Pipeline slots left empty for lack of decoded instructions" },
	{ "backend_bound",
	  "Pipeline slots left empty while waiting for memory or execution units" },
};

#define INTEL_SLOTS " / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"
#define ARM_SLOTS " / (#slots * cpu_cycles)"
#define ZEN_EVENT(terms, name) "cpu@" terms ",name=" name "@"
#define ZEN_SLOTS(width) " / (" #width " * " ZEN_EVENT("event=0x76", "unhalted_cycles") ")"
#define ZEN_RETIRED ZEN_EVENT("event=0xc1", "retired_ops")
#define ZEN(width)                                                                                 \
	{                                                                                          \
		ZEN_RETIRED ZEN_SLOTS(width),                                                      \
			"(" ZEN_EVENT("event=0xaa,umask=0x7",                                      \
				      "dispatched_ops") " - " ZEN_RETIRED ")" ZEN_SLOTS(width),    \
			ZEN_EVENT("event=0x1a0,umask=0x1", "frontend_empty_slots")                 \
				ZEN_SLOTS(width),                                                  \
			ZEN_EVENT("event=0x1a0,umask=0x1e", "backend_empty_slots")                 \
				ZEN_SLOTS(width)                                                   \
	}

/* Level 1 of the top-down method. The first that fits the CPU is used. */
static const struct topdown {
	const char *pmu, *alias; /* a wildcard, and an event that it must list */
	const char *cpu;	 /* else a pattern of ids */
	const char *formulas[TACHO_COUNT(shares)];
} topdowns[] = {
	{ "cpu*",
	  "topdown-retiring",
	  NULL,
	  { "topdown-retiring" INTEL_SLOTS, "topdown-bad-spec" INTEL_SLOTS,
	    "topdown-fe-bound" INTEL_SLOTS, "topdown-be-bound" INTEL_SLOTS } },
	{ "cpu",
	  "topdown-total-slots",
	  NULL,
	  { "topdown-slots-retired / topdown-total-slots",
	    "(topdown-slots-issued - topdown-slots-retired + topdown-recovery-bubbles) / topdown-total-slots",
	    "topdown-fetch-bubbles / topdown-total-slots",
	    "1 - (topdown-slots-issued + topdown-recovery-bubbles + topdown-fetch-bubbles) / topdown-total-slots" } },
	{ "arm*",
	  "stall_slot_frontend",
	  NULL,
	  { "op_retired / op_spec * (1 - stall_slot" ARM_SLOTS ")",
	    "(1 - op_retired / op_spec) * (1 - stall_slot" ARM_SLOTS ")",
	    "stall_slot_frontend" ARM_SLOTS, "stall_slot_backend" ARM_SLOTS } },
	{ NULL, NULL, "AuthenticAMD-25-[167A][[:xdigit:]]", ZEN(6) },
	{ NULL, NULL, "AuthenticAMD-26-[123467]?[[:xdigit:]]", ZEN(8) },
};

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

static struct tacho_error *check_fit(struct tacho_catalog *catalog, const struct topdown *topdown,
				     bool *out)
{
	struct tacho_catalog_event alias = { 0 };
	const struct tacho_pmus *pmus;

	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		if (topdown->pmu && !alias.name && tacho_pmu_matches(pmu, topdown->pmu))
			TACHO_TRY(tacho_pmu_alias(&catalog->arena, pmu, topdown->alias, &alias));
	*out = topdown->cpu ? tacho_catalog_cpu_is(catalog, topdown->cpu) : alias.name != NULL;
	return NULL;
}

static struct tacho_error *add(tacho_metric_table *table, struct tacho_catalog_metric metric,
			       enum tacho_metric_source source)
{
	return tacho_vec_push(table, (struct tacho_metric_entry){ metric, source })
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *tacho_metrics_available(struct tacho_catalog *catalog, tacho_metric_table *out)
{
	const struct tacho_catalog_metric *vendors;
	bool fits = false;
	size_t count;

	TACHO_TRY(tacho_catalog_metrics(catalog, &vendors, &count));
	for (size_t i = 0; i < count; i++)
		TACHO_TRY(add(out, vendors[i], TACHO_METRIC_VENDOR));
	for (size_t i = 0; i < TACHO_COUNT(everywhere); i++)
		TACHO_TRY(add(out, everywhere[i], TACHO_METRIC_BUILT_IN));
	for (size_t i = 0; !fits && i < TACHO_COUNT(topdowns); i++) {
		TACHO_TRY(check_fit(catalog, &topdowns[i], &fits));
		for (size_t j = 0; fits && j < TACHO_COUNT(shares); j++)
			TACHO_TRY(add(out,
				      (struct tacho_catalog_metric){
					      shares[j].name, topdowns[i].formulas[j],
					      shares[j].description, "TopdownL1", "100%", NULL },
				      TACHO_METRIC_BUILT_IN));
	}
	return NULL;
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
	return add(table, (struct tacho_catalog_metric){ name, sign + 1, "", "", "", NULL },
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
		first = first ? first : entry;
	}
	return first;
}

bool tacho_metric_answers_to(const struct tacho_catalog_metric *metric, const char *name)
{
	const size_t length = strlen(name);

	for (const char *group = metric->groups; *group; group += strspn(group, "; ")) {
		if (strcspn(group, ";") == length && strncasecmp(group, name, length) == 0)
			return true;
		group += strcspn(group, ";");
	}
	return strcasecmp(metric->name, name) == 0;
}
