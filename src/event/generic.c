#include "event/generic.h"

#include <stdio.h>

#include "catalog/scan.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define COUNTER(name, other_name, event, description)                                              \
	{                                                                                          \
		name, other_name, event, description, TACHO_EVENT_COUNTER                          \
	}

static const struct tacho_generic named[] = {
	COUNTER("cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles"),
	COUNTER("instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"),
	COUNTER("cache-references", NULL, HARDWARE(CACHE_REFERENCES),
		"Accesses to a cache, usually the last level"),
	COUNTER("cache-misses", NULL, HARDWARE(CACHE_MISSES),
		"Misses in a cache, usually the last level"),
	COUNTER("branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS),
		"Branches retired"),
	COUNTER("branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches"),
	COUNTER("bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles"),
	COUNTER("stalled-cycles-frontend", "idle-cycles-frontend",
		HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles in which no instruction was issued"),
	COUNTER("stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
		"Cycles in which execution held up issue"),
	COUNTER("ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"),
	COUNTER("cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time by a CPU's timer"),
	COUNTER("task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time for which a thread ran"),
	COUNTER("page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"),
	COUNTER("context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches"),
	COUNTER("cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS),
		"Migrations to another CPU"),
	COUNTER("minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"),
	COUNTER("major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O"),
	COUNTER("alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
		"Unaligned accesses that the kernel fixed up"),
	COUNTER("emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
		"Instructions that the kernel emulated"),
	COUNTER("dummy", NULL, SOFTWARE(DUMMY), "Nothing; carries side-band records"),
	COUNTER("bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Output of BPF programs"),
	COUNTER("cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES),
		"Context switches into another cgroup"),
	{ "duration_time", NULL, SOFTWARE(DUMMY), "Elapsed time", TACHO_EVENT_DURATION_TIME },
	{ "user_time", NULL, SOFTWARE(DUMMY), "CPU time in user space", TACHO_EVENT_USER_TIME },
	{ "system_time", NULL, SOFTWARE(DUMMY), "CPU time in the kernel", TACHO_EVENT_SYSTEM_TIME },
};

#define SPELLINGS 6

enum {
	LOADS = 1,
	STORES = 2,
	PREFETCHES = 4,
	ALL = LOADS | STORES | PREFETCHES
};

/* Each of these three tables is in the kernel's order. */
static const struct part {
	const char *spellings[SPELLINGS];
	const char *description;
	unsigned operations;
} caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, "Level 1 data cache", ALL },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	  "Level 1 instruction cache",
	  LOADS | PREFETCHES },
	{ { "LLC", "L2" }, "Last level cache", ALL },
	{ { "dTLB", "d-tlb", "Data-TLB" }, "Data TLB", ALL },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, "Instruction TLB", LOADS },
	{ { "branch", "bpu", "btb", "bpc" }, "Branch predictor", LOADS },
	{ { "node" }, "Local memory", ALL },
}, operations[] = {
	{ .spellings = { "load", "loads", "read" } },
	{ .spellings = { "store", "stores", "write" } },
	{ .spellings = { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
}, results[] = {
	{ .spellings = { "refs", "Reference", "ops", "access" } },
	{ .spellings = { "misses", "miss" } },
};

static bool make_cache_event(size_t cache, size_t operation, size_t result,
			     struct tacho_generic *out)
{
	*out = (struct tacho_generic){ .type = PERF_TYPE_HW_CACHE,
				       .config = cache | operation << 8 | result << 16,
				       .description = caches[cache].description };
	snprintf(out->name, sizeof(out->name), "%s-%s%s", caches[cache].spellings[0],
		 operations[operation].spellings[!result], result ? "-misses" : "");
	return caches[cache].operations & 1U << operation;
}

bool tacho_generic_next(size_t *cursor, struct tacho_generic *out)
{
	const size_t each = TACHO_COUNT(operations) * TACHO_COUNT(results);

	if (*cursor < TACHO_COUNT(named)) {
		*out = named[(*cursor)++];
		return true;
	}
	while (*cursor < TACHO_COUNT(named) + TACHO_COUNT(caches) * each) {
		size_t index = (*cursor)++ - TACHO_COUNT(named);

		if (make_cache_event(index / each, index % each / TACHO_COUNT(results),
				     index % TACHO_COUNT(results), out))
			return true;
	}
	return false;
}

typedef int comparison(const char *, const char *, size_t);

/* Step over one of the parts, and the dash after it. Returns its index, or -1. */
static int take_part(comparison *compare, const char **text, const struct part *parts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *const *spelling = parts[i].spellings; *spelling; spelling++) {
			size_t length = strlen(*spelling);

			if (compare(*text, *spelling, length) != 0)
				continue;
			const char *rest = *text + length;
			if (!*rest || (*rest == '-' && rest[1])) {
				*text = rest + (*rest == '-');
				return (int)i;
			}
		}
	}
	return -1;
}

static bool find_cache_event(comparison *compare, const char *name, struct tacho_generic *out)
{
	int cache = take_part(compare, &name, caches, TACHO_COUNT(caches)), operation = -1,
	    result = -1;

	/* The other two parts come in either order, and a repeat has no effect. */
	for (int i = 0; i < 2; i++) {
		int this_operation = take_part(compare, &name, operations, TACHO_COUNT(operations));

		if (this_operation >= 0)
			operation = operation < 0 ? this_operation : operation;
		else if (result < 0)
			result = take_part(compare, &name, results, TACHO_COUNT(results));
		else
			take_part(compare, &name, results, TACHO_COUNT(results));
	}
	return cache >= 0 && !*name &&
	       make_cache_event(cache, TACHO_MAX(operation, 0), TACHO_MAX(result, 0), out);
}

static bool find(comparison *compare, const char *name, struct tacho_generic *out)
{
	for (size_t i = 0; i < TACHO_COUNT(named); i++) {
		if (compare(name, named[i].name, sizeof(out->name)) == 0 ||
		    (named[i].other_name &&
		     compare(name, named[i].other_name, sizeof(out->name)) == 0)) {
			*out = named[i];
			return true;
		}
	}
	if (find_cache_event(compare, name, out))
		return true;
	*out = (struct tacho_generic){ .type = PERF_TYPE_RAW };
	return name[0] == 'r' && tacho_scan_hex(name + 1, &out->config);
}

bool tacho_generic_find(const char *name, struct tacho_generic *out)
{
	return find(strncasecmp, name, out);
}

bool tacho_generic_is_recased(const char *name)
{
	struct tacho_generic unused;

	return !find(strncmp, name, &unused) && find(strncasecmp, name, &unused);
}

bool tacho_generic_identify(enum tacho_event_kind kind, uint32_t type, uint64_t config,
			    struct tacho_generic *out)
{
	for (size_t cursor = 0; tacho_generic_next(&cursor, out);)
		if (out->kind == kind && out->type == type && out->config == config)
			return true;
	return false;
}
