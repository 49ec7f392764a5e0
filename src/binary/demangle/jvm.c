/* The names that JVMTI agents write in jitdumps: a class's descriptor, a method, and its own. */
#include "binary/demangle/demangle.h"

static const char *primitive(char letter)
{
	static const char letters[] = "BCDFIJSVZ";
	static const char *const names[] = { "byte", "char",  "double", "float",  "int",
					     "long", "short", "void",	"boolean" };
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? names[found - letters] : NULL;
}

/* Returns what follows the type; NULL if there is none. */
static const char *add_type(const char *at, struct tacho_text *out)
{
	const size_t dimensions = strspn(at, "[");

	at += dimensions;
	if (*at == 'L') {
		for (at++; *at && *at != ';'; at++)
			tacho_text_char(out, (char)(*at == '/' ? '.' : *at));
	} else if (primitive(*at)) {
		tacho_text_add(out, primitive(*at));
	} else {
		return NULL;
	}
	for (size_t i = 0; i < dimensions; i++)
		tacho_text_add(out, "[]");
	return *at ? at + 1 : NULL;
}

static bool add_method(const char *name, struct tacho_text *out)
{
	const char *method = add_type(name, out), *at = method ? strchr(method, '(') : NULL;

	if (!at || at == method)
		return false;
	tacho_text_add(out, *method == '<' ? "" : "."); /* as perf has it */
	tacho_text_append(out, method, (size_t)(++at - method));
	for (const char *first = at; at && *at != ')'; at = add_type(at, out))
		tacho_text_add(out, at == first ? "" : ", ");
	if (!at)
		return false;
	tacho_text_char(out, ')');

	const size_t length = out->length;
	at = add_type(at + 1, out); /* what it returns, which is not shown */
	out->length = length;
	return at && !*at;
}

bool tacho_demangle_jvm(const char *linker_name, struct tacho_text *out)
{
	const size_t start = out->length;

	if (linker_name[0] == 'L' && add_method(linker_name, out))
		return true;
	out->length = start;
	return false;
}
