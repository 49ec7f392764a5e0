/* C++ and Rust names, without parameters or hashes. */
#include <libiberty/demangle.h>

#include "binary/image.h"

/*
 * libiberty's own limit turns down names of over 1,024 bytes, which templates often pass. It works
 * on the stack, with about 100 bytes for each byte of the name.
 */
#define LONGEST_NAME 8192

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

static void append(const char *bytes, size_t size, void *text)
{
	tacho_text_append(text, bytes, size);
}

static bool attempt(demangler *demangle, const char *name, int options, struct tacho_text *out)
{
	size_t length = out->length;

	if (demangle(name, options, append, out))
		return true;
	out->length = length;
	return false;
}

bool tacho_demangle(const char *linker_name, struct tacho_text *out)
{
	if (linker_name[0] != '_' || strnlen(linker_name, LONGEST_NAME) == LONGEST_NAME)
		return false;

	/* Rust's legacy names are valid C++ names too, so Rust goes first. */
	return attempt(rust_demangle_callback, linker_name, DMGL_NO_OPTS, out) ||
	       attempt(cplus_demangle_v3_callback, linker_name, DMGL_NO_RECURSE_LIMIT, out);
}
