/* Scripts and the functions in them: names, files and lines. */
#ifndef TACHO_RUNTIME_V8_SCRIPTS_H
#define TACHO_RUNTIME_V8_SCRIPTS_H

#include "runtime/v8/heap.h"

struct tacho_js_function {
	uint64_t shared;  /* where its SharedFunctionInfo was */
	uint64_t address; /* the pseudo-address */
	uint64_t scope;	  /* with the script, this tells it from another that takes its place */
	const struct tacho_js_script *script;
	uint32_t lines_before; /* in its script; 0 if unknown */
	bool has_file;	       /* false if eval or new Function made it */
};

/** Reads enough to know that the object is still the same function. NULL if it is none. */
const struct tacho_js_function *tacho_js_function_of(struct tacho_js *js,
						     const struct tacho_js_object *shared);

/** The line, from 1, of an offset in the function's script; 0 if it is not known. */
uint32_t tacho_js_line(const struct tacho_js_function *function, int32_t script_offset);

#endif
