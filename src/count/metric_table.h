/* The metrics that have names: the user's, the vendor's, and those that are built in. */
#ifndef TACHO_COUNT_METRIC_TABLE_H
#define TACHO_COUNT_METRIC_TABLE_H

#include "catalog/catalog.h"

enum tacho_metric_source {
	TACHO_METRIC_USER,
	TACHO_METRIC_VENDOR,
	TACHO_METRIC_BUILT_IN,
};

struct tacho_metric_entry {
	struct tacho_catalog_metric metric;
	enum tacho_metric_source source;
};

/** In order of source: a name means the first that has it. */
typedef TACHO_VEC(struct tacho_metric_entry) tacho_metric_table;

TACHO_MUST_CHECK struct tacho_error *tacho_metric_table_add(tacho_metric_table *table,
							    struct tacho_catalog_metric metric,
							    enum tacho_metric_source source);

/** Append a metric from NAME=FORMULA. Its name lives in `arena`. */
TACHO_MUST_CHECK struct tacho_error *tacho_metric_table_define(tacho_metric_table *table,
							       const char *text,
							       struct tacho_arena *arena);

/** The metric of a name, in any case; never one for another kind of core than `pmu`. Or NULL. */
const struct tacho_metric_entry *tacho_metric_table_find(const tacho_metric_table *table,
							 const char *name, const char *pmu);

/** N for "TopdownLN", and 0 for any other name. */
unsigned tacho_topdown_level(const char *name);

/** Whether this is the metric's name, or that of one of its groups. */
bool tacho_metric_answers_to(const struct tacho_catalog_metric *metric, const char *name);

/** Whether the string names events that the catalog knows. */
bool tacho_catalog_knows(struct tacho_catalog *catalog, const char *event);

/** Whether the catalog's CPU has an id that matches a pattern, or an Arm MIDR. */
bool tacho_catalog_cpu_is(const struct tacho_catalog *catalog, const char *id);

#endif
