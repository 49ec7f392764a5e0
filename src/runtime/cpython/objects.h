/* Reading a CPython process's strings. */
#ifndef TACHO_RUNTIME_CPYTHON_OBJECTS_H
#define TACHO_RUNTIME_CPYTHON_OBJECTS_H

#include "runtime/cpython/layout.h"

/** A process, and the addresses of its types. */
struct tacho_python {
	const struct tacho_runtime_target *target;
	struct tacho_python_layout layout;
	uint64_t runtime;
	uint64_t code_type, string_type, bytes_type, frame_type;
};

/** 0 if it cannot be read. */
static inline uint64_t tacho_python_type_of(const struct tacho_python *python, uint64_t object)
{
	return tacho_runtime_read_word(python->target, object + python->layout.header - 8);
}

struct tacho_python_string {
	char text[TACHO_RUNTIME_MAX_NAME];
};

/** As much of a str as fits, in UTF-8. False if the object is none. */
bool tacho_python_read_string(const struct tacho_python *python, uint64_t object,
			      struct tacho_python_string *out);

#endif
