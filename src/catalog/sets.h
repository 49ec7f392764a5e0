/* Finding a CPU's event sets among all the sources. */
#ifndef TACHO_CATALOG_SETS_H
#define TACHO_CATALOG_SETS_H

#include "catalog/catalog.h"

/** The CPU's sets that are built in, or from a vendor's or OProfile's tables; the best first. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_tables(struct tacho_catalog *catalog,
							  const struct tacho_event_sets **out);

/** libpfm4's sets for the CPU. There are none if it is not installed. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_pfm_sets(struct tacho_catalog *catalog,
							    const struct tacho_event_sets **out);

/** Append the CPU's sets from every source, the best first. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_cpu_sets(struct tacho_catalog *catalog,
							    struct tacho_event_sets *out);

/** Append the sets of any CPU that have this name, libpfm4's first. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_named_sets(struct tacho_catalog *catalog,
							      const char *name,
							      struct tacho_event_sets *out);

/** Whether the catalog's CPU has this set, which may come from another catalog. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_has_set(struct tacho_catalog *catalog,
							   const struct tacho_event_set *set,
							   bool *out);

/** Append the sets of every CPU. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_all_sets(struct tacho_catalog *catalog,
							    struct tacho_event_sets *out);

/** The metrics of the CPU's vendor tables. The array is the catalog's. */
TACHO_MUST_CHECK struct tacho_error *tacho_catalog_metrics(struct tacho_catalog *catalog,
							   const struct tacho_catalog_metric **out,
							   size_t *out_count);

#endif
