/* Which CPU the tables are for. */
#ifndef TACHO_CATALOG_CPU_H
#define TACHO_CATALOG_CPU_H

#include "base/macros.h"

#define TACHO_CPU_ID_BYTES 96

struct tacho_cpu {
	const char *name; /* of an event set; if NULL, `id` tells */
	/** VENDOR-FAMILY-MODEL-STEPPING on x86, MIDR on Arm; empty if it is unknown. */
	char id[TACHO_CPU_ID_BYTES];
	bool host;
};

/** Take a set's name or an id; `text` must outlive *out. If it is NULL, take this machine's CPU. */
void tacho_cpu_init(struct tacho_cpu *cpu, const char *text, const char *sysfs);

/** This machine's id as perf.data has it, such as "GenuineIntel,6,85,4"; empty if unknown. */
void tacho_cpu_header_id(char id[TACHO_CPU_ID_BYTES]);

/** An Arm CPU's id as sysfs has it, in TACHO_CPU_ID_BYTES; false on other machines. */
bool tacho_cpu_read_midr(const char *sysfs, long cpu, char *out);

/** Whether a regular expression from a mapfile matches the whole id, with or without stepping. */
bool tacho_cpu_matches(const struct tacho_cpu *cpu, const char *pattern);

/** Whether the CPU was named as this set, or as the last part of it: "skylake" for "i386/skylake".
 */
bool tacho_cpu_is_named(const struct tacho_cpu *cpu, const char *set);

/** What OProfile and libpfm4 call a CPU; each is "" if it has no table. */
struct tacho_cpu_names {
	const char *ids, *oprofile, *pfm;
};

const struct tacho_cpu_names *tacho_cpu_names(const struct tacho_cpu *cpu);

#endif
