#include "runtime/functions.h"

#define FUNCTION_MASK ((UINT32_C(1) << TACHO_RUNTIME_FUNCTION_BITS) - 1)

void tacho_runtime_functions_fini(struct tacho_runtime_functions *functions)
{
	tacho_table_fini(&functions->table);
	tacho_arena_fini(&functions->arena);
}

static uint64_t hash_of(const char *string)
{
	return tacho_hash_bytes(string, strnlen(string, TACHO_RUNTIME_MAX_NAME));
}

static bool is_same(const struct tacho_known_function *known, const char *name, const char *file,
		    uint32_t first_line)
{
	return known->function.first_line == first_line &&
	       strncmp(known->function.name, name, TACHO_RUNTIME_MAX_NAME) == 0 &&
	       strncmp(known->function.file, file, TACHO_RUNTIME_MAX_NAME) == 0;
}

uint64_t tacho_runtime_functions_add(struct tacho_runtime_functions *functions,
				     enum tacho_language language, const char *name,
				     const char *file, uint32_t first_line)
{
	const uint64_t unread = tacho_runtime_address(language, TACHO_RUNTIME_UNREAD);
	uint64_t id = tacho_hash_mix(tacho_hash_mix(hash_of(name), hash_of(file)), first_line),
		 address;
	struct tacho_known_function *known;

	for (;; id++) {
		address = tacho_runtime_address(language, id & FUNCTION_MASK);
		known = tacho_table_find(&functions->table, &address);
		if (known && is_same(known, name, file, first_line))
			return address;
		if (!known && address != unread)
			break;
	}
	if (functions->table.count >= TACHO_RUNTIME_MAX_FUNCTIONS)
		return unread;
	name = tacho_arena_strndup(&functions->arena, name, TACHO_RUNTIME_MAX_NAME);
	file = tacho_arena_strndup(&functions->arena, file, TACHO_RUNTIME_MAX_NAME);
	known = name && file ? tacho_table_get(&functions->table, &address) : NULL;
	if (!known)
		return unread;
	*known = (struct tacho_known_function){
		.function = { address, name, file, { .user = UINT32_MAX }, first_line }
	};
	return address;
}

static struct tacho_known_function *find(struct tacho_runtime_functions *functions,
					 uint64_t address)
{
	static const char *const unread[TACHO_LANGUAGES] = { NULL, "[unknown Python]",
							     "[unknown Java]",
							     "[unknown JavaScript]" };
	const enum tacho_language language = tacho_address_language(address);

	if (address != tacho_runtime_address(language, TACHO_RUNTIME_UNREAD))
		return language ? tacho_table_find(&functions->table, &address) : NULL;

	struct tacho_known_function *known = tacho_table_get(&functions->table, &address);
	if (known)
		known->function = (struct tacho_runtime_function){ .address = address,
								   .name = unread[language],
								   .file = "" };
	return known;
}

void tacho_runtime_functions_define(struct tacho_runtime_functions *functions,
				    const uint64_t *words, size_t count, uint64_t event_id,
				    struct tacho_text *out)
{
	uint64_t previous = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t address = words[i] >> TACHO_RUNTIME_LINE_BITS
							     << TACHO_RUNTIME_LINE_BITS;
		struct tacho_known_function *known =
			tacho_address_language(address) && address != previous
				? find(functions, address)
				: NULL;

		if (known && known->defined_in != functions->file) {
			known->defined_in = functions->file;
			tacho_encode_runtime_function(out, event_id, &known->function);
		}
		previous = known ? address : previous;
	}
}
