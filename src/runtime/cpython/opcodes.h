/* The instructions with which the eval loop enters another frame, from 3.11. */
#ifndef TACHO_RUNTIME_CPYTHON_OPCODES_H
#define TACHO_RUNTIME_CPYTHON_OPCODES_H

#include "runtime/cpython/objects.h"

/** Whether a frame is at an instruction that can have entered `callee`, in the same run. */
bool tacho_python_is_entering(const struct tacho_python *python,
			      const struct tacho_python_frame *frame,
			      const struct tacho_python_frame *callee);

#endif
