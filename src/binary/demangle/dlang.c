/*
 * D's names, after the grammar in the language's ABI. libiberty's demangler for them cannot be
 * stopped: a short name can keep it busy for ever, and it ends the process if memory runs out.
 */
#include <ctype.h>

#include "binary/demangle/demangle.h"

#define MAX_DEPTH 200
#define MAX_STEPS 100000
#define CONVENTIONS "FUWRY"	/* each starts the type of a function */
#define ATTRIBUTES "abcdefijlm" /* of a function, each after an 'N' */

struct d_parser {
	const char *name, *at;
	struct tacho_text *out;
	size_t start;	/* of this name in `out` */
	unsigned muted; /* inside what is parsed but not shown */
	unsigned depth, steps;
};

typedef bool d_rule(struct d_parser *parser);

static d_rule d_type, d_value, d_qualified_name, d_symbol_name, d_mangled_name;

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool take(struct d_parser *parser, const char *text)
{
	if (!tacho_starts_with(parser->at, text))
		return false;
	parser->at += strlen(text);
	return true;
}

static bool show_bytes(struct d_parser *parser, const char *bytes, size_t size)
{
	if (!parser->muted)
		tacho_text_append(parser->out, bytes, size);
	return parser->out->length - parser->start <= TACHO_MAX_DEMANGLED_BYTES;
}

static bool show(struct d_parser *parser, const char *text)
{
	return show_bytes(parser, text, strlen(text));
}

/* Every rule that may lead back to itself goes through here. */
static bool parse(struct d_parser *parser, d_rule *rule)
{
	if (parser->depth == MAX_DEPTH || parser->steps == MAX_STEPS)
		return false;
	parser->steps++;
	parser->depth++;

	const bool valid = rule(parser);

	parser->depth--;
	return valid;
}

static bool skip(struct d_parser *parser, d_rule *rule)
{
	parser->muted++;

	const bool valid = parse(parser, rule);

	parser->muted--;
	return valid;
}

static bool take_number(struct d_parser *parser, size_t *out)
{
	const char *first = parser->at;

	for (*out = 0; isdigit(*parser->at) && *out < TACHO_MAX_DEMANGLED_BYTES; parser->at++)
		*out = *out * 10 + (size_t)(*parser->at - '0');
	return parser->at > first && !isdigit(*parser->at);
}

static bool show_digits(struct d_parser *parser)
{
	const size_t count = strspn(parser->at, "0123456789");

	parser->at += count;
	return count && show_bytes(parser, parser->at - count, count);
}

/* A 'Q', and a distance back from it in base 26, whose last digit is in lower case. */
static const char *referent(const struct d_parser *parser, const char **out_end)
{
	const size_t limit = (size_t)(parser->at - parser->name);
	const char *digit = parser->at + 1;
	size_t distance = 0;

	if (*parser->at != 'Q')
		return NULL;
	for (; *digit >= 'A' && *digit <= 'Z' && distance <= limit; digit++)
		distance = distance * 26 + (size_t)(*digit - 'A');
	if (*digit < 'a' || *digit > 'z')
		return NULL;
	distance = distance * 26 + (size_t)(*digit - 'a');
	*out_end = digit + 1;
	return distance && distance <= limit ? parser->at - distance : NULL;
}

/* What is not shown need not be followed. */
static bool follow(struct d_parser *parser, d_rule *rule)
{
	const char *end, *target = referent(parser, &end);

	if (!target)
		return false;
	parser->at = target;

	const bool valid = parser->muted || parse(parser, rule);

	parser->at = end;
	return valid;
}

static void skip_modifiers(struct d_parser *parser)
{
	while (take(parser, "x") || take(parser, "y") || take(parser, "O") || take(parser, "Ng"))
		;
}

/* The type of a function, up to that of its result. */
static bool d_signature(struct d_parser *parser)
{
	if (!is_one_of(*parser->at, CONVENTIONS))
		return false;
	for (parser->at++; parser->at[0] == 'N' && is_one_of(parser->at[1], ATTRIBUTES);)
		parser->at += 2;
	while (!take(parser, "X") && !take(parser, "Y") && !take(parser, "Z")) {
		while (take(parser, "M") || take(parser, "Nk") || take(parser, "I") ||
		       take(parser, "J") || take(parser, "K") || take(parser, "L"))
			;
		if (!parse(parser, d_type))
			return false;
	}
	return true;
}

static bool d_function_type(struct d_parser *parser)
{
	return *parser->at == 'Q' ? follow(parser, d_function_type)
				  : d_signature(parser) && parse(parser, d_type);
}

