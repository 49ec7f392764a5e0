/*
 * Finding two local variables of the eval loop in a sample: its instruction pointer and its frame.
 *
 * Where the compiler keeps them differs in each build, and is learnt by watching which registers
 * and stack slots agree with the process's bytecode and frames.
 */
#ifndef TACHO_RUNTIME_CPYTHON_LOCALS_H
#define TACHO_RUNTIME_CPYTHON_LOCALS_H

#include "runtime/cpython/runs.h"

/** A location is one of the registers, or after those a word of the loop's native frame. */
#define TACHO_PYTHON_LOCATIONS (TACHO_PYTHON_REGISTERS + 128)
#define TACHO_PYTHON_FRAME_CANDIDATES 4

/** How well each location has held something lately. */
struct tacho_python_scores {
	uint8_t hits[TACHO_PYTHON_LOCATIONS];
	uint8_t best;
	uint64_t last_start; /* of the bytecode that ran when they were last scored */
};

struct tacho_python_locals {
	struct tacho_python_codes *codes;
	uint64_t pointer_votes[TACHO_PYTHON_REGISTERS];
	uint64_t frame_votes[TACHO_PYTHON_LOCATIONS];
	/* Before 3.12 the loop keeps the start of its bytecode too, which tells the function. */
	struct tacho_python_scores start;
	struct tacho_table spills; /* for calls at which the pointer is not in its usual register */
};

void tacho_python_locals_init(struct tacho_python_locals *locals, struct tacho_python_codes *codes);
void tacho_python_locals_fini(struct tacho_python_locals *locals);

/** Where an eval loop was at the time of the sample; false if that is not known. */
bool tacho_python_locals_place(struct tacho_python_locals *locals,
			       const struct tacho_python_stack *stack, size_t eval,
			       struct tacho_python_place *out);

/** Whether the innermost loop seems to have an instruction pointer of its own, known or not. */
bool tacho_python_locals_is_running(struct tacho_python_locals *locals,
				    const struct tacho_python_stack *stack);

/** Learn from a loop, and from where it was found soon afterwards: a pseudo-address, or 0. */
void tacho_python_locals_learn_place(struct tacho_python_locals *locals,
				     const struct tacho_python_stack *stack, size_t eval,
				     uint64_t name);

/** Say which frame a loop was found to be executing soon afterwards, in the sampled function. */
void tacho_python_locals_learn_frame(struct tacho_python_locals *locals,
				     const struct tacho_python_stack *stack, size_t eval,
				     uint64_t frame, unsigned weight);

/** Give the words that may be the address of a loop's frame, the likeliest first, and their count.
 */
size_t tacho_python_locals_frames(const struct tacho_python_locals *locals,
				  const struct tacho_python_stack *stack, size_t eval,
				  uint64_t out[TACHO_PYTHON_FRAME_CANDIDATES]);

#endif
