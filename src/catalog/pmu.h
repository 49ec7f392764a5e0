/* The kernel's PMUs, as sysfs describes them. */
#ifndef TACHO_CATALOG_PMU_H
#define TACHO_CATALOG_PMU_H

#include "catalog/model.h"
#include "catalog/scan.h"

/** The type of a PMU that this machine lacks. The kernel opens no such event. */
#define TACHO_PMU_ABSENT UINT32_MAX

#define TACHO_CONFIG_WORDS 3
#define TACHO_MAX_CORE_KINDS 8

/** A named field of config, config1 or config2. */
struct tacho_pmu_field {
	const char *name;
	unsigned word;
	uint64_t bits;
};

struct tacho_pmu {
	const char *name;
	const char *path; /* NULL for one that stands in for a PMU of another machine */
	const char *cpus; /* NULL: any */
	uint32_t type;
	bool core, uncore;
	bool hybrid; /* it serves one of the machine's several kinds of core */
	const struct tacho_pmu_field *fields;
	size_t field_count;
	struct tacho_names aliases;
	bool described; /* the members from `cpus` on are read, but for `aliases` */
	bool aliases_listed;
};

/** Whether all the CPUs of a described PMU are offline. */
static inline bool tacho_pmu_is_offline(const struct tacho_pmu *pmu)
{
	return pmu->hybrid && (!pmu->cpus || !*pmu->cpus);
}

/** The PMUs, not yet described. */
struct tacho_pmus {
	struct tacho_pmu *items;
	size_t count;
};

TACHO_MUST_CHECK struct tacho_error *tacho_pmus_list(struct tacho_arena *arena, const char *sysfs,
						     struct tacho_pmus *out);

/** Whether a name or wildcard means this PMU; "uncore_" and a number at the end may be left out. */
bool tacho_pmu_matches(const struct tacho_pmu *pmu, const char *pattern);

TACHO_MUST_CHECK struct tacho_error *tacho_pmu_describe(struct tacho_arena *arena,
							struct tacho_pmu *pmu);

TACHO_MUST_CHECK struct tacho_error *tacho_pmu_list_aliases(struct tacho_arena *arena,
							    struct tacho_pmu *pmu);

/** Read the alias of this name, in any case. out->name is NULL if there is none. */
TACHO_MUST_CHECK struct tacho_error *tacho_pmu_alias(struct tacho_arena *arena,
						     struct tacho_pmu *pmu, const char *name,
						     struct tacho_catalog_event *out);

/** Whether the name is one of an x86 PMU whose fields are known without sysfs. */
bool tacho_pmu_can_be_assumed(const char *name);

/** Give a PMU that is not in sysfs the fields that its name and the CPU suggest. */
void tacho_pmu_assume_fields(struct tacho_pmu *pmu, enum tacho_register_layout layout);

/** NULL if there is none. */
const struct tacho_pmu_field *tacho_pmu_field(const struct tacho_pmu *pmu, const char *name);

/** The largest value that the field holds. */
uint64_t tacho_pmu_field_max(const struct tacho_pmu_field *field);

/** Spread a value over the field's bits, lowest first; and gather it again. */
uint64_t tacho_pmu_field_pack(const struct tacho_pmu_field *field, uint64_t value);
uint64_t tacho_pmu_field_unpack(const struct tacho_pmu_field *field, uint64_t word);

/** The index of "config", "config1" or "config2"; else -1. */
int tacho_config_word(const char *name);
const char *tacho_config_word_name(unsigned word);

#endif
