/* Scope cleanup for the event list, whose functions are public. */
#ifndef TACHO_EVENT_LIST_H
#define TACHO_EVENT_LIST_H

#include <tacho/event.h>

#include "base/error.h"

TACHO_DEFINE_SCOPED(tacho_event_list, tacho_event_list_free)

#endif
