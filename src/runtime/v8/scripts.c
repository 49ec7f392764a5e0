#include "runtime/v8/scripts.h"

#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"

enum {
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
	DEBUG_INFO_SCRIPT = 24,
	SCOPE_FLAGS = 8,
	SCOPE_LOCAL_COUNT = 24,
	SCOPE_VARIABLE_PART = 32,
};

/* A ScopeInfo's flags say which of its optional fields it has. */
enum {
	SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
	SCOPE_HAS_NAME = 3 << 12,
	SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

/* From this many, the names of a scope's variables are in one hash table. */
#define MAX_INLINE_NAMES 75
#define MAX_SOURCE_UNITS (48 << 20)
#define SOURCE_CHUNK_UNITS 32768
/* A source that the collector is moving can be read a moment later. Some never can. */
#define MAX_SOURCE_FAILURES 5
#define FAILURE_INTERVAL_NS (100 * TACHO_NS_PER_MS)

struct tacho_js_script {
	uint64_t id;
	const char *file;
	int32_t line_offset;
	unsigned attempts_left; /* to read the source; those close in time count as one */
	uint64_t failed_ns;
	uint32_t length, line_count;
	const uint32_t *line_starts;
};

/* V8 makes its own table of lines only when it needs one, so count them as it would. */
static bool read_lines(struct tacho_js *js, const struct tacho_js_object *source,
		       struct tacho_js_script *script)
{
	TACHO_LOCAL_VEC(uint32_t) starts = { 0 };
	TACHO_LOCAL_VEC(uint16_t) chunk = { 0 };
	const uint32_t length = tacho_js_string_length(source);
	uint32_t after_return = 0;

	if (source->type != TACHO_JS_STRING || length > MAX_SOURCE_UNITS ||
	    !tacho_vec_push(&starts, 0) || !tacho_vec_reserve(&chunk, SOURCE_CHUNK_UNITS))
		return false;
	for (uint32_t at = 0; at < length;) {
		chunk.count =
			tacho_js_string_units(js, source, at, chunk.items, SOURCE_CHUNK_UNITS);
		if (!chunk.count)
			return false;
		tacho_vec_each(unit, &chunk) {
			at++;
			if (TACHO_LIKELY(*unit != '\n' && *unit != '\r' && (*unit | 1) != 0x2029))
				continue;
			starts.count -= *unit == '\n' && after_return && after_return == at - 1;
			after_return = *unit == '\r' ? at : 0;
			if (!tacho_vec_push(&starts, at))
				return false;
		}
	}

	script->line_starts = tacho_js_keep(js, starts.items, starts.count * sizeof(*starts.items));
	if (!script->line_starts)
		return false;
	script->line_count = (uint32_t)starts.count;
	script->length = length;
	return true;
}

/* A module's name is a URL. */
static void url_to_path(char *name)
{
	if (!tacho_starts_with(name, "file:///"))
		return;
	for (const char *at = name + strlen("file://"); *at; at++) {
		const bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) &&
				       isxdigit((unsigned char)at[2]) && at[1] >= '2';

		*name++ = is_escape ? (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at;
		at += is_escape ? 2 : 0;
	}
	*name = '\0';
}

static struct tacho_js_script *new_script(struct tacho_js *js, const struct tacho_js_object *object)
{
	char name[TACHO_RUNTIME_MAX_NAME];

	if (!tacho_js_text(js, tacho_js_field(object, SCRIPT_NAME), name))
		return NULL;
	url_to_path(name);

