#include "count/available_metrics.h"

#include "catalog/sets.h"

#define CPU_MS "(cpu-clock if #target_cpu else task-clock)"
#define PER_SECOND(event) event " * 1e3 / " CPU_MS

/* The groups called Default, and their members, have the names that perf gives them. */
static const struct tacho_catalog_metric everywhere[] = {
	{ "IPC", "instructions / cycles", "Instructions per cycle", "Summary", "", NULL },
	{ "CPI", "cycles / instructions", "Cycles per instruction", "", "", NULL },
	{ "CPUs_utilized", CPU_MS " / 1e3 / duration_time", "CPUs in use, on average", "Default",
	  "1CPUs", NULL },
	{ "cs_per_second", PER_SECOND("context-switches"),
	  "Context switches in a second of CPU time", "Default", "1cs/sec", NULL },
	{ "migrations_per_second", PER_SECOND("cpu-migrations"),
	  "Moves to another CPU in a second of CPU time", "Default", "1migrations/sec", NULL },
	{ "page_faults_per_second", PER_SECOND("page-faults"),
	  "Page faults in a second of CPU time", "Default", "1faults/sec", NULL },
	{ "cycles_frequency", PER_SECOND("cycles"), "Cycles in a second of CPU time", "Default",
	  "1e-9GHz", NULL },
	{ "insn_per_cycle", "instructions / cycles", "The same as IPC", "Default", "1instructions",
	  NULL },
	{ "branch_frequency", PER_SECOND("branches"), "Branches in a second of CPU time", "Default",
	  "1e-6M/sec", NULL },
	{ "branch_miss_rate", "branch-misses / branches", "Branches that were mispredicted",
	  "Summary;MissRates;Default", "100%", NULL },
	{ "frontend_cycles_idle", "stalled-cycles-frontend / cycles",
	  "Share of cycles in which the front end stalled", "", "", NULL },
	{ "backend_cycles_idle", "stalled-cycles-backend / cycles",
	  "Share of cycles in which the back end stalled", "", "", NULL },
	{ "stalled_cycles_per_instruction",
	  "max(stalled-cycles-frontend, stalled-cycles-backend) / instructions",
	  "Cycles in which the front or back end stalled, for each instruction", "", "", NULL },
	{ "cache_miss_rate", "cache-misses / cache-references",
	  "Cache accesses that missed, usually in the last level", "Summary;MissRates", "100%",
	  NULL },
	{ "l1d_miss_rate", "L1-dcache-load-misses / L1-dcache-loads",
	  "Loads that missed the first-level data cache", "MissRates;Default2", "100%", NULL },
	{ "llc_miss_rate", "LLC-load-misses / LLC-loads",
	  "Loads from the last-level cache that missed", "MissRates;Default2", "100%", NULL },
	{ "dtlb_miss_rate", "dTLB-load-misses / dTLB-loads", "Loads that missed the data TLB",
	  "MissRates;Default3", "100%", NULL },
	{ "itlb_miss_rate", "iTLB-load-misses / iTLB-loads",
	  "Fetches that missed the instruction TLB", "Default3", "100%", NULL },
	{ "l1i_miss_rate", "L1-icache-load-misses / L1-icache-loads",
	  "Fetches that missed the first-level instruction cache", "Default3", "100%", NULL },
	{ "l1_prefetch_miss_rate", "L1-dcache-prefetch-misses / L1-dcache-prefetches",
	  "Prefetches that missed the first-level data cache", "Default4", "100%", NULL },
};

