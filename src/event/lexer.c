/* Cutting an event string into words, and pointing at them in errors. */
#include <ctype.h>

#include "event/parser.h"

#define CONTEXT_BYTES 36 /* of a long string, shown on each side of a mistake */

static void skip_spaces(struct tacho_parser *parser)
{
	while (isspace((unsigned char)parser->text[parser->at]))
		parser->at++;
}

bool tacho_lex_take(struct tacho_parser *parser, char c)
{
	skip_spaces(parser);
	if (parser->text[parser->at] != c)
		return false;
	parser->at += c != '\0';
	return true;
}

/* The word from `start` up to parser->at. */
static struct tacho_error *cut(struct tacho_parser *parser, size_t start, struct tacho_word *out)
{
	char *copy = tacho_arena_strndup(&parser->arena, parser->text + start, parser->at - start);

	*out = tacho_lex_here(parser);
	if (!copy)
		return tacho_error_no_memory();
	out->text = tacho_scan_trim(copy);
	out->at = start + (*out->text ? (size_t)(out->text - copy) : 0);
	return NULL;
}

static void advance(struct tacho_parser *parser, const char *stops)
{
	parser->at += strcspn(parser->text + parser->at, stops);
}

struct tacho_error *tacho_lex_word(struct tacho_parser *parser, const char *stops,
				   struct tacho_word *out)
{
	size_t start = parser->at;

	advance(parser, stops);
	return cut(parser, start, out);
}

/*
 * Slashes begin the terms, but for those of a probe's path and of a breakpoint's length. "::" stays
 * within SET::EVENT and within the name of a probed C++ function.
 */
static struct tacho_error *lex_field(struct tacho_parser *parser, struct tacho_spec *spec)
{
	const char *kind = spec->field_count == 1 ? spec->fields[0].text : "";
	bool path = strcmp(kind, "uprobe") == 0 || strcmp(kind, "uretprobe") == 0;
	bool scoped = !spec->field_count || tacho_ends_with(spec->fields[0].text, "probe");
	size_t start = parser->at;

	if (spec->field_count == TACHO_MAX_FIELDS)
		return tacho_parser_refuse(parser, tacho_lex_here(parser), NULL,
					   "an event has at most %d fields", TACHO_MAX_FIELDS);
	for (;;) {
		advance(parser, path ? ":" : ":/,{}");

		const char *next = parser->text + parser->at;
		if (!(scoped && tacho_starts_with(next, "::")) &&
		    !(strcmp(kind, "mem") == 0 && *next == '/' && isdigit((unsigned char)next[1])))
			return cut(parser, start, &spec->fields[spec->field_count++]);
		parser->at += 2;
	}
}

static struct tacho_error *lex_value(struct tacho_parser *parser, struct tacho_word *out)
{
	if (!tacho_lex_take(parser, '\'')) {
		TACHO_TRY(tacho_lex_word(parser, ",/", out));
		return *out->text ? NULL
				  : tacho_parser_refuse(parser, *out, NULL, "a value is missing");
	}
	TACHO_TRY(tacho_lex_word(parser, "'", out));
	if (!tacho_lex_take(parser, '\''))
		return tacho_parser_refuse(parser, *out, NULL, "the closing quote is missing");
	return NULL;
}

static struct tacho_error *lex_terms(struct tacho_parser *parser, struct tacho_spec *spec)
{
	if (tacho_lex_take(parser, '/'))
		return NULL;
	do {
		if (spec->term_count == TACHO_MAX_TERMS)
			return tacho_parser_refuse(parser, tacho_lex_here(parser), NULL,
						   "an event has at most %d terms",
						   TACHO_MAX_TERMS);

		struct tacho_term *term = &spec->terms[spec->term_count++];
		TACHO_TRY(tacho_lex_word(parser, "=,/{}", &term->name));
		if (!*term->name.text)
			return tacho_parser_refuse(parser, term->name, NULL, "a term is missing");
		if (tacho_lex_take(parser, '='))
			TACHO_TRY(lex_value(parser, &term->value));
	} while (tacho_lex_take(parser, ','));

	if (!tacho_lex_take(parser, '/'))
		return tacho_parser_refuse(parser, tacho_lex_here(parser),
					   "write PMU/TERM=VALUE,.../",
					   "the closing '/' is missing");
	return NULL;
}

struct tacho_error *tacho_lex_spec(struct tacho_parser *parser, struct tacho_spec *out)
{
	size_t start = parser->at;

	*out = (struct tacho_spec){ 0 };
	do
		TACHO_TRY(lex_field(parser, out));
	while (tacho_lex_take(parser, ':'));
	TACHO_TRY(cut(parser, start, &out->head));
	if (!*out->fields[0].text)
		return tacho_parser_refuse(parser, out->fields[0], "'tacho list' shows the events",
					   "an event's name is missing");
	if (tacho_lex_take(parser, '/')) {
		TACHO_TRY(lex_terms(parser, out));
		tacho_lex_take(parser, ':');
		TACHO_TRY(tacho_lex_word(parser, ",{}", &out->modifiers));
	}
	return cut(parser, start, &out->whole);
}

/* Append part of the string as an error will show it; returns how many cells it takes. */
static ptrdiff_t quote(struct tacho_text *out, const char *bytes, size_t length)
{
	TACHO_AUTOFREE char *copy = strndup(bytes, length);
	size_t start = out->length;

	tacho_text_name(out, copy ? copy : "");
	return (ptrdiff_t)tacho_text_width(tacho_text_string(out) + start, out->length - start);
}

struct tacho_error *tacho_parser_point(const struct tacho_parser *parser, struct tacho_word word,
				       struct tacho_error *err)
{
	if (!err || tacho_error_code(err) == TACHO_ERR_NO_MEMORY)
		return err;

	TACHO_SCOPED(tacho_error) plain = err;
	TACHO_LOCAL(tacho_text) lines = { 0 };
	const char *start = parser->text + word.at;
	size_t before = TACHO_MIN(word.at, CONTEXT_BYTES);
	size_t length = strnlen(start, strnlen(word.text, 3 * CONTEXT_BYTES));

	ptrdiff_t indent = before < word.at ? quote(&lines, "...", 3) : 0;
	indent += quote(&lines, start - before, before);
	ptrdiff_t width = quote(&lines, start, length);
	quote(&lines, start + length, CONTEXT_BYTES);
	if (strlen(start + length) > CONTEXT_BYTES)
		tacho_text_add(&lines, "...");
	tacho_text_char(&lines, '\n');
	tacho_text_repeat(&lines, ' ', indent);
	tacho_text_char(&lines, '^');
	tacho_text_repeat(&lines, '~', width - 1);
	return tacho_error_new(tacho_error_code(plain), tacho_error_remedy(plain), "%s\n%s",
			       tacho_error_cause(plain), tacho_text_string(&lines));
}
