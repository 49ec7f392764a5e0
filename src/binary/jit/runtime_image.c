#include "binary/jit/runtime_image.h"

#include "base/arena.h"
#include "base/intern.h"
#include "base/table.h"
#include "binary/image_state.h"

#define LINES (UINT64_C(1) << TACHO_RUNTIME_LINE_BITS)

struct defined_function {
	uint64_t id;
	const struct tacho_symbol *symbol;
	const char *file;
	uint32_t first_line;
};

struct defined_functions {
	struct tacho_table table;
	struct tacho_strings paths;
	TACHO_VEC(struct tacho_runtime_source) sources; /* numbered as `paths` */
	struct tacho_arena arena;
};

/* Several processes may give one path. Its text must then suit them all. */
static const char *add_file(struct defined_functions *functions, const char *path,
			    const struct tacho_source_origin *origin)
{
	const uint32_t id = tacho_vec_reserve(&functions->sources, 1)
				    ? tacho_strings_add(&functions->paths, path, strlen(path))
				    : TACHO_NO_ID;

	if (id == TACHO_NO_ID)
		return NULL;

	struct tacho_runtime_source *source = &functions->sources.items[id];
	if (id == functions->sources.count) {
		*source = (struct tacho_runtime_source){ .latest_ns = origin->latest_ns };
		functions->sources.count++;
	}
	source->latest_ns = TACHO_MIN(source->latest_ns, origin->latest_ns);
	source->size = source->size ? source->size : origin->size;
	tacho_users_add(&source->authors, origin->user);
	return tacho_strings_at(&functions->paths, id);
}

static bool define(struct defined_functions *functions, const struct tacho_runtime_function *given)
{
	const uint64_t id = tacho_runtime_offset(given->address) / LINES;

	if (tacho_table_find(&functions->table, &id))
		return true;

	struct tacho_symbol *symbol = tacho_arena_new(&functions->arena, struct tacho_symbol);
	const char *name = tacho_arena_strdup(&functions->arena, given->name);
	const char *file = add_file(functions, given->file, &given->source);
	struct defined_function *function =
		symbol && name && file ? tacho_table_get(&functions->table, &id) : NULL;

	if (!function)
		return false;
	*symbol = (struct tacho_symbol){ id * LINES, (id + 1) * LINES, name, .shown_name = name };
	*function = (struct defined_function){ id, symbol, file, given->first_line };
	return true;
}

static void free_functions(void *part)
{
	struct defined_functions *functions = part;

	tacho_table_fini(&functions->table);
	tacho_strings_fini(&functions->paths);
	tacho_vec_fini(&functions->sources);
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

	const bool defined = functions && define(functions, function);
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

const char *tacho_runtime_image_file(const struct tacho_image *image, uint64_t offset)
{
	const char *file = image && image->spec.language ? function_at(image, offset).file : "";

	return *file ? file : NULL;
}

uint32_t tacho_runtime_image_first_line(const struct tacho_image *image, uint64_t offset)
{
	return function_at(image, offset).first_line;
}

struct tacho_runtime_source tacho_runtime_image_source(const struct tacho_image *image,
						       const char *path)
{
	const struct defined_functions *functions = functions_of(image);
	struct tacho_runtime_source source = { .authors = { { TACHO_ANY_USER }, 1 } };

	tacho_image_lock(image);

	const uint32_t id =
		functions ? tacho_strings_find(&functions->paths, path, strlen(path)) : TACHO_NO_ID;
	if (id != TACHO_NO_ID)
		source = functions->sources.items[id];
	tacho_image_unlock(image);
	/* Another user's recording says what it likes, and another machine has other users. */
	if (tacho_image_opts(image)->force || !tacho_image_may_be_local(image) ||
	    image->state->set->from_archive)
		tacho_users_add(&source.authors, TACHO_ANY_USER);
	return source;
}

bool tacho_image_is_beside_runtimes(const struct tacho_image *image)
{
	return image->state->set->has_runtimes;
}
