#include "event/formula.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

/* How much of a long formula an error shows on each side of the mark. */
#define SHOWN_BYTES 45

struct formula_parser {
	const char *text, *at;
	tacho_formula_knows *knows;
	void *context;
	struct tacho_arena *arena;
	unsigned nesting;
};

static const struct binary {
	char symbol;
	int precedence;
	enum tacho_formula_op op;
} binaries[] = {
	{ '|', 1, TACHO_OP_OR },	{ '^', 2, TACHO_OP_XOR },      { '&', 3, TACHO_OP_AND },
	{ '<', 4, TACHO_OP_LESS },	{ '>', 4, TACHO_OP_GREATER },  { '+', 5, TACHO_OP_ADD },
	{ '-', 5, TACHO_OP_SUBTRACT },	{ '*', 6, TACHO_OP_MULTIPLY }, { '/', 6, TACHO_OP_DIVIDE },
	{ '%', 6, TACHO_OP_REMAINDER },
};

static const struct function {
	const char *name;
	enum tacho_formula_op op;
	bool takes_name; /* rather than two values */
} functions[] = {
	{ "min", TACHO_OP_MIN, false },
	{ "max", TACHO_OP_MAX, false },
	{ "d_ratio", TACHO_OP_RATIO, false },
	{ "has_event", TACHO_OP_HAS_EVENT, true },
	{ "source_count", TACHO_OP_SOURCE_COUNT, true },
	{ "strcmp_cpuid_str", TACHO_OP_CPU_IS, true },
};

struct tacho_error *tacho_formula_point(struct tacho_error *err, const char *text, size_t offset)
{
	TACHO_SCOPED(tacho_error) plain = err;
	TACHO_LOCAL(tacho_text) shown = { 0 };
	size_t skipped = offset > SHOWN_BYTES ? offset - SHOWN_BYTES : 0;

	for (size_t i = skipped; text[i] && i < offset + SHOWN_BYTES; i++)
		tacho_text_char(&shown, isspace((unsigned char)text[i]) ? ' ' : text[i]);
	return tacho_error_new(tacho_error_code(plain), tacho_error_remedy(plain), "%s\n%s\n%*s",
			       tacho_error_cause(plain), tacho_text_string(&shown),
			       (int)(offset - skipped) + 1, "^");
}

static struct tacho_error *complain(const struct formula_parser *parser, struct tacho_error *err)
{
	return tacho_formula_point(err, parser->text, (size_t)(parser->at - parser->text));
}

static struct tacho_error *expected(const struct formula_parser *parser, const char *what)
{
	return complain(parser,
			tacho_error_new(TACHO_ERR_INVALID,
					"a formula has events, numbers, #constants, + - * / "
					"% < > & | ^, 'A if B else C', min, max and d_ratio; "
					"write pmu/event/ as pmu@event@",
					"expected %s", what));
}

static char peek(struct formula_parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool accept(struct formula_parser *parser, char symbol)
{
	bool found = peek(parser) == symbol;

	parser->at += found;
	return found;
}

static struct tacho_error *insist(struct formula_parser *parser, char symbol)
{
	return accept(parser, symbol) ? NULL : expected(parser, (char[]){ '\'', symbol, '\'', 0 });
}

/* Between a pair of '@', as between perf's slashes, terms need no escapes. */
static const char *end_of_word(const char *at)
{
	for (bool in_terms = false;; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '@')
			in_terms = !in_terms;
		else if (!isalnum((unsigned char)*at) &&
			 !(*at && strchr(in_terms ? "_.:-=," : "_.:", *at)))
			return at;
	}
}

static bool accept_word(struct formula_parser *parser, const char *word)
{
	peek(parser);

	const char *end = end_of_word(parser->at);
	if ((size_t)(end - parser->at) != strlen(word) || !tacho_starts_with(parser->at, word))
		return false;
	parser->at = end;
	return true;
}

static char *unescape(struct formula_parser *parser, const char *end)
{
	char *name = tacho_arena_alloc(parser->arena, (size_t)(end - parser->at) + 1, 1);
	char *to = name;

	for (const char *from = parser->at; name && from < end; from++) {
		if (*from == '\\')
			*to++ = *++from;
		else
			*to++ = *from == '@' ? '/' : *from;
	}
	return name;
}

/* The longest run of words and hyphens that is an event, or else the first word. */
static const char *end_of_name(struct formula_parser *parser)
{
	const unsigned max_hyphens = 8;
	const char *best = end_of_word(parser->at), *end = best;

	for (unsigned i = 0; parser->knows && i < max_hyphens; i++) {
		if (*end != '-' || !isalnum((unsigned char)end[1]))
			break;
		end = end_of_word(end + 1);

		const char *name = unescape(parser, end);
		if (name && parser->knows(parser->context, name))
			best = end;
	}
	return best;
}

static struct tacho_error *make(struct formula_parser *parser, struct tacho_formula node,
				struct tacho_formula **out)
{
	*out = tacho_arena_copy(parser->arena, &node, sizeof(node));
	return *out ? NULL : tacho_error_no_memory();
}

static struct tacho_error *parse_name(struct formula_parser *parser, enum tacho_formula_op op,
				      struct tacho_formula **out)
{
	peek(parser);

	const char *end = end_of_name(parser);
	struct tacho_formula node = { op, .name = unescape(parser, end),
				      .offset = (size_t)(parser->at - parser->text) };
	if (end == parser->at)
		return expected(parser, op == TACHO_OP_NAME ? "a number, a name or '('" : "a name");
	parser->at = end;
	return node.name ? make(parser, node, out) : tacho_error_no_memory();
}

static struct tacho_error *parse_conditional(struct formula_parser *parser,
					     struct tacho_formula **out);

