/*
 * A uretprobe replaces a function's return address on the stack, in every process that runs the
 * file. Code that reads or reuses that address then crashes.
 */
#ifndef TACHO_CAPTURE_RETURN_PROBE_H
#define TACHO_CAPTURE_RETURN_PROBE_H

#include <tacho/event.h>

#include "base/diagnostics.h"

/**
 * Refuse a uretprobe that would break its program, and warn of one that might.
 *
 * It is placed `offset` bytes into `function`, which is NULL if the probe gives only a number.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_return_probe_check(
	const struct tacho_event *probe, const char *function, uint64_t offset,
	struct tacho_diagnostics *diagnostics);

#endif
