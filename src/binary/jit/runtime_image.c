#include "binary/jit/runtime_image.h"

#include "base/arena.h"
#include "base/table.h"

#define LINES (UINT64_C(1) << TACHO_RUNTIME_LINE_BITS)

struct defined_function {
	uint64_t id;
	const struct tacho_symbol *symbol;
	const char *file;
};

struct defined_functions {
	struct tacho_table table;
	struct tacho_arena arena;
};

static bool define(struct defined_functions *functions, uint64_t id, const char *name,
		   const char *file)
{
	if (tacho_table_find(&functions->table, &id))
		return true;

	struct tacho_symbol *symbol = tacho_arena_new(&functions->arena, struct tacho_symbol);
	name = tacho_arena_strdup(&functions->arena, name);
	file = tacho_arena_strdup(&functions->arena, file);

	struct defined_function *function =
		symbol && name && file ? tacho_table_get(&functions->table, &id) : NULL;
	if (!function)
		return false;
	*symbol = (struct tacho_symbol){ id * LINES, (id + 1) * LINES, name, .shown_name = name };
	*function = (struct defined_function){ id, symbol, file };
	return true;
}

static void free_functions(void *part)
{
	struct defined_functions *functions = part;

	tacho_table_fini(&functions->table);
	tacho_arena_fini(&functions->arena);
	free(functions);
}

static void *new_functions(const struct tacho_image *image)
{
	struct defined_functions *functions = calloc(1, sizeof(*functions));

	(void)image;
	if (functions)
		functions->table = TACHO_TABLE(uint64_t, struct defined_function);
	return functions;
}

static struct defined_functions *functions_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_SYMBOLS, new_functions,
						      free_functions };

	return tacho_image_part(image, &part);
}

bool tacho_runtime_image_define(const struct tacho_image *image,
				const struct tacho_runtime_function *function)
{
	struct defined_functions *functions = functions_of(image);

	tacho_image_lock(image);

	const bool defined =
		functions && define(functions, tacho_runtime_offset(function->address) / LINES,
				    function->name, function->file);
	tacho_image_unlock(image);
	return defined;
}

static struct defined_function function_at(const struct tacho_image *image, uint64_t offset)
{
	const struct defined_functions *functions = functions_of(image);

	tacho_image_lock(image);

	const struct defined_function *found =
		functions ? tacho_table_find(&functions->table, &(uint64_t){ offset / LINES })
			  : NULL;
	const struct defined_function function =
		found ? *found : (struct defined_function){ .file = "" };
	tacho_image_unlock(image);
	return function;
}

const struct tacho_symbol *tacho_runtime_image_symbol(const struct tacho_image *image,
						      uint64_t offset)
{
	return function_at(image, offset).symbol;
}

bool tacho_runtime_image_line(const struct tacho_image *image, uint64_t offset,
			      const char **out_file, uint32_t *out_line)
{
	*out_file = function_at(image, offset).file;
	*out_line = (uint32_t)(offset % LINES);
	return **out_file;
}
