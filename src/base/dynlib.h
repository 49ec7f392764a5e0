/* Libraries that are opened on first use, so that they do not slow every start. */
#ifndef TACHO_BASE_DYNLIB_H
#define TACHO_BASE_DYNLIB_H

#include "base/error.h"

/*
 * List the functions once, and expand the list with each of these:
 *
 *	#define FUNCTIONS(X) X(cs_open) X(cs_close)
 *	struct capstone { FUNCTIONS(TACHO_DYNLIB_MEMBER) };
 *	tacho_dynlib_load("libcapstone.so.4", "libcapstone4", FUNCTIONS(TACHO_DYNLIB_NAME), &api);
 */
#define TACHO_DYNLIB_MEMBER(function) __typeof__(function) *(function);
#define TACHO_DYNLIB_NAME(function) #function "\0"

/**
 * Fill `out`, a struct of function pointers, from the NUL-separated `names`.
 *
 * The library stays loaded. `package` is what the remedy tells the user to install.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_dynlib_load(const char *soname, const char *package,
						       const char *names, void *out);

#endif
