/*
 * A module is searched once for all its code. Its own code holds the rest as constants, but is
 * freed after the import; then its globals lead to functions, which have qualified names.
 */
#include "runtime/cpython/qualnames.h"

#define MAX_NAMES 65536
#define MAX_ITEMS 8192
#define MAX_DEPTH 8
#define MAX_VISITS 20000 /* in one search */
#define MAX_SEARCHES 8	 /* of one module, which may still be defining things */

/* The numbers of objects' words, in both versions. */
enum {
	TYPE = 1,
	SIZE = 2,
	CODE_FLAGS = 4, /* in the upper half */
	CODE_FIRST_LINE = 5,
	CODE_CONSTANTS = 7,
	CODE_FILE = 13,
	CODE_NAME = 14,
	TUPLE_ITEMS = 3,
	CELL_CONTENT = 2,
	DICT_VERSION = 3,
	DICT_KEYS = 4,
	DICT_VALUES = 5,
	KEYS_SLOTS = 1,
	KEYS_USED = 4,
	KEYS_INDEX = 5,
	TYPE_NAME = 3,
	TYPE_FLAGS = 21,
	TYPE_DICT = 33,
	TYPE_DICT_OFFSET = 36,
	OBJECT_WORDS = 15,
};
#define CODE_IS_FUNCTION (UINT64_C(1) << 32)
#define TYPE_IS_ON_HEAP (UINT64_C(1) << 9)
#define TYPE_MAKES_TYPES (UINT64_C(1) << 31)

static const struct python_function_words {
	uint8_t code, globals, closure, dict, qualname;
} function_words[] = { { 2, 3, 6, 9, 13 }, { 6, 2, 9, 11, 5 } };

struct python_qualname {
	struct python_code_key {
		uint64_t code, name, file, first_line;
	} key;
	const char *text;
};

struct python_module {
	uint64_t globals;
	uint64_t code, version, searches;
};

struct python_search {
	struct tacho_python_qualnames *qualnames;
	const struct tacho_runtime_target *target;
	uint64_t globals;
	struct tacho_table visited;
};

void tacho_python_qualnames_init(struct tacho_python_qualnames *qualnames,
				 const struct tacho_python *python)
{
	const struct tacho_runtime_target *target = python->target;

	*qualnames = (struct tacho_python_qualnames){
		.python = python,
		.function_type = target->symbol(target, "PyFunction_Type", NULL),
		.dict_type = target->symbol(target, "PyDict_Type", NULL),
		.tuple_type = target->symbol(target, "PyTuple_Type", NULL),
		.names = TACHO_TABLE(struct python_code_key, struct python_qualname),
		.modules = TACHO_TABLE(uint64_t, struct python_module),
	};
}

void tacho_python_qualnames_fini(struct tacho_python_qualnames *qualnames)
{
	tacho_table_fini(&qualnames->names);
	tacho_table_fini(&qualnames->modules);
	tacho_arena_fini(&qualnames->arena);
}

static uint64_t word_of(const struct python_search *search, uint64_t object, uint64_t number)
{
	return tacho_runtime_read_word(search->target, object + number * 8);
}

/* What cannot be read is 0. */
static void read_object(const struct python_search *search, uint64_t object, uint64_t *out)
{
	memset(out, 0, OBJECT_WORDS * sizeof(*out));
	search->target->read(search->target, object, out, OBJECT_WORDS * sizeof(*out));
}

/* False if it has been visited, or if the search has gone far enough. */
static bool enter(struct python_search *search, uint64_t object, unsigned depth)
{
	return object && depth < MAX_DEPTH && search->visited.count < MAX_VISITS &&
	       !tacho_table_find(&search->visited, &object) &&
	       tacho_table_get(&search->visited, &object);
}

/* The caller frees them. *count is 0 if they cannot be read. */
static uint64_t *read_words(const struct python_search *search, uint64_t address, size_t *count)
{
	uint64_t *words = *count ? malloc(*count * sizeof(*words)) : NULL;

	if (!words || !tacho_runtime_read(search->target, address, words, *count * sizeof(*words)))
		*count = 0;
	return words;
}

