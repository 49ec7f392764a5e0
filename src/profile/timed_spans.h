/* Single waits and calls, with their exact times, for the exports that have a timeline. */
#ifndef TACHO_PROFILE_TIMED_SPANS_H
#define TACHO_PROFILE_TIMED_SPANS_H

#include "base/intern.h"
#include "base/text.h"
#include "machine/view.h"
#include "stream/spans.h"

/** Of each function's calls, and of the sleeps that threads ended, in each recording. */
#define TACHO_LONGEST_SPANS 500

enum tacho_span_name {
	TACHO_SPAN_CALLEE, /* the function, or the system call */
	TACHO_SPAN_RESOURCE,
	TACHO_SPAN_WAKER,
	TACHO_SPAN_NAMES
};

struct tacho_timed_span {
	struct tacho_span span; /* a complete call; of a wait, a piece that the filters cover */
	uint64_t began_ns;	/* the start of the first piece */
	int32_t pid, tid;
	/* Of a sleep that ends here. */
	int32_t waker_pid, waker_tid;
	uint64_t wakeup_ns;
	uint32_t entry; /* a wait's, with timed samples; else, or if it is refused, TACHO_NO_ID */
	uint32_t names[TACHO_SPAN_NAMES]; /* strings, which may be empty */
	uint16_t input, event;		  /* the recording's index */
	bool is_call, woken_by_thread;
};

/** All zeros is empty, and keeps them all. */
struct tacho_timed_spans {
	TACHO_VEC(struct tacho_timed_span) list; /* in no order */
	struct tacho_strings strings;
	bool only_longest;
	size_t trimmed_to;
	struct tacho_text scratch;
};

/** Leaves it empty. */
void tacho_timed_spans_fini(struct tacho_timed_spans *spans);

struct tacho_filter;

/** Add a sample of a call's event, if it has a time that the filter covers any of. */
TACHO_MUST_CHECK struct tacho_error *tacho_timed_spans_add_call(struct tacho_timed_spans *spans,
								const struct tacho_sample *sample,
								const struct tacho_filter *filter);

TACHO_MUST_CHECK struct tacho_error *tacho_timed_spans_add_wait(struct tacho_timed_spans *spans,
								const struct tacho_sample *sample,
								struct tacho_span piece,
								uint32_t entry,
								const struct tacho_view *view);

/** Add a worker's. `entries` gives the new id of each of its entries. */
TACHO_MUST_CHECK struct tacho_error *tacho_timed_spans_merge(struct tacho_timed_spans *spans,
							     const struct tacho_timed_spans *from,
							     const uint32_t *entries,
							     uint16_t input);

static inline const char *tacho_timed_span_name(const struct tacho_timed_spans *spans,
						const struct tacho_timed_span *span,
						enum tacho_span_name which)
{
	return tacho_strings_at(&spans->strings, span->names[which]);
}

/** From the start of its first piece. */
static inline uint64_t tacho_timed_span_length(const struct tacho_timed_span *span)
{
	return span->span.end_ns - span->began_ns;
}

#endif
