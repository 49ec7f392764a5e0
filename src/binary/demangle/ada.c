/*
 * GNAT's names: in lower case, with "__" for each dot, and suffixes in upper case. libiberty's
 * demangler for them ends the process if memory runs out.
 */
#include <ctype.h>

#include "base/intern.h"
#include "binary/demangle/demangle.h"
#include "binary/symtab.h"

#define MAIN_PREFIX "_ada_" /* of a subprogram that is a unit by itself */
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

struct ada_spelling {
	const char *encoded, *shown;
};

static const struct ada_spelling operators[] = {
	{ "Oabs", "\"abs\"" },	  { "Oadd", "\"+\"" },	  { "Oand", "\"and\"" },
	{ "Oconcat", "\"&\"" },	  { "Odivide", "\"/\"" }, { "Oeq", "\"=\"" },
	{ "Oexpon", "\"**\"" },	  { "Oge", "\">=\"" },	  { "Ogt", "\">\"" },
	{ "Ole", "\"<=\"" },	  { "Olt", "\"<\"" },	  { "Omod", "\"mod\"" },
	{ "Omultiply", "\"*\"" }, { "One", "\"/=\"" },	  { "Onot", "\"not\"" },
	{ "Oor", "\"or\"" },	  { "Orem", "\"rem\"" },  { "Osubtract", "\"-\"" },
	{ "Oxor", "\"xor\"" },	  { NULL, NULL },
};

/* Those that are not here stay: they mark code that the compiler made up. */
static const struct ada_spelling suffixes[] = {
	{ "TKB", "" },	     { "TK", "" },	    { "N", "" },	{ "P", "" },
	{ "DA", ".Adjust" }, { "DF", ".Finalize" }, { "SI", "'Input" }, { "SO", "'Output" },
	{ "SR", "'Read" },   { "SW", "'Write" },    { NULL, NULL },
};

static const struct ada_spelling attributes[] = {
	{ "_elabb", "'Elab_Body" },	{ "_elabs", "'Elab_Spec" }, { "_size", "'Size" },
	{ "_alignment", "'Alignment" }, { "_assign", ".\":=\"" },   { NULL, NULL },
};

static bool add_spelling(const struct ada_spelling *table, const char *text, size_t length,
			 struct tacho_text *out)
{
	for (; table->encoded; table++) {
		if (strlen(table->encoded) == length && memcmp(table->encoded, text, length) == 0) {
			tacho_text_add(out, table->shown);
			return true;
		}
	}
	return false;
}

/* Without the "X", "Xb" or "Xbn" that marks what is nested in a body. */
static size_t without_body_mark(const char *part, size_t length)
{
	size_t end = length;

	while (end && (part[end - 1] == 'b' || part[end - 1] == 'n'))
		end--;
	return end > 1 && part[end - 1] == 'X' ? end - 1 : length;
}

static void add_part(const char *part, size_t length, bool is_first, struct tacho_text *out)
{
	length = without_body_mark(part, length);
	/* A number only tells overloads apart. */
	if ((isdigit(*part) && strspn(part, DIGITS "_") >= length) ||
	    add_spelling(attributes, part, length, out))
		return;
	if (!is_first)
		tacho_text_char(out, '.');
	if (add_spelling(operators, part, length, out))
		return;

	const size_t stem = TACHO_MIN(strspn(part, LOWER_CASE DIGITS "_"), length);

	tacho_text_append(out, part, stem);
	if (!add_spelling(suffixes, part + stem, length - stem, out))
		tacho_text_append(out, part + stem, length - stem);
}

static const char *without_main_prefix(const char *name)
{
	return name + (tacho_starts_with(name, MAIN_PREFIX) ? strlen(MAIN_PREFIX) : 0);
}

static bool may_be_ada(const char *linker_name)
{
	const char *name = without_main_prefix(linker_name);

	return *name >= 'a' && *name <= 'z' && (name != linker_name || strstr(name, "__"));
}

/* Of what comes before the next "__", or the suffix that the compiler or linker adds. */
static size_t part_length(const char *part)
{
	size_t length = 0;

	while (!strchr(".$@", part[length]) && !tacho_starts_with(part + length, "__"))
		length++;
	return length;
}

bool tacho_demangle_ada(const char *linker_name, struct tacho_text *out)
{
	const char *const name = without_main_prefix(linker_name);

	if (!may_be_ada(linker_name))
		return false;
	for (const char *part = name;; part += 2) {
		const size_t length = part_length(part);

		add_part(part, length, part == name, out);
		part += length;
		if (*part != '_')
			return true;
	}
}

/*
 * GNAT gives each package a counter of two bytes, UNIT_E. Its binder adds a checksum of four,
 * UNITB or UNITS, which is all that a main program has.
 */
static size_t unit_mark_length(const struct tacho_symbol *symbol, bool of_binder)
{
	const char *name = symbol->linker_name;

	if (symbol->is_function || symbol->end - symbol->start != (of_binder ? 4 : 2))
		return 0;

	const size_t length = strspn(name, LOWER_CASE DIGITS "_");

	if (of_binder)
		return strcmp(name + length, "B") == 0 || strcmp(name + length, "S") == 0 ? length
											  : 0;
	return length > 1 && strcmp(name + length - 1, "_E") == 0 ? length - 1 : 0;
}

static void add_roots(const struct tacho_symtab *table, bool of_binder, struct tacho_strings *roots)
{
	tacho_vec_each(symbol, &table->symbols) {
		const size_t length = unit_mark_length(symbol, of_binder);

		if (length)
			tacho_strings_add(roots, symbol->linker_name,
					  TACHO_MIN(length, part_length(symbol->linker_name)));
	}
}

/* The first parts of the names of its Ada units. */
static void *load_roots(const struct tacho_image *image)
{
	const struct tacho_symtab *table = tacho_image_symtab(image);
	struct tacho_strings *roots = table ? calloc(1, sizeof(*roots)) : NULL;

	if (roots)
		add_roots(table, false, roots);
	if (roots && roots->list.count)
		add_roots(table, true, roots);
	return roots;
}

static void free_roots(void *part)
{
	tacho_strings_fini(part);
	free(part);
}

bool tacho_image_has_ada_name(const struct tacho_image *image, const char *linker_name)
{
	static const struct tacho_image_part part = { TACHO_PART_ADA_UNITS, load_roots,
						      free_roots };
	const char *name = without_main_prefix(linker_name);

	if (image->spec.kind != TACHO_IMAGE_ELF || !may_be_ada(linker_name))
		return false;

	const struct tacho_strings *roots = tacho_image_part(image, &part);

	return roots && tacho_strings_find(roots, name, part_length(name)) != TACHO_NO_ID;
}