static bool d_static_array(struct d_parser *parser)
{
	const char *size = parser->at;
	const size_t digits = strspn(size, "0123456789");

	parser->at += digits;
	return parse(parser, d_type) && show(parser, "[") && show_bytes(parser, size, digits) &&
	       show(parser, "]");
}

/* The key comes first, and is shown last. */
static bool d_associative_array(struct d_parser *parser)
{
	const char *key = parser->at;

	if (!skip(parser, d_type) || !parse(parser, d_type))
		return false;
	if (parser->muted)
		return true;

	const char *end = parser->at;

	parser->at = key;

	const bool valid = show(parser, "[") && parse(parser, d_type) && show(parser, "]");

	parser->at = end;
	return valid;
}

static bool d_tuple(struct d_parser *parser)
{
	size_t count;
	bool valid = take_number(parser, &count) && show(parser, "Tuple!(");

	for (size_t i = 0; valid && i < count; i++)
		valid = show(parser, i ? ", " : "") && parse(parser, d_type);
	return valid && show(parser, ")");
}

static bool d_type(struct d_parser *parser)
{
	static const struct {
		const char *code, *before, *after; /* with `after`, another type is between them */
	} types[] = {
		{ "x", "const(", ")" },	 { "y", "immutable(", ")" },	{ "O", "shared(", ")" },
		{ "Ng", "inout(", ")" }, { "Nh", "__vector(", ")" },	{ "A", "", "[]" },
		{ "P", "", "*" },	 { "v", "void", NULL },		{ "g", "byte", NULL },
		{ "h", "ubyte", NULL },	 { "s", "short", NULL },	{ "t", "ushort", NULL },
		{ "i", "int", NULL },	 { "k", "uint", NULL },		{ "l", "long", NULL },
		{ "m", "ulong", NULL },	 { "zi", "cent", NULL },	{ "zk", "ucent", NULL },
		{ "f", "float", NULL },	 { "d", "double", NULL },	{ "e", "real", NULL },
		{ "o", "ifloat", NULL }, { "p", "idouble", NULL },	{ "j", "ireal", NULL },
		{ "q", "cfloat", NULL }, { "r", "cdouble", NULL },	{ "c", "creal", NULL },
		{ "b", "bool", NULL },	 { "a", "char", NULL },		{ "u", "wchar", NULL },
		{ "w", "dchar", NULL },	 { "n", "typeof(null)", NULL }, { "Nn", "noreturn", NULL },
	};

	if (*parser->at == 'Q')
		return follow(parser, d_type);
	if (parser->at[0] == 'P' && is_one_of(parser->at[1], CONVENTIONS))
		parser->at++;
	if (is_one_of(*parser->at, CONVENTIONS))
		return skip(parser, d_function_type) && show(parser, "function");
	if (take(parser, "D")) {
		skip_modifiers(parser);
		return skip(parser, d_function_type) && show(parser, "delegate");
	}
	if (take(parser, "C") || take(parser, "S") || take(parser, "E") || take(parser, "T"))
		return d_qualified_name(parser);
	if (take(parser, "G"))
		return d_static_array(parser);
	if (take(parser, "H"))
		return d_associative_array(parser);
	if (take(parser, "B"))
		return d_tuple(parser);
	for (size_t i = 0; i < TACHO_COUNT(types); i++)
		if (take(parser, types[i].code))
			return show(parser, types[i].before) &&
			       (!types[i].after ||
				(parse(parser, d_type) && show(parser, types[i].after)));
	return false;
}

static bool d_real(struct d_parser *parser)
{
	if (take(parser, "NAN") || take(parser, "INF") || take(parser, "NINF"))
		return true;
	take(parser, "N");
	parser->at += strspn(parser->at, "0123456789ABCDEF");
	if (!take(parser, "P"))
		return false;
	take(parser, "N");
	return show_digits(parser);
}

/* The size in bytes, an underscore, and two hexadecimal digits for each. */
static bool d_string(struct d_parser *parser)
{
	size_t size;
	bool valid = take_number(parser, &size) && take(parser, "_") && show(parser, "\"");

	for (; valid && size--; parser->at += 2) {
		if (!isxdigit(parser->at[0]) || !isxdigit(parser->at[1]))
			return false;

		const char c = (char)strtoul((char[]){ parser->at[0], parser->at[1], 0 }, NULL, 16);

		valid = c >= ' ' && c <= '~'
				? show_bytes(parser, &c, 1)
				: show(parser, "\\x") && show_bytes(parser, parser->at, 2);
	}
	return valid && show(parser, "\"");
}

static bool d_values(struct d_parser *parser, size_t each)
{
	size_t count;
	bool valid = take_number(parser, &count) && show(parser, "[");

	for (size_t i = 0; valid && i < count * each; i++)
		valid = show(parser, !i ? "" : i % each ? ":" : ", ") && parse(parser, d_value);
	return valid && show(parser, "]");
}

