/* The parts of an event's attr that came after Linux 4.18, the oldest that tacho runs on. */
#ifndef TACHO_KERNEL_ATTR_FEATURES_H
#define TACHO_KERNEL_ATTR_FEATURES_H

#include <linux/perf_event.h>

#include "base/error.h"

/*
 * Both ask the kernel about each part that `attr` uses, as distributions backport them and its
 * version says little. That takes system calls, so call them only after a refusal.
 */

/** Clear or replace what this kernel lacks and the event can do without. False if nothing changed.
 */
bool tacho_attr_drop_missing(struct perf_event_attr *attr);

/** Names what this kernel lacks and the event cannot do without; NULL if there is no such thing. */
TACHO_MUST_CHECK struct tacho_error *tacho_attr_check_features(const struct perf_event_attr *attr);

#endif
