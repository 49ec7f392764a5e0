/* Making script's lines on worker threads, each of which has a script of its own. */
#ifndef TACHO_CLI_SCRIPT_WORKERS_H
#define TACHO_CLI_SCRIPT_WORKERS_H

#include "base/ordered_text.h"
#include "script/script.h"

/** Set `first`, and leave the rest zero. */
struct script_workers {
	struct script *first; /* the caller's */
	struct script *others[TACHO_MAX_WORKERS];
	struct tacho_slices *slices;
	struct tacho_ordered_text text;
};

void script_workers_fini(struct script_workers *workers);

/** False if the options make a line depend on those before it. */
bool script_can_share_work(const struct script *script);

/** A stream's `take_slices`, with the workers as its context. */
struct tacho_error *script_workers_print(void *context, struct tacho_slices *slices);

/** Add the truncated stacks that the others have counted to the first's. */
void script_workers_sum_up(struct script_workers *workers);

#endif