static uint64_t *read_tuple(const struct python_search *search, uint64_t tuple, size_t *out_count)
{
	uint64_t words[OBJECT_WORDS];

	read_object(search, tuple, words);
	*out_count = words[TYPE] == search->qualnames->tuple_type
			     ? TACHO_MIN(words[SIZE], MAX_ITEMS)
			     : 0;
	return read_words(search, tuple + TUPLE_ITEMS * sizeof(uint64_t), out_count);
}

static struct python_code_key key_of(uint64_t code, const uint64_t *words)
{
	return (struct python_code_key){ code, words[CODE_NAME], words[CODE_FILE],
					 (uint32_t)words[CODE_FIRST_LINE] };
}

static bool is_comprehension(const char *name)
{
	return name[0] == '<' && strcmp(name, "<lambda>") != 0;
}

/* Name a code object, and those that are nested in it. A module's has no `scope`. */
static void visit_code(struct python_search *search, uint64_t code, const char *scope,
		       unsigned depth)
{
	struct tacho_python_qualnames *qualnames = search->qualnames;
	TACHO_LOCAL(tacho_text) inner = { 0 };
	struct tacho_python_string name;
	uint64_t words[OBJECT_WORDS];
	size_t count;

	if (!enter(search, code, depth))
		return;
	read_object(search, code, words);
	if (words[TYPE] != qualnames->python->code_type ||
	    !tacho_python_read_string(qualnames->python, words[CODE_NAME], &name))
		return;
	if (scope) {
		const struct python_code_key key = key_of(code, words);
		struct python_qualname *entry = tacho_table_get(&qualnames->names, &key);

		tacho_text_printf(&inner, "%s%s", scope, name.text);
		if (entry && (!entry->text || strcmp(entry->text, tacho_text_string(&inner)) != 0))
			entry->text = tacho_arena_strndup(&qualnames->arena,
							  tacho_text_string(&inner), sizeof(name));
		tacho_text_add(&inner,
			       words[CODE_FLAGS] & CODE_IS_FUNCTION && !is_comprehension(name.text)
				       ? ".<locals>."
				       : ".");
	} else if (strcmp(name.text, "<module>") != 0) {
		return;
	}

	uint64_t *constants = read_tuple(search, words[CODE_CONSTANTS], &count);
	for (size_t i = 0; i < count; i++)
		visit_code(search, constants[i], tacho_text_string(&inner), depth + 1);
	free(constants);
}

static void visit(struct python_search *search, uint64_t object, unsigned depth);

static void visit_dict(struct python_search *search, uint64_t dict, unsigned depth)
{
	uint64_t words[OBJECT_WORDS], keys[OBJECT_WORDS];

	if (!enter(search, dict, depth))
		return;
	read_object(search, dict, words);
	if (words[TYPE] != search->qualnames->dict_type)
		return;
	read_object(search, words[DICT_KEYS], keys);

	/* An entry is a hash, a key and a value, unless the values are kept apart. */
	const uint64_t slots = keys[KEYS_SLOTS], width = slots < 256 ? 1 : slots < 65536 ? 2 : 4;
	const uint64_t entries = words[DICT_KEYS] + KEYS_INDEX * sizeof(uint64_t) + slots * width;
	const size_t stride = words[DICT_VALUES] ? 1 : 3;
	size_t count = TACHO_MIN(keys[KEYS_USED], MAX_ITEMS) * stride;
	uint64_t *items = read_words(search, stride == 1 ? words[DICT_VALUES] : entries, &count);

	for (size_t i = stride - 1; i < count; i += stride)
		visit(search, items[i], depth);
	free(items);
}

