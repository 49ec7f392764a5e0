/* Every event that has a name, from whatever source. */
#ifndef TACHO_EVENT_INVENTORY_H
#define TACHO_EVENT_INVENTORY_H

#include "catalog/catalog.h"

enum tacho_item_kind {
	TACHO_ITEM_HARDWARE,
	TACHO_ITEM_SOFTWARE,
	TACHO_ITEM_TOOL,
	TACHO_ITEM_CACHE,
	TACHO_ITEM_PMU, /* an alias in sysfs */
	TACHO_ITEM_TRACEPOINT,
	TACHO_ITEM_TABLE,
};

/** It lasts for one visit, but its names are the catalog's. */
struct tacho_item {
	enum tacho_item_kind kind;
	const struct tacho_catalog_event *event;
	const char *other_name;		   /* or NULL */
	const struct tacho_event_set *set; /* of a table's event */
};

typedef struct tacho_error *tacho_item_visit(void *state, const struct tacho_item *item);

/** Visit the events of one kind. Those of tables come from all of the CPU's sets. */
TACHO_MUST_CHECK struct tacho_error *tacho_inventory_visit(struct tacho_catalog *catalog,
							   enum tacho_item_kind kind,
							   tacho_item_visit *visit, void *state);

TACHO_MUST_CHECK struct tacho_error *tacho_inventory_visit_set(struct tacho_catalog *catalog,
							       struct tacho_event_set *set,
							       tacho_item_visit *visit,
							       void *state);

#endif
