/* libpfm4, which is opened when a name first needs it. */
#ifndef TACHO_CATALOG_PFM_H
#define TACHO_CATALOG_PFM_H

#include "catalog/catalog.h"

/** Without libpfm4 there are merely fewer sets; this says why. */
TACHO_MUST_CHECK struct tacho_error *tacho_pfm_open(struct tacho_catalog *catalog);

/** Have libpfm4 encode EVENT[:MASK]...[:MODIFIER]... for one of its sets. */
TACHO_MUST_CHECK struct tacho_error *tacho_pfm_encode(struct tacho_catalog *catalog,
						      const struct tacho_event_set *set,
						      const char *event,
						      struct perf_event_attr *out);

#endif