static const struct {
	const char *name, *description, *group;
} shares[] = {
	{ "retiring", "Pipeline slots that did useful work", "TopdownL1" },
	{ "bad_speculation", "Pipeline slots lost to work that was thrown away", "TopdownL1" },
	{ "frontend_bound", "Pipeline slots left empty for lack of decoded instructions",
	  "TopdownL1" },
	{ "backend_bound", "Pipeline slots left empty while waiting for memory or execution units",
	  "TopdownL1" },
	{ "heavy_operations", "Retiring: instructions of several operations", "TopdownL2" },
	{ "light_operations", "Retiring: instructions of one operation", "TopdownL2" },
	{ "branch_mispredicts", "Bad speculation: after mispredicted branches", "TopdownL2" },
	{ "machine_clears", "Bad speculation: after other flushes of the pipeline", "TopdownL2" },
	{ "fetch_latency", "Frontend bound: nothing was fetched", "TopdownL2" },
	{ "fetch_bandwidth", "Frontend bound: too little was fetched", "TopdownL2" },
	{ "memory_bound", "Backend bound: waiting for loads and stores", "TopdownL2" },
	{ "core_bound", "Backend bound: waiting for execution units", "TopdownL2" },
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

#define INTEL_LEVEL_1                                                                              \
	"topdown-retiring" INTEL_SLOTS, "topdown-bad-spec" INTEL_SLOTS,                            \
		"topdown-fe-bound" INTEL_SLOTS, "topdown-be-bound" INTEL_SLOTS
#define INTEL_SPLIT(whole, part) part INTEL_SLOTS, "max(0, " whole " - " part ")" INTEL_SLOTS

/* The top-down method, as far as the kernel's own events go. The first that fits a PMU is used. */
static const struct topdown {
	const char *pmu, *alias; /* a wildcard, and an event that it must list */
	const char *cpu;	 /* else a pattern of ids */
	const char *formulas[TACHO_COUNT(shares)];
} topdowns[] = {
	{ "cpu*",
	  "topdown-mem-bound",
	  NULL,
	  { INTEL_LEVEL_1, INTEL_SPLIT("topdown-retiring", "topdown-heavy-ops"),
	    INTEL_SPLIT("topdown-bad-spec", "topdown-br-mispredict"),
	    INTEL_SPLIT("topdown-fe-bound", "topdown-fetch-lat"),
	    INTEL_SPLIT("topdown-be-bound", "topdown-mem-bound") } },
	{ "cpu*", "topdown-retiring", NULL, { INTEL_LEVEL_1 } },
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

/* `kind` is NULL on a CPU that has only one. */
static struct tacho_error *check_fit(struct tacho_catalog *catalog, const struct tacho_pmu *kind,
				     const struct topdown *topdown, bool *out)
{
	struct tacho_catalog_event alias = { 0 };
	const struct tacho_pmus *pmus;

	TACHO_TRY(tacho_catalog_pmus(catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		if (topdown->pmu && !alias.name && (!kind || pmu == kind) &&
		    tacho_pmu_matches(pmu, topdown->pmu))
			TACHO_TRY(tacho_pmu_alias(&catalog->arena, pmu, topdown->alias, &alias));
	*out = topdown->cpu ? !kind && tacho_catalog_cpu_is(catalog, topdown->cpu)
			    : alias.name != NULL;
	return NULL;
}

static struct tacho_error *add_topdown(struct tacho_catalog *catalog, const struct tacho_pmu *kind,
				       tacho_metric_table *out)
{
	bool fits = false;

	for (size_t i = 0; !fits && i < TACHO_COUNT(topdowns); i++) {
		TACHO_TRY(check_fit(catalog, kind, &topdowns[i], &fits));
		for (size_t j = 0; fits && j < TACHO_COUNT(shares) && topdowns[i].formulas[j]; j++)
			TACHO_TRY(tacho_metric_table_add(
				out,
				(struct tacho_catalog_metric){
					shares[j].name, topdowns[i].formulas[j],
					shares[j].description, shares[j].group, "100%",
					kind ? kind->name : NULL },
				TACHO_METRIC_BUILT_IN));
	}
	return NULL;
}

struct tacho_error *tacho_metrics_available(struct tacho_catalog *catalog, tacho_metric_table *out)
{
	const struct tacho_catalog_metric *vendors;
	const struct tacho_core_kinds *kinds;
	size_t count;

	TACHO_TRY(tacho_catalog_metrics(catalog, &vendors, &count));
	for (size_t i = 0; i < count; i++)
		TACHO_TRY(tacho_metric_table_add(out, vendors[i], TACHO_METRIC_VENDOR));
	for (size_t i = 0; i < TACHO_COUNT(everywhere); i++)
		TACHO_TRY(tacho_metric_table_add(out, everywhere[i], TACHO_METRIC_BUILT_IN));
	TACHO_TRY(tacho_catalog_core_kinds(catalog, &kinds));
	tacho_vec_each(kind, kinds)
		TACHO_TRY(add_topdown(catalog, *kind, out));
	return kinds->count ? NULL : add_topdown(catalog, NULL, out);
}