static struct tacho_error *parse_call(struct formula_parser *parser,
				      const struct function *function, struct tacho_formula **out)
{
	struct tacho_formula node = { .op = function->op };

	TACHO_TRY(insist(parser, '('));
	if (function->takes_name) {
		TACHO_TRY(parse_name(parser, function->op, out));
	} else {
		TACHO_TRY(parse_conditional(parser, &node.operands[0]));
		TACHO_TRY(insist(parser, ','));
		TACHO_TRY(parse_conditional(parser, &node.operands[1]));
		TACHO_TRY(make(parser, node, out));
	}
	return insist(parser, ')');
}

static struct tacho_error *parse_primary(struct formula_parser *parser, struct tacho_formula **out)
{
	if (accept(parser, '(')) {
		TACHO_TRY(parse_conditional(parser, out));
		return insist(parser, ')');
	}
	if (accept(parser, '#'))
		return parse_name(parser, TACHO_OP_CONSTANT, out);
	for (size_t i = 0; i < TACHO_COUNT(functions); i++)
		if (accept_word(parser, functions[i].name))
			return parse_call(parser, &functions[i], out);
	if (isdigit((unsigned char)*parser->at) || *parser->at == '.') {
		char *end;
		struct tacho_formula node = { TACHO_OP_NUMBER, .number = strtod(parser->at, &end) };

		/* Some events begin with a digit. */
		if (end == end_of_word(end)) {
			parser->at = end;
			return make(parser, node, out);
		}
	}
	return parse_name(parser, TACHO_OP_NAME, out);
}

static struct tacho_error *parse_signed(struct formula_parser *parser, struct tacho_formula **out)
{
	struct tacho_formula negation = { .op = TACHO_OP_SUBTRACT };
	bool negative = false;

	while (accept(parser, '-'))
		negative = !negative;
	if (!negative)
		return parse_primary(parser, out);
	TACHO_TRY(make(parser, (struct tacho_formula){ .op = TACHO_OP_NUMBER },
		       &negation.operands[0]));
	TACHO_TRY(parse_primary(parser, &negation.operands[1]));
	return make(parser, negation, out);
}

static const struct binary *accept_binary(struct formula_parser *parser, int above)
{
	for (size_t i = 0; i < TACHO_COUNT(binaries); i++)
		if (binaries[i].precedence > above && accept(parser, binaries[i].symbol))
			return &binaries[i];
	return NULL;
}

static struct tacho_error *parse_binaries(struct formula_parser *parser, int above,
					  struct tacho_formula **out)
{
	TACHO_TRY(parse_signed(parser, out));
	for (const struct binary *binary; (binary = accept_binary(parser, above));) {
		struct tacho_formula node = { binary->op, .operands = { *out } };

		TACHO_TRY(parse_binaries(parser, binary->precedence, &node.operands[1]));
		TACHO_TRY(make(parser, node, out));
	}
	return NULL;
}

static struct tacho_error *parse_conditional(struct formula_parser *parser,
					     struct tacho_formula **out)
{
	if (++parser->nesting > TACHO_FORMULA_MAX_NESTING)
		return complain(parser, tacho_error_new(TACHO_ERR_LIMIT, "name a part as a metric",
							"nested more than %d deep",
							TACHO_FORMULA_MAX_NESTING));
	TACHO_TRY(parse_binaries(parser, 0, out));
	if (accept_word(parser, "if")) {
		struct tacho_formula node = { TACHO_OP_IF, .operands = { NULL, *out } };

		TACHO_TRY(parse_binaries(parser, 0, &node.operands[0]));
		if (!accept_word(parser, "else"))
			return expected(parser, "'else'");
		TACHO_TRY(parse_conditional(parser, &node.operands[2]));
		TACHO_TRY(make(parser, node, out));
	}
	parser->nesting--;
	return NULL;
}

struct tacho_error *tacho_formula_parse(const char *text, tacho_formula_knows *knows, void *context,
					struct tacho_arena *arena, struct tacho_formula **out)
{
	struct formula_parser parser = { text, text, knows, context, arena, 0 };

	TACHO_TRY(parse_conditional(&parser, out));
	return peek(&parser) ? expected(&parser, "an operator, or the end") : NULL;
}

static double apply(enum tacho_formula_op op, double a, double b)
{
	switch (op) {
	case TACHO_OP_OR:
		return a != 0 || b != 0;
	case TACHO_OP_XOR:
		return (a != 0) != (b != 0);
	case TACHO_OP_AND:
		return a != 0 && b != 0;
	case TACHO_OP_LESS:
		return a < b;
	case TACHO_OP_GREATER:
		return a > b;
	case TACHO_OP_ADD:
		return a + b;
	case TACHO_OP_SUBTRACT:
		return a - b;
	case TACHO_OP_MULTIPLY:
		return a * b;
	case TACHO_OP_REMAINDER:
		return fmod(trunc(a), trunc(b));
	case TACHO_OP_MIN:
		return fmin(a, b);
	case TACHO_OP_MAX:
		return fmax(a, b);
	case TACHO_OP_RATIO:
		return b == 0 ? 0 : a / b;
	default:
		return a / b;
	}
}

double tacho_formula_value(const struct tacho_formula *formula, tacho_formula_input *input,
			   void *context)
{
	if (!formula->operands[0])
		return formula->name ? input(context, formula) : formula->number;

	double first = tacho_formula_value(formula->operands[0], input, context);
	if (isnan(first))
		return NAN;
	if (formula->op == TACHO_OP_IF)
		return tacho_formula_value(formula->operands[first != 0 ? 1 : 2], input, context);

	double second = tacho_formula_value(formula->operands[1], input, context);
	double result = isnan(second) ? NAN : apply(formula->op, first, second);
	return isfinite(result) ? result : NAN;
}
