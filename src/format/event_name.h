/* The name of an event whose recording does not give one. */
#ifndef TACHO_FORMAT_EVENT_NAME_H
#define TACHO_FORMAT_EVENT_NAME_H

#include <linux/perf_event.h>

#include "base/arena.h"

/** As perf would call it, such as "cycles:u" or "raw 0x1a8". NULL without memory. */
const char *tacho_event_default_name(const struct perf_event_attr *attr, struct tacho_arena *arena);

#endif
