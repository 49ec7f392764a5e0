/* A function's name where there is little room. */
#ifndef TACHO_STACK_SHORT_NAME_H
#define TACHO_STACK_SHORT_NAME_H

#include "base/text.h"

/** A C++, Rust or D name without its template arguments and parameters. Not escaped. */
void tacho_text_short_name(struct tacho_text *out, const char *name);

#endif
