/* The loaders of event sets. */
#ifndef TACHO_CATALOG_SOURCES_H
#define TACHO_CATALOG_SOURCES_H

#include "catalog/catalog.h"

/** Append a source's sets for one CPU, or for all if that is NULL. They are not loaded yet. */
typedef struct tacho_error *tacho_source(struct tacho_catalog *, const struct tacho_cpu *,
					 struct tacho_event_sets *);

tacho_source tacho_classic_sets, tacho_vendor_sets, tacho_oprofile_sets, tacho_pfm_sets;

/** Where a set in OProfile's format is: TOP/DIRECTORY/events. */
struct tacho_oprofile_origin {
	const char *top; /* NULL: among the built-in files */
	const char *directory;
};

/** The `load` of a set whose origin is a tacho_oprofile_origin. */
TACHO_MUST_CHECK struct tacho_error *tacho_oprofile_load(struct tacho_catalog *catalog,
							 struct tacho_event_set *set,
							 const char *wanted);

struct tacho_vendor_origin {
	const char *path; /* of one JSON file */
	const char *top; /* the directory of the mapfile, which has the architecture's own events */
	const char *pmu; /* the kind of core that the whole file is for, or NULL */
};

/** The `load` of a set whose origin is a tacho_vendor_origin. */
TACHO_MUST_CHECK struct tacho_error *tacho_vendor_load(struct tacho_catalog *catalog,
						       struct tacho_event_set *set,
						       const char *wanted);

/** The files under data/events, which the build embeds. The last has a NULL path. */
extern const struct tacho_embedded_table {
	const char *path, *content;
} tacho_embedded_tables[];

#endif
