/*
 * From the linker's names to those of the source, without parameters or hashes. Each function
 * appends the name, or returns false, appending nothing, for one that is not of its scheme.
 */
#ifndef TACHO_BINARY_DEMANGLE_DEMANGLE_H
#define TACHO_BINARY_DEMANGLE_DEMANGLE_H

#include "binary/image.h"

/* Back-references can double the output with every few bytes of a name. */
#define TACHO_MAX_DEMANGLED_BYTES 65536

/** Any scheme whose names show what they are: C++, Rust, D, OCaml, the JVM's and GCJ's. */
bool tacho_demangle(const char *linker_name, struct tacho_text *out);

bool tacho_demangle_d(const char *linker_name, struct tacho_text *out);
bool tacho_demangle_jvm(const char *linker_name, struct tacho_text *out);
bool tacho_demangle_ocaml(const char *linker_name, struct tacho_text *out);

/** GNAT's names are valid in C too, so this is only for one that is known to be Ada's. */
bool tacho_demangle_ada(const char *linker_name, struct tacho_text *out);

/** Whether the name of one of an image's symbols is in an Ada unit that the image has. */
bool tacho_image_has_ada_name(const struct tacho_image *image, const char *linker_name);

#endif
