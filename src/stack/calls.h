/* What the machine code shows of which function calls which. */
#ifndef TACHO_STACK_CALLS_H
#define TACHO_STACK_CALLS_H

#include "stack/arch.h"

struct tacho_code_range {
	const struct tacho_image *image;
	uint64_t start, end; /* offsets; equal if the function is unknown */
};

/** The function that holds an offset, by its unwind table or its symbol. */
struct tacho_code_range tacho_function_range(const struct tacho_image *image, uint64_t offset);

/** Whether a call leads to a function. */
enum tacho_call_link {
	TACHO_LINK_NONE,     /* there is no call, or it leads elsewhere */
	TACHO_LINK_POINTER,  /* it may, through a function pointer */
	TACHO_LINK_POSSIBLE, /* it may, in some other way that cannot be followed */
	TACHO_LINK_CERTAIN,  /* directly, through the PLT, or by tail calls */
};

/** Judge the instruction that ends at the offset `after`. */
enum tacho_call_link tacho_call_link(const struct tacho_arch *cpu, const struct tacho_image *image,
				     uint64_t after, const struct tacho_code_range *callee);

/** The target of the direct call that ends at `after`; false if there is none. */
bool tacho_call_target(const struct tacho_arch *cpu, const struct tacho_image *image,
		       uint64_t after, uint64_t *out_offset);

/** False only if no pointer can lead to the function. It reads the whole file. */
bool tacho_function_may_have_pointer(const struct tacho_arch *cpu,
				     const struct tacho_code_range *function);

bool tacho_is_c_library(const struct tacho_image *image);

#endif
