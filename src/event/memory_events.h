/* The events with which this CPU samples loads and stores, with their addresses and latencies. */
#ifndef TACHO_EVENT_MEMORY_EVENTS_H
#define TACHO_EVENT_MEMORY_EVENTS_H

#include "catalog/catalog.h"

#define TACHO_DEFAULT_LOAD_LATENCY 30

struct tacho_memory_choice {
	bool loads, stores;
	unsigned latency; /* in cycles, of the quickest load to sample; 0: the default */
};

/** Append a list of events for the parser. */
TACHO_MUST_CHECK struct tacho_error *tacho_memory_events(struct tacho_catalog *catalog,
							 struct tacho_memory_choice choice,
							 struct tacho_text *out);

#endif