static void visit_function(struct python_search *search, const uint64_t *words, unsigned depth)
{
	const struct tacho_python *python = search->qualnames->python;
	const struct python_function_words *at = &function_words[python->layout.minor == 10];
	struct tacho_python_string scope, name;
	size_t count;

	if (words[at->globals] == search->globals &&
	    tacho_python_read_string(python, words[at->qualname], &scope) &&
	    tacho_python_read_string(python, word_of(search, words[at->code], CODE_NAME), &name)) {
		char *dot = strrchr(scope.text, '.'), *last = dot ? dot + 1 : scope.text;

		/* A wrapper takes the name of what it wraps; its own is found by its decorator. */
		if (strcmp(last, name.text) == 0) {
			*last = '\0';
			visit_code(search, words[at->code], scope.text, 0);
		}
	}
	if (!words[at->closure])
		return;
	visit_dict(search, words[at->dict], depth + 1);

	uint64_t *cells = read_tuple(search, words[at->closure], &count);
	for (size_t i = 0; i < count; i++)
		visit(search, word_of(search, cells[i], CELL_CONTENT), depth + 1);
	free(cells);
}

/* How many functions an object of a built-in type holds in its first fields. */
static size_t count_wrapped(const struct python_search *search, uint64_t type)
{
	char name[16] = "";

	search->target->read(search->target, word_of(search, type, TYPE_NAME), name,
			     sizeof(name) - 1);
	if (strcmp(name, "property") == 0)
		return 3;
	return strcmp(name, "staticmethod") == 0 || strcmp(name, "classmethod") == 0;
}

static void visit(struct python_search *search, uint64_t object, unsigned depth)
{
	uint64_t words[OBJECT_WORDS];

	if (!enter(search, object, depth))
		return;
	read_object(search, object, words);

	const uint64_t type = words[TYPE];
	if (type == search->qualnames->function_type) {
		visit_function(search, words, depth);
	} else if (type == search->qualnames->python->string_type) {
		return;
	} else if (word_of(search, type, TYPE_FLAGS) & TYPE_MAKES_TYPES) {
		if (word_of(search, object, TYPE_FLAGS) & TYPE_IS_ON_HEAP)
			visit_dict(search, word_of(search, object, TYPE_DICT), depth + 1);
	} else {
		const size_t wrapped = count_wrapped(search, type);
		const int64_t dict = (int64_t)word_of(search, type, TYPE_DICT_OFFSET);

		for (size_t i = 0; i < wrapped; i++)
			visit(search, words[2 + i], depth + 1);
		/* As lru_cache and cached_property do, in a class. */
		if (!wrapped && dict > 0 && depth == 1)
			visit_dict(search, word_of(search, object, (uint64_t)dict / 8),
				   MAX_DEPTH - 1);
	}
}

static const char *look_up(const struct python_search *search, const struct python_code_key *key,
			   const char *name)
{
	const struct python_qualname *entry = tacho_table_find(&search->qualnames->names, key);
	const char *dot = entry && entry->text ? strrchr(entry->text, '.') : NULL;

	/* Even with the same key, it may be another's that has been freed. */
	return entry && entry->text && strcmp(dot ? dot + 1 : entry->text, name) == 0 ? entry->text
										      : NULL;
}

const char *tacho_python_qualname(struct tacho_python_qualnames *qualnames, uint64_t code,
				  const char *name, uint64_t globals)
{
	struct python_search search = { qualnames, qualnames->python->target, globals,
					TACHO_TABLE(uint64_t, uint64_t) };
	uint64_t words[OBJECT_WORDS];

	if (qualnames->names.count + qualnames->modules.count > MAX_NAMES)
		tacho_python_qualnames_fini(qualnames);

	struct python_module *module = tacho_table_get(&qualnames->modules, &globals);
	if (!module)
		return name;
	if (strcmp(name, "<module>") == 0) {
		*module = (struct python_module){ .globals = globals, .code = code };
		return name;
	}
	read_object(&search, code, words);

	const struct python_code_key key = key_of(code, words);
	const char *found = look_up(&search, &key, name);
	const uint64_t version = found ? 0 : word_of(&search, globals, DICT_VERSION);
	if (!found && module->version != version && module->searches++ < MAX_SEARCHES) {
		module->version = version;
		visit_code(&search, module->code, NULL, 0);
		found = look_up(&search, &key, name);
		if (!found)
			visit_dict(&search, globals, 0);
		found = look_up(&search, &key, name);
		tacho_table_fini(&search.visited);
	}
	return found ? found : name;
}