static bool d_value(struct d_parser *parser)
{
	if (take(parser, "n"))
		return show(parser, "null");
	if (take(parser, "N"))
		return show(parser, "-") && show_digits(parser);
	if (take(parser, "e"))
		return skip(parser, d_real) && show(parser, "real");
	if (take(parser, "c"))
		return skip(parser, d_real) && take(parser, "c") && skip(parser, d_real) &&
		       show(parser, "creal");
	if (take(parser, "a") || take(parser, "w") || take(parser, "d"))
		return d_string(parser);
	if (take(parser, "A") || take(parser, "S"))
		return d_values(parser, 1);
	if (take(parser, "f"))
		return d_mangled_name(parser);
	take(parser, "i");
	return show_digits(parser);
}

static bool d_typed_value(struct d_parser *parser)
{
	const char *end, *target = referent(parser, &end);
	const char type = target ? *target : *parser->at;

	if (!skip(parser, d_type))
		return false;
	if (type == 'b' && (take(parser, "i0") || take(parser, "i1")))
		return show(parser, parser->at[-1] == '1' ? "true" : "false");
	return type == 'H' && take(parser, "A") ? d_values(parser, 2) : parse(parser, d_value);
}

static bool d_identifier(struct d_parser *parser)
{
	size_t length;

	if (!take_number(parser, &length) || strnlen(parser->at, length) < length)
		return false;
	parser->at += length;
	if (length == strlen("__ctor") && tacho_starts_with(parser->at - length, "__ctor"))
		return show(parser, "this");
	if (length == strlen("__dtor") && tacho_starts_with(parser->at - length, "__dtor"))
		return show(parser, "~this");
	return show_bytes(parser, parser->at - length, length);
}

static bool d_template_argument(struct d_parser *parser)
{
	take(parser, "H");
	if (take(parser, "T"))
		return d_type(parser);
	if (take(parser, "V"))
		return d_typed_value(parser);
	if (take(parser, "X"))
		return d_identifier(parser);
	if (!take(parser, "S"))
		return false;
	return tacho_starts_with(parser->at, "_D") ? d_mangled_name(parser)
						   : d_qualified_name(parser);
}

static bool starts_template(const char *at)
{
	return tacho_starts_with(at, "__T") || tacho_starts_with(at, "__U");
}

static bool d_symbol_name(struct d_parser *parser)
{
	/* Before version 2.077, a template had its length in front. */
	const char *text = parser->at + strspn(parser->at, "0123456789");

	if (*parser->at == 'Q')
		return follow(parser, d_identifier);
	if (!starts_template(text) || !(isdigit(text[3]) || text[3] == 'Q'))
		return d_identifier(parser);
	parser->at = text + 3;

	bool valid = parse(parser, d_symbol_name) && show(parser, "!(");

	for (size_t i = 0; valid && !take(parser, "Z"); i++)
		valid = show(parser, i ? ", " : "") && parse(parser, d_template_argument);
	return valid && show(parser, ")");
}

static bool starts_symbol_name(const struct d_parser *parser)
{
	const char *end, *target = referent(parser, &end);

	return isdigit(target ? *target : *parser->at) || starts_template(parser->at);
}

/* A function that holds other names has its signature after its own. */
static void skip_signature_of_scope(struct d_parser *parser)
{
	const char *start = parser->at;

	if (take(parser, "M"))
		skip_modifiers(parser);
	if (!is_one_of(*parser->at, CONVENTIONS) || !skip(parser, d_signature) ||
	    !starts_symbol_name(parser))
		parser->at = start;
}

static bool d_qualified_name(struct d_parser *parser)
{
	for (const char *separator = "";; separator = ".") {
		while (take(parser, "0")) /* a scope without a name */
			;
		if (!show(parser, separator) || !parse(parser, d_symbol_name))
			return false;
		skip_signature_of_scope(parser);
		if (!starts_symbol_name(parser))
			return true;
	}
}

static bool d_mangled_name(struct d_parser *parser)
{
	if (!take(parser, "_D") || !d_qualified_name(parser))
		return false;
	if (take(parser, "M"))
		skip_modifiers(parser);
	return take(parser, "Z") || skip(parser, d_type);
}

bool tacho_demangle_d(const char *linker_name, struct tacho_text *out)
{
	struct d_parser parser = { linker_name, linker_name, out, .start = out->length };

	if (strcmp(linker_name, "_Dmain") == 0) {
		tacho_text_add(out, "D main");
		return true;
	}
	/* The compiler or linker may have added a suffix. */
	if (d_mangled_name(&parser) && strchr(".@", *parser.at))
		return true;
	out->length = parser.start;
	return false;
}
