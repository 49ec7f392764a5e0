/* Whether this machine can count an event of the inventory. */
#ifndef TACHO_KERNEL_COUNTABLE_H
#define TACHO_KERNEL_COUNTABLE_H

#include "event/inventory.h"

/**
 * *out becomes a few words on why not, or NULL if it can. `host` is a catalog for this machine.
 *
 * Generic events are opened to find out. For the others, having the PMU is taken to be enough.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_item_obstacle(struct tacho_catalog *host,
							 const struct tacho_item *item,
							 const char **out);

#endif
