/* Qualified names for 3.9 and 3.10, whose code objects have only plain ones. */
#ifndef TACHO_RUNTIME_CPYTHON_QUALNAMES_H
#define TACHO_RUNTIME_CPYTHON_QUALNAMES_H

#include "runtime/cpython/objects.h"

struct tacho_python_qualnames {
	const struct tacho_python *python;
	uint64_t function_type, dict_type, tuple_type;
	struct tacho_table names, modules;
	struct tacho_arena arena;
};

void tacho_python_qualnames_init(struct tacho_python_qualnames *qualnames,
				 const struct tacho_python *python);
/** It can be used again afterwards. */
void tacho_python_qualnames_fini(struct tacho_python_qualnames *qualnames);

/**
 * The qualified name of a code object that runs with these globals, or else its plain `name`. It
 * lasts until the next call. Asking about a module's code first helps to find those in it.
 */
const char *tacho_python_qualname(struct tacho_python_qualnames *qualnames, uint64_t code,
				  const char *name, uint64_t globals);

#endif
