/* Choosing how to leave the code at one place: by its unwind table, or by what the code is. */
#ifndef TACHO_STACK_RULES_H
#define TACHO_STACK_RULES_H

#include "stack/frame.h"

struct tacho_rules {
	enum tacho_stack_end end; /* TACHO_STACK_GOES_ON: follow the row */
	bool by_frame_pointer;	  /* which only the code's habits vouch for */
	struct tacho_cfi_row row;
};

/** Every byte of `out` is set, so that equal rules compare equal. */
void tacho_rules_find(const struct tacho_arch *cpu, const struct tacho_image *image,
		      uint64_t offset, struct tacho_rules *out);

/** Whether the rules show that the function between two offsets has a frame, but no pointer to it.
 */
bool tacho_rules_lack_frame_pointer(const struct tacho_image *image, uint64_t start, uint64_t end);

/** How many of its bytes are in use. */
static inline size_t tacho_rules_size(const struct tacho_rules *rules)
{
	return (size_t)((const char *)&rules->row.rules[rules->row.count] - (const char *)rules);
}

#endif
