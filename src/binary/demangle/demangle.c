/* Choosing a name's scheme, and those that libiberty reads: C++, Rust and Java. */
#include "binary/demangle/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/*
 * libiberty's own limit turns down names of over 1,024 bytes, which templates often pass. It works
 * on the stack, with about 100 bytes for each byte of the name.
 */
#define MAX_MANGLED_BYTES 8192
#define MAX_COMPONENTS 65536

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct demangle_output {
	struct tacho_text *text;
	size_t start;
	jmp_buf too_long;
};

static void append(const char *bytes, size_t size, void *context)
{
	struct demangle_output *output = context;

	tacho_text_append(output->text, bytes, size);
	/* The callback cannot fail, but these demanglers keep their state on the stack. */
	if (output->text->failed ||
	    output->text->length - output->start > TACHO_MAX_DEMANGLED_BYTES)
		longjmp(output->too_long, 1);
}

static bool attempt(demangler *demangle, const char *name, int options, struct tacho_text *out)
{
	struct demangle_output output;

	output.text = out;
	output.start = out->length;
	if (setjmp(output.too_long) == 0) {
		if (demangle(name, options, append, &output))
			return true;
	}
	out->length = output.start;
	return false;
}

struct component_walk {
	uintptr_t first, end; /* the array that has all the components */
	size_t visited;
};

/* Visits what libiberty's search for a parameter pack would, up to the limit. */
static void count_components(struct component_walk *walk, const struct demangle_component *node)
{
	/* The range check is for the kinds of leaf that a later libiberty adds. */
	while ((uintptr_t)node >= walk->first && (uintptr_t)node < walk->end &&
	       ++walk->visited <= MAX_COMPONENTS) {
		switch (node->type) {
		case DEMANGLE_COMPONENT_NAME:
		case DEMANGLE_COMPONENT_OPERATOR:
		case DEMANGLE_COMPONENT_BUILTIN_TYPE:
		case DEMANGLE_COMPONENT_SUB_STD:
		case DEMANGLE_COMPONENT_CHARACTER:
		case DEMANGLE_COMPONENT_NUMBER:
		case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
		case DEMANGLE_COMPONENT_FUNCTION_PARAM:
		case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		case DEMANGLE_COMPONENT_FIXED_TYPE:
			return;
		case DEMANGLE_COMPONENT_LAMBDA:
		case DEMANGLE_COMPONENT_DEFAULT_ARG:
			node = node->u.s_unary_num.sub;
			break;
		case DEMANGLE_COMPONENT_CTOR:
		case DEMANGLE_COMPONENT_DTOR:
		case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
			node = node->u.s_ctor.name; /* the three have one layout */
			break;
		default:
			count_components(walk, node->u.s_binary.left);
			node = node->u.s_binary.right;
		}
	}
}

/* Expanding a C++ parameter pack searches the whole tree, without output that could stop it. */
static bool has_huge_pack(const char *name)
{
	TACHO_AUTOFREE void *memory = NULL;

	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
		return false;

	const struct demangle_component *tree =
		cplus_demangle_v3_components(name, DMGL_NO_RECURSE_LIMIT, &memory);
	struct component_walk walk = { (uintptr_t)memory,
				       (uintptr_t)memory + 2 * strlen(name) * sizeof(*tree), 0 };

	if (tree)
		count_components(&walk, tree);
	return !tree || walk.visited > MAX_COMPONENTS;
}

/*
 * libiberty counts through a Rust binder's lifetimes, up to 2^64, even where it prints nothing.
 * What looks like a binder of over 63 may be part of an identifier: then the name is still valid
 * with another letter there.
 */
static bool has_huge_binder(const char *name)
{
	TACHO_LOCAL(tacho_text) altered = { 0 };
	TACHO_LOCAL(tacho_text) unused = { 0 };

	for (const char *tag = name; (tag = strchr(tag + 1, 'G'));) {
		const char *end = tag + 1;

		if (tag[-1] != 'F' && tag[-1] != 'D')
			continue;
		while (isalnum(*end))
			end++;
		if (*end != '_' || end - tag <= 2)
			continue;
		if (!altered.length)
			tacho_text_add(&altered, name);
		if (altered.failed || !altered.bytes)
			return true;
		altered.bytes[tag - name] = 'Z';
	}
	return altered.length &&
	       !attempt(rust_demangle_callback, tacho_text_string(&altered), DMGL_NO_OPTS, &unused);
}

/* GCJ's methods have C++'s names, but for a 'J' before the type that they return. */
static bool is_java_method(const char *name)
{
	if (!tacho_starts_with(name, "_ZN"))
		return false;
	for (name += 3; isdigit(*name);) {
		char *text;
		const size_t length = strtoul(name, &text, 10);

		name = text + strnlen(text, length);
	}
	return tacho_starts_with(name, "EJ");
}

bool tacho_demangle(const char *linker_name, struct tacho_text *out)
{
	if (linker_name[0] == 'L')
		return tacho_demangle_jvm(linker_name, out);
	if (linker_name[0] == 'c')
		return tacho_demangle_ocaml(linker_name, out);
	if (linker_name[0] != '_' || strnlen(linker_name, MAX_MANGLED_BYTES) == MAX_MANGLED_BYTES ||
	    (linker_name[1] == 'R' && has_huge_binder(linker_name)))
		return false;
	if (linker_name[1] == 'D')
		return tacho_demangle_d(linker_name, out);

	const int options = DMGL_NO_RECURSE_LIMIT | (is_java_method(linker_name) ? DMGL_JAVA : 0);

	/* Rust's legacy names are valid C++ names too, so Rust goes first. */
	return attempt(rust_demangle_callback, linker_name, DMGL_NO_OPTS, out) ||
	       (!has_huge_pack(linker_name) &&
		attempt(cplus_demangle_v3_callback, linker_name, options, out));
}
