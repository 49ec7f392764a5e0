/* The one model of events that every source fills. All of it belongs to the catalog. */
#ifndef TACHO_CATALOG_MODEL_H
#define TACHO_CATALOG_MODEL_H

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

struct tacho_catalog;

enum tacho_mask_kind {
	TACHO_MASK_FIXED,     /* one value */
	TACHO_MASK_EXCLUSIVE, /* one of the values */
	TACHO_MASK_BITMASK,   /* any of the values, combined */
};

struct tacho_mask_value {
	const char *name; /* NULL: it has only its number */
	const char *description;
	uint64_t value;
	const char *terms; /* what else it sets, such as "cmask=1,inv"; or NULL */
	bool precise;	   /* must be sampled with PEBS */
};

struct tacho_unit_mask {
	const char *name;
	enum tacho_mask_kind kind;
	uint64_t default_value;
	const char *default_name; /* if the default is given by name */
	const struct tacho_mask_value *values;
	size_t count;
};

/** In a set of counters, fixed counter N is this bit plus N. */
#define TACHO_FIRST_FIXED_COUNTER 32

/** How a Pentium 4 event reaches its counters. */
struct tacho_escr {
	const char *name; /* of a pair of registers; NULL on other CPUs */
	unsigned select;
	int linux_index;     /* which Linux takes in place of the code; -1: it lacks the event */
	uint64_t linux_mask; /* the mask bits that Linux accepts */
};

/** Absent strings are NULL. */
struct tacho_catalog_event {
	const char *name, *description, *topic;
	const char *pmu; /* without the number of an instance; NULL: the core's */
	uint64_t code;
	const struct tacho_unit_mask *mask; /* NULL: none */
	const char *terms;		    /* what else it sets, as sysfs spells it */
	uint64_t counters;		    /* a bit for each that can count it; 0: any */
	uint64_t minimum_period, default_period;
	const char *unit;
	double scale; /* 0: none */
	bool per_package, snapshot, deprecated;
	struct tacho_escr escr;
};

/** A formula from a vendor's table. Only `pmu`, which names a kind of core, may be NULL. */
struct tacho_catalog_metric {
	const char *name, *formula, *description;
	const char *groups;	/* separated by semicolons */
	const char *scale_unit; /* such as "100%" */
	const char *pmu;
};

/** Where the code and the mask go in the registers of a CPU. */
enum tacho_layout {
	TACHO_LAYOUT_PLAIN, /* the code is the whole of config */
	TACHO_LAYOUT_INTEL,
	TACHO_LAYOUT_AMD,
	TACHO_LAYOUT_P4,
	TACHO_LAYOUT_CESR,
	TACHO_LAYOUT_WINCHIP,
	TACHO_LAYOUT_C3,
};

struct tacho_event_set {
	const char *name;
	const char *cpu;    /* in words, or NULL */
	const char *source; /* "built-in", "vendor", "oprofile" or "libpfm4" */
	enum tacho_layout layout;
	uint64_t counters;	     /* a bit for each; 0: unknown */
	uint32_t control_register;   /* the MSR that controls counter 0; 0: unknown */
	const char *driver_shortage; /* why Linux cannot count it, or NULL */

	TACHO_VEC(struct tacho_event_set *) includes;
	TACHO_VEC(struct tacho_catalog_event) events;
	TACHO_VEC(struct tacho_catalog_metric) metrics;

	/** Fills the set on first need, and clears itself; unless it cannot hold `wanted`. */
	struct tacho_error *(*load)(struct tacho_catalog *, struct tacho_event_set *,
				    const char *wanted);
	const void *origin; /* for `load` */
};

#endif
