/* One frame of a stack that is being unwound, and the CFI expressions that compute with it. */
#ifndef TACHO_STACK_FRAME_H
#define TACHO_STACK_FRAME_H

#include <tacho/stream.h>

#include "stack/arch.h"

struct tacho_frame_state {
	const struct tacho_arch *cpu;
	struct tacho_bytes stack;
	uint64_t stack_addr; /* of the first byte that was copied */
	uint64_t known;	     /* a bit for each of `values` */
	uint64_t values[TACHO_CFI_LOST + 1];
	uint64_t red_zone; /* if not 0, what an expression finds below the copy */
};

/** What the steps of unwinding return, unless they have a reason to end the stack. */
#define TACHO_STACK_GOES_ON TACHO_STACK_UNCHECKED

static inline enum tacho_stack_end tacho_frame_register(const struct tacho_frame_state *frame,
							unsigned number, uint64_t *out)
{
	*out = frame->values[number];
	return frame->known >> number & 1 ? TACHO_STACK_GOES_ON : TACHO_STACK_BAD_FRAME;
}

static inline enum tacho_stack_end tacho_frame_load(const struct tacho_frame_state *frame,
						    uint64_t address, uint64_t *out)
{
	const uint64_t at = address - frame->stack_addr;
	const char *bytes = frame->stack.data;
	uint32_t narrow;

	if (TACHO_UNLIKELY(at >= frame->stack.size || frame->stack.size - at < frame->cpu->word))
		return address < frame->stack_addr ? TACHO_STACK_BAD_FRAME : TACHO_STACK_COPY_ENDED;
	if (TACHO_LIKELY(frame->cpu->word == sizeof(*out))) {
		memcpy(out, bytes + at, sizeof(*out));
	} else {
		memcpy(&narrow, bytes + at, sizeof(narrow));
		*out = narrow;
	}
	return TACHO_STACK_GOES_ON;
}

enum tacho_stack_end tacho_frame_evaluate(const struct tacho_frame_state *frame,
					  const Dwarf_Op *ops, size_t count, uint64_t *out);

#endif
