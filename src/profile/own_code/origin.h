/* Where code comes from, as far as one path or one name shows. */
#ifndef TACHO_PROFILE_OWN_CODE_ORIGIN_H
#define TACHO_PROFILE_OWN_CODE_ORIGIN_H

#include "base/intern.h"

struct tacho_origin {
	enum tacho_origin_kind {
		TACHO_ORIGIN_OWN, /* nothing shows that it is anyone else's */
		TACHO_ORIGIN_DEPENDENCY,
		TACHO_ORIGIN_RUNTIME, /* a standard library, a runtime or the system */
	} kind;
	/** Of a dependency: how much of the path or name all of its package shares. May be 0. */
	size_t package_length;
	size_t store_length; /* and how much comes before the directory of all the packages */
};

/* paths.c */

struct tacho_origin tacho_origin_of_source(const char *path);

/** Of a program or a library. A program is its user's wherever it is, unless it runs others. */
struct tacho_origin tacho_origin_of_image(const char *path);

/** How much of an interpreter's path is the directory that it is installed in; else 0. */
size_t tacho_runtime_home_length(const char *path);

/* names.c */

/** In any language, as any profiler spells it. `crates` are dependencies too, and may be NULL. */
struct tacho_origin tacho_origin_of_name(const char *name, const struct tacho_strings *crates);

/** Of "package.Class.method". Any that starts with a domain has a package_length. */
struct tacho_origin tacho_origin_of_java(const char *name);

/** Whether a function's name, or a path within GOROOT/src, is of Go's standard library. */
bool tacho_is_go_standard(const char *name);

/** Whether it is one of the functions through which Linux is entered. */
bool tacho_name_enters_kernel(const char *name);

/** Whether one of the words in `list`, which each end with a space, is these bytes. */
bool tacho_is_among(const char *list, const char *word, size_t length);

#endif
