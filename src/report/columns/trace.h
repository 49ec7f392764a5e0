/* The keys that a recording's tracepoints bring: one for each of their fields. */
#ifndef TACHO_REPORT_COLUMNS_TRACE_H
#define TACHO_REPORT_COLUMNS_TRACE_H

#include "base/suggest.h"
#include "report/columns/column.h"

/** A vector. */
struct tacho_columns {
	const struct tacho_column **items;
	size_t count, capacity;
};

/** Whether it has samples only of tracepoints, and their formats. */
bool tacho_is_all_tracepoints(const struct tacho_recording *recording);

/**
 * Append the columns, made in `arena`, that [EVENT.]FIELD[/raw] stands for; FIELD may be * or
 * trace_fields. `raw` is as if each had /raw. If there are none, `suggest` gets the names there
 * are.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_trace_columns_find(
	const struct tacho_recording *recording, const char *name, bool raw,
	struct tacho_arena *arena, struct tacho_suggest *suggest, struct tacho_columns *out);

#endif
