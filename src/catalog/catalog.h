/* What events exist: the kernel's, and the tables for one CPU. Sources are read on first need. */
#ifndef TACHO_CATALOG_CATALOG_H
#define TACHO_CATALOG_CATALOG_H

#include <tacho/event.h>

#include "catalog/cpu.h"
#include "catalog/pmu.h"

struct tacho_found_sets {
	struct tacho_event_sets sets;
	bool complete;
};

struct tacho_core_kinds {
	struct tacho_pmu *items[TACHO_MAX_CORE_KINDS];
	size_t count;
};

struct tacho_catalog {
	struct tacho_arena arena;
	const char *sysfs, *tracefs;
	int tracefs_fd; /* of a mount that only we see, or -1 */
	struct tacho_pmus pmus;
	struct tacho_core_kinds kinds;

	const char *cpu_given; /* NULL: this machine's */
	bool named;	       /* by the caller, so PMUs that sysfs lacks can be described */
	bool foreign;	       /* and sysfs is this machine's, which says nothing about that CPU */
	TACHO_VEC(const char *) dirs;
	struct tacho_event_sets owned, found_by_name;
	struct tacho_found_sets tables, pfm_tables;
	struct tacho_pfm *pfm;
};

TACHO_DEFINE_SCOPED(tacho_catalog, tacho_catalog_free)

/** The kernel's PMUs; describe one before using more than its name. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pmus(struct tacho_catalog *catalog,
							const struct tacho_pmus **out);

/** The described PMU of exactly this name; *out is NULL if there is none. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pmu(struct tacho_catalog *catalog,
						       const char *name, struct tacho_pmu **out);

/** The described PMUs of a hybrid CPU's kinds of core, the fastest first; none on other CPUs. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_core_kinds(struct tacho_catalog *catalog,
							      const struct tacho_core_kinds **out);

/** The described PMU of the cores, or of the fastest kind; *out is NULL if there is none. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_core_pmu(struct tacho_catalog *catalog,
							    struct tacho_pmu **out);

/**
 * The PMU that takes a set's events for `name`, which is NULL for the core's. Where this machine
 * has none, or its own is for another CPU, one stands in with the fields that the CPU has.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pmu_for(struct tacho_catalog *catalog,
							   enum tacho_register_layout layout,
							   const char *name,
							   struct tacho_pmu **out);

/** Make a set like `model`, which the catalog owns, and append it to `out`. It copies the names. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_add_set(struct tacho_catalog *catalog,
							   const struct tacho_event_set *model,
							   struct tacho_event_sets *out);

/** Give a set that is not loaded an empty excerpt for a name, for its loader to fill. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_add_excerpt(struct tacho_catalog *catalog,
							       struct tacho_event_set *set,
							       const char *name,
							       struct tacho_event_set **out);

/**
 * The path of a readable tracefs, which lasts as long as the catalog.
 *
 * If none is mounted and we may mount one, it is a mount that no other process sees.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_tracefs(struct tacho_catalog *catalog,
							   const char **out);

typedef struct tacho_error *tacho_tracepoint_visit(void *state, const char *system,
						   const char *name, uint64_t id);

/** Visit, in order, the tracepoints that match two wildcards. The names are the catalog's. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_tracepoints(struct tacho_catalog *catalog,
							       const char *systems,
							       const char *names,
							       tacho_tracepoint_visit *visit,
							       void *state);

#endif
