/* The headers of OTLP requests. Their values are secrets, which no message may hold. */
#ifndef TACHO_SESSION_PUSH_HEADERS_H
#define TACHO_SESSION_PUSH_HEADERS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/** All zeros is empty. */
struct tacho_headers {
	TACHO_VEC(const char *) lines; /* each is "NAME: VALUE"; the last is NULL */
	size_t first_given;
	struct tacho_arena arena;
};

/** The protocol's own, and those of a list such as "a=1,b=x%20y", which may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_headers_init(struct tacho_headers *headers,
							const char *list);
void tacho_headers_fini(struct tacho_headers *headers);

/** Whether a server's text repeats a word of the given values. */
bool tacho_headers_appear_in(const struct tacho_headers *headers, const char *text);

#endif
