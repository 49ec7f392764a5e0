/* Text that workers make in pieces, and that is passed on in order as it becomes ready. */
#ifndef TACHO_BASE_ORDERED_TEXT_H
#define TACHO_BASE_ORDERED_TEXT_H

#include "base/pool.h"
#include "base/text.h"
#include "base/vec.h"

/** Set the first four members, and leave the rest zero. */
struct tacho_ordered_text {
	struct tacho_pool *pool; /* may be NULL */
	/** Append a piece to `out`, which is empty. */
	struct tacho_error *(*make)(void *context, size_t piece, unsigned worker,
				    struct tacho_text *out);
	/** Called for each piece in turn, on any of the threads. */
	struct tacho_error *(*pass_on)(void *context, struct tacho_text *text);
	void *context;
	TACHO_VEC(struct tacho_text) spares;
};

void tacho_ordered_text_fini(struct tacho_ordered_text *text);

/** Make and pass on pieces 0 to count - 1, holding few at a time. Nothing follows a failure. */
TACHO_MUST_CHECK struct tacho_error *tacho_ordered_text_run(struct tacho_ordered_text *text,
							    size_t count);

#endif
