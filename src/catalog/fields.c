/* The fields of PMUs that this machine lacks, as the CPU manuals and Linux's drivers have them. */
#include "catalog/pmu.h"

#define BITS(first, last) ((UINT64_MAX >> (63 - (last))) & (UINT64_MAX << (first)))
#define BIT(n) BITS(n, n)
#define FIELDS(array) array, TACHO_COUNT(array)

static const struct tacho_pmu_field plain[] = { { "event", 0, BITS(0, 63) } };

static const struct tacho_pmu_field p6[] = {
	{ "event", 0, BITS(0, 7) }, { "umask", 0, BITS(8, 15) }, { "edge", 0, BIT(18) },
	{ "pc", 0, BIT(19) },	    { "inv", 0, BIT(23) },	 { "cmask", 0, BITS(24, 31) },
};

static const struct tacho_pmu_field intel[] = {
	{ "event", 0, BITS(0, 7) },
	{ "umask", 0, BITS(8, 15) | BITS(40, 47) },
	{ "edge", 0, BIT(18) },
	{ "pc", 0, BIT(19) },
	{ "any", 0, BIT(21) },
	{ "inv", 0, BIT(23) },
	{ "cmask", 0, BITS(24, 31) },
	{ "in_tx", 0, BIT(32) },
	{ "in_tx_cp", 0, BIT(33) },
	{ "eq", 0, BIT(36) },
	{ "offcore_rsp", 1, BITS(0, 63) },
	{ "ldlat", 1, BITS(0, 15) },
	{ "frontend", 1, BITS(0, 23) },
};

static const struct tacho_pmu_field amd[] = {
	{ "event", 0, BITS(0, 7) | BITS(32, 35) },
	{ "umask", 0, BITS(8, 15) },
	{ "edge", 0, BIT(18) },
	{ "inv", 0, BIT(23) },
	{ "cmask", 0, BITS(24, 31) },
};

/* The ESCR is the upper half, and the CCCR the lower. */
static const struct tacho_pmu_field p4[] = {
	{ "event", 0, BITS(57, 62) },	  { "umask", 0, BITS(41, 56) },
	{ "tag", 0, BITS(37, 40) },	  { "tag_enable", 0, BIT(36) },
	{ "compare", 0, BIT(18) },	  { "complement", 0, BIT(19) },
	{ "threshold", 0, BITS(20, 23) }, { "edge", 0, BIT(24) },
};

/* The Cyrix MII's codes have their seventh bit in place already, at bit 10. */
static const struct tacho_pmu_field cesr[] = { { "event", 0, BITS(0, 10) },
					       { "duration", 0, BIT(8) } };

/* As from Ice Lake on. */
static const struct tacho_pmu_field intel_uncore[] = {
	{ "event", 0, BITS(0, 7) | BIT(21) },
	{ "umask", 0, BITS(8, 15) | BITS(32, 63) },
	{ "edge", 0, BIT(18) },
	{ "tid_en", 0, BIT(19) },
	{ "inv", 0, BIT(23) },
	{ "thresh", 0, BITS(24, 31) },
	{ "ch_mask", 0, BITS(36, 47) },
	{ "fc_mask", 0, BITS(48, 50) },
};

/* These three as from Zen 4 on. */
static const struct tacho_pmu_field amd_l3[] = {
	{ "event", 0, BITS(0, 7) },	   { "umask", 0, BITS(8, 15) },
	{ "coreid", 0, BITS(42, 44) },	   { "enallslices", 0, BIT(46) },
	{ "enallcores", 0, BIT(47) },	   { "sliceid", 0, BITS(48, 50) },
	{ "threadmask", 0, BITS(56, 57) },
};

static const struct tacho_pmu_field amd_df[] = { { "event", 0, BITS(0, 7) | BITS(32, 37) },
						 { "umask", 0, BITS(8, 15) | BITS(24, 27) } };

static const struct tacho_pmu_field amd_umc[] = { { "event", 0, BITS(0, 7) },
						  { "rdwrmask", 0, BITS(8, 9) } };

static const struct fields_shape {
	const char *prefix; /* of an uncore PMU's name */
	const struct tacho_pmu_field *fields;
	size_t count;
} cores[] = {
	[TACHO_LAYOUT_PLAIN] = { NULL, FIELDS(plain) },
	[TACHO_LAYOUT_INTEL] = { NULL, FIELDS(intel) },
	[TACHO_LAYOUT_AMD] = { NULL, FIELDS(amd) },
	[TACHO_LAYOUT_P6] = { NULL, FIELDS(p6) },
	[TACHO_LAYOUT_P4] = { NULL, FIELDS(p4) },
	[TACHO_LAYOUT_CESR] = { NULL, FIELDS(cesr) },
	[TACHO_LAYOUT_WINCHIP] = { NULL, FIELDS(plain) },
	[TACHO_LAYOUT_C3] = { NULL, FIELDS(plain) },
}, uncores[] = {
	{ "uncore_", FIELDS(intel_uncore) },
	{ "amd_l3", FIELDS(amd_l3) },
	{ "amd_df", FIELDS(amd_df) },
	{ "amd_umc", FIELDS(amd_umc) },
};

bool tacho_pmu_can_be_assumed(const char *name)
{
	static const char *const kinds[] = { "cpu", "cpu_core", "cpu_atom", "cpu_lowpower" };

	for (size_t i = 0; i < TACHO_COUNT(kinds); i++)
		if (strcmp(name, kinds[i]) == 0)
			return true;
	/* Some uncore events have names that begin as their PMU's does. */
	for (size_t i = 0; i < TACHO_COUNT(uncores); i++)
		if (tacho_starts_with(name, uncores[i].prefix) && !strchr(name, '.'))
			return true;
	return false;
}

void tacho_pmu_assume_fields(struct tacho_pmu *pmu, enum tacho_register_layout layout)
{
	const struct fields_shape *shape = pmu->core ? &cores[layout] : NULL;

	for (size_t i = 0; !shape && i < TACHO_COUNT(uncores); i++)
		if (tacho_starts_with(pmu->name, uncores[i].prefix))
			shape = &uncores[i];
	pmu->fields = shape ? shape->fields : plain;
	pmu->field_count = shape ? shape->count : TACHO_COUNT(plain);
}
