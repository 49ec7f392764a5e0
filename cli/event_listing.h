/* How `tacho list` shows an event, a metric and a set: as text, or as a line of JSON. */
#ifndef TACHO_CLI_EVENT_LISTING_H
#define TACHO_CLI_EVENT_LISTING_H

#include "event/inventory.h"

struct cli_event_listing {
	struct tacho_text out;
	bool json;
	bool names_only, no_descriptions;
	unsigned width; /* to wrap descriptions at; 0: do not */
};

/** `obstacle` is why this machine cannot count it, or NULL. */
void cli_list_event(struct cli_event_listing *listing, const struct tacho_item *item,
		    const char *obstacle);

void cli_list_metric(struct cli_event_listing *listing, const struct tacho_catalog_metric *metric,
		     bool built_in);

/** `own`: the set is for this machine's CPU. */
void cli_list_set(struct cli_event_listing *listing, const struct tacho_event_set *set, bool own);

#endif
