/* Where a uprobe or a kprobe goes. It lasts as long as its event, so nothing is left behind. */
#ifndef TACHO_CAPTURE_PROBE_H
#define TACHO_CAPTURE_PROBE_H

#include <tacho/event.h>

#include "base/arena.h"
#include "base/diagnostics.h"

/**
 * Complete a probe's attr, which will point into `arena`.
 *
 * Its function is NAME, NAME+OFFSET or a number: an offset in the file, or the kernel's address.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_probe_resolve(const struct tacho_event *probe,
							 struct tacho_arena *arena,
							 struct tacho_diagnostics *diagnostics,
							 struct perf_event_attr *attr);

/** Take the kernel's refusal of a probe, and return what it means for one. */
TACHO_NEW_ERROR struct tacho_error *tacho_probe_explain(const struct tacho_event *probe,
							struct tacho_error *refusal);

#endif
