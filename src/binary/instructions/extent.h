/* How far a function reaches whose symbol has no size. */
#ifndef TACHO_BINARY_INSTRUCTIONS_EXTENT_H
#define TACHO_BINARY_INSTRUCTIONS_EXTENT_H

#include "binary/instructions/instruction.h"

/** Whether the function at the start of `code`, for this EM_*, is seen to end at or before `at`. */
bool tacho_function_ends_before(uint16_t machine, struct tacho_bytes code, size_t at);

#endif
