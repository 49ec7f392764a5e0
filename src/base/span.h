/* An interval of time. */
#ifndef TACHO_BASE_SPAN_H
#define TACHO_BASE_SPAN_H

#include <stdint.h>

/** The start is included, and the end is not. */
struct tacho_span {
	uint64_t start_ns, end_ns;
};

static inline uint64_t tacho_span_length(struct tacho_span span)
{
	return span.end_ns - span.start_ns;
}

#endif
