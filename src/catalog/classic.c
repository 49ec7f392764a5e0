/* The built-in sets for x86 CPUs from the Pentium to the Opteron. */
#include "catalog/sources.h"

#define NO_DRIVER "Linux has no perf_event driver for this CPU"
#define CLASSIC(name)                                                                              \
	name,                                                                                      \
	{                                                                                          \
		NULL, "classic/" name                                                              \
	}

/* The first row whose ids match counts. */
static const struct classic {
	const char *name;
	struct tacho_oprofile_origin origin;
	const char *cpu, *ids;
	enum tacho_register_layout layout;
	uint64_t counters;
	const char *driver_shortage;
} classics[] = {
	{ CLASSIC("p5"), "Intel Pentium", "GenuineIntel-5-[0-37]", TACHO_LAYOUT_CESR, 0x3,
	  NO_DRIVER },
	{ CLASSIC("p5mmx"), "Intel Pentium MMX", "GenuineIntel-5-[48]", TACHO_LAYOUT_CESR, 0x3,
	  NO_DRIVER },
	{ CLASSIC("mii"), "Cyrix 6x86MX, MII and III", "CyrixInstead-6-.*", TACHO_LAYOUT_CESR, 0x3,
	  NO_DRIVER },
	{ CLASSIC("wcc6"), "IDT WinChip C6", "CentaurHauls-5-4", TACHO_LAYOUT_WINCHIP, 0x3,
	  NO_DRIVER },
	{ CLASSIC("wc2"), "IDT WinChip 2 and 3", "CentaurHauls-5-[89]", TACHO_LAYOUT_WINCHIP, 0x3,
	  NO_DRIVER },
	{ CLASSIC("vc3"), "VIA C3", "CentaurHauls-6-[6-9]", TACHO_LAYOUT_C3, 0x2, NO_DRIVER },
	{ CLASSIC("ppro"), "Intel Pentium Pro", "GenuineIntel-6-1", TACHO_LAYOUT_P6, 0x3, NULL },
	{ CLASSIC("ppro"), "Intel Pentium Pro", "GenuineIntel-6-[04]", TACHO_LAYOUT_P6, 0x3,
	  "Linux has a perf_event driver only for model 1 of the Pentium Pro" },
	{ CLASSIC("p2"), "Intel Pentium II", "GenuineIntel-6-[356]", TACHO_LAYOUT_P6, 0x3, NULL },
	{ CLASSIC("p3"), "Intel Pentium III", "GenuineIntel-6-[78AB]", TACHO_LAYOUT_P6, 0x3, NULL },
	{ CLASSIC("pentm"), "Intel Pentium M", "GenuineIntel-6-[9D]", TACHO_LAYOUT_P6, 0x3, NULL },
	{ CLASSIC("p4"), "Intel Pentium 4", "GenuineIntel-15-[012]", TACHO_LAYOUT_P4, 0x3ffff,
	  NULL },
	{ CLASSIC("p4m3"), "Intel Pentium 4, model 3 and later", "GenuineIntel-15-.*",
	  TACHO_LAYOUT_P4, 0x3ffff, NULL },
	{ CLASSIC("k7"), "AMD Athlon and Duron", "AuthenticAMD-6-.*", TACHO_LAYOUT_AMD, 0xf, NULL },
	{ CLASSIC("k8"), "AMD Athlon 64 and Opteron, before revision C",
	  "AuthenticAMD-15-([0-3]|[45]-[0-7])", TACHO_LAYOUT_AMD, 0xf, NULL },
	{ CLASSIC("k8c"), "AMD Athlon 64 and Opteron, revision C and later", "AuthenticAMD-15-.*",
	  TACHO_LAYOUT_AMD, 0xf, NULL },
};

static struct tacho_error *add(struct tacho_catalog *catalog, const struct classic *classic,
			       struct tacho_event_sets *out)
{
	const struct tacho_event_set set = { .name = classic->name,
					     .cpu = classic->cpu,
					     .source = TACHO_SOURCE_BUILT_IN,
					     .layout = classic->layout,
					     .counters = classic->counters,
					     .driver_shortage = classic->driver_shortage,
					     .load = tacho_oprofile_load,
					     .origin = &classic->origin };

	return tacho_catalog_add_set(catalog, &set, out);
}

struct tacho_error *tacho_classic_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				       struct tacho_event_sets *out)
{
	for (size_t i = 0; i < TACHO_COUNT(classics); i++) {
		const struct classic *classic = &classics[i];

		if (cpu && (tacho_cpu_is_named(cpu, classic->name) ||
			    tacho_cpu_matches(cpu, classic->ids)))
			return add(catalog, classic, out);
		if (!cpu && (i == 0 || strcmp(classic->name, classic[-1].name) != 0))
			TACHO_TRY(add(catalog, classic, out));
	}
	return NULL;
}
