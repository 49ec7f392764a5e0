/* Writing JSON. The writer places the commas and colons. */
#ifndef TACHO_BASE_JSON_H
#define TACHO_BASE_JSON_H

#include "base/text.h"

/**
 * Set `text`, which may be flushed at any time, and leave the rest zero.
 *
 * In every function, `key` is written without escaping. It is NULL for an element of an array, for
 * a top-level value, and after tacho_json_key.
 */
struct tacho_json {
	struct tacho_text *text;
	bool needs_comma;
	bool spaced; /* write ", " and " : ", as perf stat does */
};

/** Start a value, which the caller appends to the returned text. */
static TACHO_HOT_INLINE struct tacho_text *tacho_json_value(struct tacho_json *json,
							    const char *key)
{
	if (TACHO_UNLIKELY(json->spaced) && json->needs_comma)
		tacho_text_add(json->text, ", ");
	else if (json->needs_comma)
		tacho_text_char(json->text, ',');
	json->needs_comma = true;
	if (key) {
		tacho_text_char(json->text, '"');
		tacho_text_add(json->text, key);
		if (TACHO_UNLIKELY(json->spaced))
			tacho_text_add(json->text, "\" : ");
		else
			tacho_text_add(json->text, "\":");
	}
	return json->text;
}

/** Write a key that needs escaping, such as a name from a recording. */
void tacho_json_key(struct tacho_json *json, const char *key);

/** `bracket` is '{' or '['. */
void tacho_json_open(struct tacho_json *json, const char *key, char bracket);

/** `brackets` are one or more of '}' and ']'. */
static inline void tacho_json_close(struct tacho_json *json, const char *brackets)
{
	tacho_text_add(json->text, brackets);
	json->needs_comma = true;
}

/** Close a top-level object and end its line, for JSON Lines. */
static inline void tacho_json_end_line(struct tacho_json *json)
{
	tacho_text_add(json->text, "}\n");
	json->needs_comma = false;
}

/** Put the next member or element on a new line. One must follow. */
void tacho_json_break(struct tacho_json *json);

/** A NULL value is written as null. */
void tacho_json_string(struct tacho_json *json, const char *key, const char *value);
void tacho_json_unsigned(struct tacho_json *json, const char *key, uint64_t value);
void tacho_json_signed(struct tacho_json *json, const char *key, int64_t value);
void tacho_json_bool(struct tacho_json *json, const char *key, bool value);

/** As a string, "0x1f", because many readers round numbers above 2^53. */
void tacho_json_address(struct tacho_json *json, const char *key, uint64_t value);

/** Write a value, or with a NULL key several members, that is already JSON. */
void tacho_json_raw(struct tacho_json *json, const char *key, const char *encoded);

/** Write a warning's members: kind, subject, share, message and hint. */
void tacho_json_warning(struct tacho_json *json, const struct tacho_error *warning);

/** A writer for members or elements that are cached, and copied in later after others. */
static inline struct tacho_json tacho_json_fragment(struct tacho_text *text)
{
	return (struct tacho_json){ .text = text, .needs_comma = true };
}

/** Make an array of the fragments that follow `start`, where a value was started. */
void tacho_json_enclose(struct tacho_json *json, size_t start);

#endif
