#include "stack/short_name.h"

#include <ctype.h>

/* The length of the name of an operator, which may hold brackets that pair with nothing; or 0. */
static size_t operator_length(const char *at)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "()", "<<", ">>",
					     "<=",  ">=",  "->",  "<",	 ">",  "!" };
	static const char word[] = "operator";

	for (size_t i = 0; *at == *word && tacho_starts_with(at, word) && i < TACHO_COUNT(signs);
	     i++)
		if (tacho_starts_with(at + strlen(word), signs[i]))
			return strlen(word) + strlen(signs[i]);
	return 0;
}

/* What follows the bracket that closes the one at `at`; NULL if none does. */
static const char *after_brackets(const char *at)
{
	for (size_t open = 0; *at;) {
		const size_t skipped = tacho_starts_with(at, "->") ? 2 : operator_length(at);

		if (skipped) {
			at += skipped;
			continue;
		}
		open += *at == '<' || *at == '(';
		open -= *at == '>' || *at == ')';
		at++;
		if (!open)
			return at;
	}
	return NULL;
}

void tacho_text_short_name(struct tacho_text *out, const char *name)
{
	/* Brackets after a word hold arguments. Others name a thing: <T as Trait>, (anonymous). */
	bool after_word = false;

	for (const char *at = name; *at;) {
		const size_t length = operator_length(at);

		if (after_word && tacho_starts_with(at, "[abi:") && strchr(at, ']')) {
			at = strchr(at, ']') + 1;
			continue;
		}
		if (after_word &&
		    (*at == '<' || *at == '(' || tacho_starts_with(at, "::<") ||
		     tacho_starts_with(at, "!(")) &&
		    !tacho_starts_with(at, "::<impl ")) {
			const char *after = after_brackets(at + strspn(at, ":!"));

			if (!after) {
				tacho_text_add(out, at);
				return;
			}
			at = after + (tacho_starts_with(after, " const::") ? strlen(" const") : 0);
			continue;
		}
		after_word = length || isalnum((unsigned char)*at) || *at == '_' ||
			     (after_word && strchr("=!+-*[]", *at));
		tacho_text_append(out, at, TACHO_MAX(length, 1));
		at += TACHO_MAX(length, 1);
		at += length && tacho_starts_with(at, " <");
	}
}
