#include "base/regex.h"

#include <ctype.h>
#include <regex.h>

#include "base/text.h"

#define IGNORE_CASE "(?i)"
#define REMEDY "give an extended regular expression; write \\( or \\[ for a bracket itself"

struct tacho_regex {
	regex_t compiled;
};

/* What \d, \s or \w stands for between brackets; NULL for any other letter. */
static const char *class_of(char letter)
{
	return letter == 'd'   ? "0-9"
	       : letter == 's' ? "[:space:]"
	       : letter == 'w' ? "[:alnum:]_"
			       : NULL;
}

/* From after a '['. Gives what follows its ']', or NULL if it has an escape that is unknown. */
static const char *add_set(const char *at, struct tacho_text *out)
{
	tacho_text_add(out, *at == '^' ? "[^" : "[");
	at += *at == '^';
	for (const char *first = at; *at && (*at != ']' || at == first); at++) {
		const char *end = tacho_starts_with(at, "[:") ? strstr(at, ":]") : NULL;

		if (end) {
			tacho_text_append(out, at, (size_t)(end - at) + 2);
			at = end + 1;
		} else if (*at != '\\' || !at[1]) {
			tacho_text_char(out, *at);
		} else if (class_of(*++at)) {
			tacho_text_add(out, class_of(*at));
		} else if (isalnum((unsigned char)*at)) {
			return NULL;
		} else {
			tacho_text_printf(out, "[.%c.]", *at);
		}
	}
	tacho_text_add(out, *at ? "]" : "");
	return at + (*at != '\0');
}

static bool add_escape(char c, struct tacho_text *out)
{
	const char *members = class_of((char)tolower((unsigned char)c));

	if (members)
		tacho_text_printf(out, "[%s%s]", isupper((unsigned char)c) ? "^" : "", members);
	else if (c && strchr("<>`'", c)) /* which the C library would take for anchors */
		tacho_text_char(out, c);
	else if (c == 'b' || c == 'B' || ispunct((unsigned char)c) || c == ' ')
		tacho_text_printf(out, "\\%c", c);
	else
		return false;
	return true;
}

/* Into POSIX's syntax. False if it has something that cannot be said there. */
static bool translate(const char *at, struct tacho_text *out)
{
	while (at && *at) {
		if (*at == '[') {
			at = add_set(at + 1, out);
		} else if (*at == '\\') {
			at = add_escape(at[1], out) ? at + 2 : NULL;
		} else if (tacho_starts_with(at, "(?")) {
			tacho_text_char(out, '(');
			at = at[2] == ':' ? at + 3 : NULL;
		} else {
			/* A lazy repetition matches the same texts as a greedy one. */
			tacho_text_char(out, *at);
			at += strchr("*+?}", *at) && at[1] == '?' ? 2 : 1;
		}
	}
	return at;
}

struct tacho_error *tacho_regex_new(const char *option, const char *pattern,
				    struct tacho_regex **out)
{
	*out = NULL;
	if (!pattern || !*pattern)
		return NULL;

	const bool any_case = tacho_starts_with(pattern, IGNORE_CASE);
	TACHO_AUTOFREE struct tacho_regex *regex = malloc(sizeof(*regex));
	TACHO_LOCAL(tacho_text) posix = { 0 };
	char reason[128];

	if (!translate(pattern + (any_case ? strlen(IGNORE_CASE) : 0), &posix))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"use an extended regular expression, with \\d, \\s, \\w, \\b, (?:...) or a leading (?i)",
			"%s: '%s' has an escape or a group that is not supported", option, pattern);
	if (!regex || posix.failed)
		return tacho_error_no_memory();

	const int status = regcomp(&regex->compiled, tacho_text_string(&posix),
				   REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0));
	if (status) {
		regerror(status, &regex->compiled, reason, sizeof(reason));
		return tacho_error_new(TACHO_ERR_INVALID, REMEDY, "%s: invalid pattern '%s': %s",
				       option, pattern, reason);
	}
	*out = TACHO_STEAL(regex);
	return NULL;
}

void tacho_regex_free(struct tacho_regex *regex)
{
	if (regex)
		regfree(&regex->compiled);
	free(regex);
}

bool tacho_regex_matches(const struct tacho_regex *regex, const char *text)
{
	return regex && text && regexec(&regex->compiled, text, 0, NULL, 0) == 0;
}
