/* The names that need no table: hardware, software, tool, cache and raw events. */
#ifndef TACHO_EVENT_GENERIC_H
#define TACHO_EVENT_GENERIC_H

#include <tacho/event.h>

#include "base/macros.h"

struct tacho_generic {
	char name[32];
	const char *other_name; /* or NULL */
	uint32_t type;
	uint64_t config;
	const char *description;
	enum tacho_event_kind kind;
};

/** Step through the named events, then the valid cache events; false past the last. */
bool tacho_generic_next(size_t *cursor, struct tacho_generic *out);

/** Find an event by any of its names. Case plays no part, except in the r of a raw event. */
bool tacho_generic_find(const char *name, struct tacho_generic *out);

/** Whether the name is found, but not in perf's letter case. Tables have a prior claim to it. */
bool tacho_generic_is_recased(const char *name);

/** Find the event that an attr's type and config select; false if it has no name. */
bool tacho_generic_identify(enum tacho_event_kind kind, uint32_t type, uint64_t config,
			    struct tacho_generic *out);

#endif
