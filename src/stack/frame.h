/* One frame of a stack that is being unwound, and the CFI expressions that compute with it. */
#ifndef TACHO_STACK_FRAME_H
#define TACHO_STACK_FRAME_H

#include <tacho/stream.h>

#include "stack/arch.h"

/** More of a thread's memory than the copy of its stack. */
struct tacho_far_memory {
	/** The aligned word at an address, or NULL. It lasts until the next call. */
	const void *(*word_at)(void *context, uint64_t address);
	void *context;
};

struct tacho_frame_state {
	const struct tacho_arch *cpu;
	struct tacho_bytes stack;
	uint64_t stack_addr; /* of the first byte that was copied */
	uint64_t known;	     /* a bit for each of `values` */
	uint64_t values[TACHO_CFI_LOST + 1];
	struct tacho_far_memory far; /* all zeros: none */
	uint64_t red_zone;	     /* if not 0, what an expression finds below the copy */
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
	const void *bytes;
	uint32_t narrow;

	if (TACHO_LIKELY(at < frame->stack.size && frame->stack.size - at >= frame->cpu->word))
		bytes = (const char *)frame->stack.data + at;
	else if (!frame->far.word_at || address % frame->cpu->word ||
		 !(bytes = frame->far.word_at(frame->far.context, address)))
		/* Below the copy is either the red zone or, after a signal, another stack. */
		return address < frame->stack_addr && address < frame->values[frame->cpu->sp]
			       ? TACHO_STACK_BAD_FRAME
			       : TACHO_STACK_COPY_ENDED;
	if (TACHO_LIKELY(frame->cpu->word == sizeof(*out))) {
		memcpy(out, bytes, sizeof(*out));
	} else {
		memcpy(&narrow, bytes, sizeof(narrow));
		*out = narrow;
	}
	return TACHO_STACK_GOES_ON;
}

enum tacho_stack_end tacho_frame_evaluate(const struct tacho_frame_state *frame,
					  const Dwarf_Op *ops, size_t count, uint64_t *out);

#endif
