/* Which native code in an image is the eval loop, and which is the rest of the interpreter. */
#ifndef TACHO_RUNTIME_CPYTHON_INTERPRETER_H
#define TACHO_RUNTIME_CPYTHON_INTERPRETER_H

#include "runtime/runtime.h"

struct tacho_python_span {
	uint64_t start, end; /* ELF addresses */
};

struct tacho_python_interpreter {
	struct tacho_python_interpreter *next;
	const struct tacho_image *image;
	/** The compiler may have moved the loop's rarely used parts away from its symbol. */
	TACHO_VEC(struct tacho_python_span) loop;
	/** In a program that has Python linked in: Python's functions, sorted. Otherwise none. */
	TACHO_VEC(struct tacho_python_span) linked;
};

/** That of the target's image, which is kept in its `shared`. NULL without memory. */
const struct tacho_python_interpreter *tacho_python_interpreter_get(
	const struct tacho_runtime_target *target);
void tacho_python_interpreters_free(void *shared);

bool tacho_python_is_loop(const struct tacho_python_interpreter *interpreter, uint64_t elf_addr);
bool tacho_python_is_interpreter(const struct tacho_python_interpreter *interpreter,
				 uint64_t elf_addr);

#endif
