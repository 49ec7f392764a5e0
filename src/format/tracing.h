/* A recording's tracing data: the format of each tracepoint, as tracefs had it. */
#ifndef TACHO_FORMAT_TRACING_H
#define TACHO_FORMAT_TRACING_H

#include <tacho/records.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

struct tacho_tracepoint {
	uint64_t id;
	const char *system, *name;
	const char *format; /* the whole text */
};

/** All zeros is empty. It points into the bytes that it was read from. */
struct tacho_tracing {
	bool big_endian;
	unsigned long_size, page_size;
	struct tacho_bytes header_page, printk_formats;
	TACHO_VEC(struct tacho_tracepoint) tracepoints;
	struct tacho_arena arena;
};

/** Damage leaves the cursor overrun, and keeps what came before it. */
TACHO_MUST_CHECK struct tacho_error *tacho_tracing_init(struct tacho_tracing *tracing,
							struct tacho_cursor *cur);
void tacho_tracing_fini(struct tacho_tracing *tracing);

/** By an attr's config; NULL if it is absent. */
const struct tacho_tracepoint *tacho_tracing_find(const struct tacho_tracing *tracing, uint64_t id);

#endif
