/*
 * Optional libraries, which cmake/libraries.cmake lists. They are opened on first use, so that they
 * do not slow every start; a static tacho has them linked in.
 */
#ifndef TACHO_BASE_DYNLIB_H
#define TACHO_BASE_DYNLIB_H

#include "base/error.h"
#include "libraries.h"

struct tacho_dynlib {
	const char *name, *feature;
	const char *to_build;	      /* what to install so that a build has it */
	const char *soname, *package; /* as the build found them; the package may be "" */
};

#define TACHO_DYNLIB(id) (&(const struct tacho_dynlib){ TACHO_LIBRARY_##id })

/*
 * List the functions once, and fill a struct of pointers to them. The library stays loaded.
 *
 *	#define FUNCTIONS(X) X(cs_open) X(cs_close)
 *	struct { FUNCTIONS(TACHO_DYNLIB_MEMBER) } api;
 *	TACHO_TRY(TACHO_DYNLIB_LOAD(CAPSTONE, FUNCTIONS, &api));
 */
#define TACHO_DYNLIB_MEMBER(function) __typeof__(function) *(function);
#ifdef TACHO_STATIC
#define TACHO_DYNLIB_ADDRESS(function) &(function),
#define TACHO_DYNLIB_LOAD(id, LIST, out)                                                           \
	(*(out) = (__typeof__(*(out))){ LIST(TACHO_DYNLIB_ADDRESS) }, (struct tacho_error *)NULL)
#else
#define TACHO_DYNLIB_NAME(function) #function "\0"
#define TACHO_DYNLIB_LOAD(id, LIST, out)                                                           \
	tacho_dynlib_open(TACHO_DYNLIB(id), LIST(TACHO_DYNLIB_NAME), out)

TACHO_MUST_CHECK struct tacho_error *tacho_dynlib_open(const struct tacho_dynlib *library,
						       const char *names, void *out);
#endif

/** For the file NAME_absent.c, which a build without the library has in place of NAME.c. */
TACHO_NEW_ERROR struct tacho_error *tacho_dynlib_absent(const struct tacho_dynlib *library);

#endif