	const size_t size = strlen(name) + 1;
	struct tacho_js_script *script = tacho_js_alloc(js, 1, sizeof(*script) + size);
	if (!script)
		return NULL;
	*script = (struct tacho_js_script){
		.id = tacho_js_field(object, SCRIPT_ID),
		.file = memcpy(script + 1, name, size),
		.line_offset = tacho_js_integer(tacho_js_field(object, SCRIPT_LINE_OFFSET)),
		.attempts_left = MAX_SOURCE_FAILURES,
	};
	tacho_js_cache(js, &js->scripts,
		       (struct tacho_js_entry){ object->tagged, .object = script });
	return script;
}

static const struct tacho_js_script *script_at(struct tacho_js *js, uint64_t tagged)
{
	struct tacho_js_object object, source;

	if (tacho_js_open(js, tagged, &object) == TACHO_JS_DEBUG_INFO)
		tacho_js_open(js, tacho_js_field(&object, DEBUG_INFO_SCRIPT), &object);
	if (object.type != TACHO_JS_SCRIPT)
		return NULL;

	struct tacho_js_script *script = tacho_js_cached(&js->scripts, object.tagged).object;

	if (!script || script->id != tacho_js_field(&object, SCRIPT_ID))
		script = new_script(js, &object);
	if (!script || !script->attempts_left)
		return script;
	if (tacho_js_open(js, tacho_js_field(&object, SCRIPT_SOURCE), &source) == TACHO_JS_OTHER ||
	    read_lines(js, &source, script)) {
		script->attempts_left = 0;
	} else if (js->sample_ns > script->failed_ns + FAILURE_INTERVAL_NS) {
		script->failed_ns = js->sample_ns;
		script->attempts_left--;
	}
	return script->attempts_left ? NULL : script;
}

uint32_t tacho_js_line(const struct tacho_js_function *function, int32_t script_offset)
{
	const struct tacho_js_script *script = function->script;
	uint32_t low = 0, high = script->line_count;

	if (!high || (uint32_t)script_offset > script->length)
		return 0;
	/* Most lines are near the function's first, and a large script's table misses the cache. */
	if (function->lines_before &&
	    script->line_starts[function->lines_before] <= (uint32_t)script_offset) {
		uint32_t step = 4;

		for (low = function->lines_before;
		     step < high - low &&
		     script->line_starts[low + step] <= (uint32_t)script_offset;
		     step *= 4)
			low += step;
		high = low + TACHO_MIN(step, high - low);
	}
	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (script->line_starts[middle] <= (uint32_t)script_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return (uint32_t)TACHO_MAX((int64_t)low + script->line_offset, 0);
}

/* Its own name, or else the one that the parser inferred from what it is assigned to. */
static bool read_scope(struct tacho_js *js, const struct tacho_js_object *scope,
		       char out_name[TACHO_RUNTIME_MAX_NAME], int32_t *out_start)
{
	const bool starts_with_position = js->layout.at.scope_starts_with_position;
	/* They were a small integer, until they took the lower half of the word. */
	const uint32_t flags = tacho_js_u32(scope, SCOPE_FLAGS + (starts_with_position ? 0 : 4));
	const uint64_t locals =
		(uint32_t)tacho_js_integer(tacho_js_field(scope, SCOPE_LOCAL_COUNT));
	const uint64_t words = (starts_with_position ? 2 : 0) +
			       (locals < MAX_INLINE_NAMES ? locals : 1) + locals +
			       !!(flags & SCOPE_HAS_CLASS_VARIABLE);
	uint64_t fields[4] = { 0 };
	const uint64_t *field = fields;

	*out_name = '\0';
	if (!tacho_js_read(js, scope->tagged - 1 + SCOPE_VARIABLE_PART + words * TACHO_JS_WORD,
			   fields, sizeof(fields)))
		return false;
	if (flags & SCOPE_HAS_NAME) {
		if (!tacho_js_text(js, *field, out_name))
			return false;
		field += 2;
	}
	if (flags & SCOPE_HAS_INFERRED_NAME) {
		if (!*out_name && !tacho_js_text(js, *field, out_name))
			return false;
		field++;
	}

	const uint64_t start =
		starts_with_position ? tacho_js_field(scope, SCOPE_VARIABLE_PART) : *field;

	*out_start = tacho_js_integer(start);
	return tacho_js_is_integer(start);
}

static bool name_function(struct tacho_js *js, struct tacho_js_function *function)
{
	const char *file = function->script->file, *slash = strrchr(file, '/');
	char name[TACHO_RUNTIME_MAX_NAME];
	struct tacho_js_object scope;
	int32_t start = -1;

	/* WebAssembly that is inlined into JavaScript has a name, and no scope. */
	if (tacho_js_open(js, function->scope, &scope) == TACHO_JS_SCOPE_INFO
		    ? !read_scope(js, &scope, name, &start)
		    : scope.type != TACHO_JS_STRING || !tacho_js_text(js, function->scope, name))
		return false;

	const uint32_t first_line = tacho_js_line(function, start);

	function->has_file = *file;
	if (first_line)
		function->lines_before =
			(uint32_t)((int64_t)first_line - function->script->line_offset - 1);
	if (!*name)
		snprintf(name, sizeof(name), "(anonymous %.200s:%u)",
			 slash	 ? slash + 1
			 : *file ? file
				 : "eval",
			 first_line);
	function->address = tacho_runtime_functions_add(
		js->target->functions, TACHO_LANGUAGE_JAVASCRIPT, name, file, first_line);
	return true;
}

const struct tacho_js_function *tacho_js_function_of(struct tacho_js *js,
						     const struct tacho_js_object *shared)
{
	if (shared->type != TACHO_JS_SHARED)
		return NULL;

	struct tacho_js_function *known = tacho_js_cached(&js->functions, shared->tagged).object;
	struct tacho_js_function function = {
		.shared = shared->tagged,
		.scope = tacho_js_field(shared, js->layout.at.shared_name),
		.script = script_at(js, tacho_js_field(shared, js->layout.at.shared_script)),
	};

	if (known && known->scope == function.scope && known->script == function.script)
		return known;
	if (!function.script || !name_function(js, &function))
		return NULL;
	known = tacho_js_alloc(js, 1, sizeof(*known));
	if (!known)
		return NULL;
	*known = function;
	tacho_js_cache(js, &js->functions,
		       (struct tacho_js_entry){ shared->tagged, .object = known });
	return known;
}
