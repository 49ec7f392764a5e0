#include "base/intern.h"

struct intern_query {
	const struct tacho_strings *strings;
	const void *bytes;
	size_t length;
};

void tacho_strings_fini(struct tacho_strings *strings)
{
	tacho_vec_fini(&strings->list);
	tacho_hash_fini(&strings->index);
	tacho_arena_fini(&strings->arena);
}

static bool match(const void *wanted, uint32_t id)
{
	const struct intern_query *query = wanted;
	const struct tacho_string *string = &query->strings->list.items[id];

	return string->length == query->length &&
	       (!query->length || memcmp(string->text, query->bytes, query->length) == 0);
}

uint32_t tacho_strings_find(const struct tacho_strings *strings, const void *bytes, size_t length)
{
	struct intern_query query = { strings, bytes, length };

	return tacho_hash_find(&strings->index, (uint32_t)tacho_hash_bytes(bytes, length), match,
			       &query);
}

uint32_t tacho_strings_add(struct tacho_strings *strings, const void *bytes, size_t length)
{
	return tacho_strings_add_hashed(strings, bytes, length,
					(uint32_t)tacho_hash_bytes(bytes, length));
}

uint32_t tacho_strings_add_hashed(struct tacho_strings *strings, const void *bytes, size_t length,
				  uint32_t hash)
{
	struct intern_query query = { strings, bytes, length };
	uint32_t id = tacho_hash_find(&strings->index, hash, match, &query);

	if (id != TACHO_NO_ID)
		return id;

	char *copy = tacho_arena_alloc(&strings->arena, length + 1, 1);
	id = (uint32_t)strings->list.count;
	if (!copy || !tacho_vec_reserve(&strings->list, 1) ||
	    !tacho_hash_insert(&strings->index, hash, id))
		return TACHO_NO_ID;
	if (length)
		memcpy(copy, bytes, length);
	strings->list.items[strings->list.count++] = (struct tacho_string){ copy, length };
	return id;
}

const char *tacho_strings_intern(struct tacho_strings *strings, const char *string)
{
	uint32_t id = tacho_strings_add(strings, string, strlen(string));

	return id == TACHO_NO_ID ? NULL : tacho_strings_at(strings, id);
}
