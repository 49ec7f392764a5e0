/* Choosing how to leave the code at one place: by its unwind table, or by what the code is. */
#ifndef TACHO_STACK_RULES_H
#define TACHO_STACK_RULES_H

#include "stack/frame_rules.h"

/** Every byte of `out` is set, so that equal rules compare equal. */
void tacho_rules_find(const struct tacho_rules_query *query, struct tacho_rules *out);

/** The way back from a signal handler that this offset is in or just before, or NULL. */
const struct tacho_sigreturn *tacho_sigreturn_at(const struct tacho_arch *cpu,
						 const struct tacho_image *image, uint64_t offset);

/** Whether the rules show that the function between two offsets has a frame, but no pointer to it:
 * its size if so, and otherwise 0.
 */
int32_t tacho_rules_frame_without_pointer(const struct tacho_image *image, uint64_t start,
					  uint64_t end);

#endif
