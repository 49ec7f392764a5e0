/* The metrics of a machine: the vendor's, and those that need no table. */
#ifndef TACHO_COUNT_AVAILABLE_METRICS_H
#define TACHO_COUNT_AVAILABLE_METRICS_H

#include "count/metric_table.h"

/** Append the vendor's metrics, then the built-in ones that fit the CPU. */
TACHO_MUST_CHECK struct tacho_error *tacho_metrics_available(struct tacho_catalog *catalog,
							     tacho_metric_table *out);

#endif
