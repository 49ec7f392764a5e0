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
	const char *name, *description;
	const char *pmu; /* without the number of an instance; NULL: the core's */
	uint64_t code;
	const struct tacho_unit_mask *mask; /* NULL: none */
	const char *terms;		    /* what else it sets, as sysfs spells it */
	uint64_t counters;		    /* a bit for each that can count it; 0: any */
	uint64_t minimum_period, default_period;
	const char *unit;
	double scale; /* 0: none */
	bool per_package, snapshot, deprecated;
	bool taken_alone; /* shares the general counters with no other event */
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
enum tacho_register_layout {
	TACHO_LAYOUT_PLAIN, /* the code is the whole of config */
	TACHO_LAYOUT_INTEL,
	TACHO_LAYOUT_AMD,
	TACHO_LAYOUT_P6,
	TACHO_LAYOUT_P4,
	TACHO_LAYOUT_CESR,
	TACHO_LAYOUT_WINCHIP,
	TACHO_LAYOUT_C3,
};

enum tacho_source_kind {
	TACHO_SOURCE_BUILT_IN,
	TACHO_SOURCE_VENDOR,
	TACHO_SOURCE_OPROFILE,
	TACHO_SOURCE_PFM,
};

/** "built-in", "vendor", "oprofile" or "libpfm4". */
const char *tacho_source_name(enum tacho_source_kind source);

struct tacho_event_sets {
	struct tacho_event_set **items;
	size_t count, capacity;
};

void tacho_event_sets_fini(struct tacho_event_sets *sets);

struct tacho_event_set {
	const char *name;
	const char *cpu; /* in words, or NULL */
	enum tacho_source_kind source;
	enum tacho_register_layout layout;
	uint64_t counters;	     /* a bit for each; 0: unknown */
	const char *driver_shortage; /* why Linux cannot count it, or NULL */

	struct tacho_event_sets includes;
	TACHO_VEC(struct tacho_catalog_event) events;
	TACHO_VEC(struct tacho_catalog_metric) metrics;

	/**
	 * Fills the set on first need and clears itself. Given a name, it may instead include an
	 * excerpt: a set called so, with just the events of that name.
	 */
	struct tacho_error *(*load)(struct tacho_catalog *, struct tacho_event_set *,
				    const char *wanted);
	const void *origin; /* for `load` */
};

/** What a set and those that it includes hold. All zeros is empty. */
struct tacho_set_contents {
	TACHO_VEC(const struct tacho_catalog_event *) events;
	TACHO_VEC(const struct tacho_catalog_metric *) metrics;
};

void tacho_set_contents_fini(struct tacho_set_contents *contents);

/** Append everything in the set, or only the events of a name: first those of the same case. */
TACHO_MUST_CHECK struct tacho_error *tacho_set_gather(struct tacho_catalog *catalog,
						      struct tacho_event_set *set, const char *name,
						      struct tacho_set_contents *out);

/** The masks that a user asked for. All zeros asks for the default. */
struct tacho_mask_choice {
	uint64_t number;
	bool by_number;
	const char *const *names;
	size_t count;
};

/** Check a choice against the event's mask, by its kind. The error lists what is valid. */
TACHO_MUST_CHECK struct tacho_error *tacho_mask_choose(const struct tacho_catalog_event *event,
						       const struct tacho_mask_choice *choice,
						       struct tacho_mask_value *out);

/** Give err a remedy that lists the valid masks, after any near `wanted`, which may be NULL. */
TACHO_NEW_ERROR struct tacho_error *tacho_mask_advise(const struct tacho_unit_mask *mask,
						      const char *wanted, struct tacho_error *err);

/** The value of this name, in any case, or NULL. `mask` may be NULL. */
const struct tacho_mask_value *tacho_mask_find(const struct tacho_unit_mask *mask,
					       const char *name);

/** "fixed", "exclusive" or "bitmask". */
const char *tacho_mask_kind_name(enum tacho_mask_kind kind);

/** Append a set of counters, such as "0-3,fixed1". */
void tacho_counters_format(struct tacho_text *out, uint64_t counters);

#endif
