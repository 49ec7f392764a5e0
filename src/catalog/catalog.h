/* What events exist: the kernel's, and the tables for one CPU. Sources are read on first need. */
#ifndef TACHO_CATALOG_CATALOG_H
#define TACHO_CATALOG_CATALOG_H

#include <tacho/event.h>

#include "catalog/pmu.h"

struct tacho_catalog {
	struct tacho_arena arena;
	const char *sysfs, *tracefs;
	int tracefs_fd; /* of a mount that only we see, or -1 */
	struct tacho_pmus pmus;
};

TACHO_DEFINE_SCOPED(tacho_catalog, tacho_catalog_free)

/** The kernel's PMUs; describe one before using more than its name. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pmus(struct tacho_catalog *catalog,
							const struct tacho_pmus **out);

/** The described PMU of exactly this name; *out is NULL if there is none. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pmu(struct tacho_catalog *catalog,
						       const char *name, struct tacho_pmu **out);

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
