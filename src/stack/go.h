/* Go's frames. Its own table is exact and outlasts stripping, but its runtime switches stacks. */
#ifndef TACHO_STACK_GO_H
#define TACHO_STACK_GO_H

#include "stack/calls.h"
#include "stack/frame_rules.h"

/** False if it is not Go's code. Where the table cannot tell, it leaves the row to be derived. */
bool tacho_go_rules(const struct tacho_rules_query *query, struct tacho_rules *out);

/**
 * A chain of frame pointers leaves out the caller of a function without a frame. Find a return
 * address in that caller, given the next in the chain, and the function that `frameless` has
 * called, if any. All are offsets. If it has several calls of `frameless`, give its start plus 1.
 */
bool tacho_go_skipped_caller(const struct tacho_arch *cpu, const struct tacho_image *image,
			     uint64_t frameless, uint64_t next, uint64_t callee,
			     uint64_t *out_offset);

#endif
