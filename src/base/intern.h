/* Interned strings, or any bytes: equal ones get one dense id and one lasting, NUL-ended copy. */
#ifndef TACHO_BASE_INTERN_H
#define TACHO_BASE_INTERN_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/vec.h"

struct tacho_string {
	const char *text; /* aligned to 8 bytes */
	size_t length;
};

/** All zeros is empty. */
struct tacho_strings {
	TACHO_VEC(struct tacho_string) list;
	struct tacho_hash index;
	struct tacho_arena arena;
};

void tacho_strings_fini(struct tacho_strings *strings);

/** The id of these bytes, or TACHO_NO_ID if they are absent. */
uint32_t tacho_strings_find(const struct tacho_strings *strings, const void *bytes, size_t length);

/** The id of these bytes, added if they are new; TACHO_NO_ID without memory. */
uint32_t tacho_strings_add(struct tacho_strings *strings, const void *bytes, size_t length);

/** As tacho_strings_add, given their tacho_hash_bytes. */
uint32_t tacho_strings_add_hashed(struct tacho_strings *strings, const void *bytes, size_t length,
				  uint32_t hash);

static inline const char *tacho_strings_at(const struct tacho_strings *strings, uint32_t id)
{
	return strings->list.items[id].text;
}

/** The one copy of a string; NULL without memory. */
const char *tacho_strings_intern(struct tacho_strings *strings, const char *string);

#endif
