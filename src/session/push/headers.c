#include "session/push/headers.h"

#include <ctype.h>

#include "catalog/scan.h"

#define SHORTEST_SECRET 4

void tacho_headers_fini(struct tacho_headers *headers)
{
	tacho_vec_fini(&headers->lines);
	tacho_arena_fini(&headers->arena);
}

/* In place. False if the result could end the header's line. */
static bool decode_value(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		const bool is_escape = *from == '%' && isxdigit((unsigned char)from[1]) &&
				       isxdigit((unsigned char)from[2]);

		*to = (char)(is_escape ? strtol((char[]){ from[1], from[2], 0 }, NULL, 16) : *from);
		from += is_escape ? 3 : 1;
		if (iscntrl((unsigned char)*to) && *to != '\t')
			return false;
	}
	*to = '\0';
	return to > text;
}

static bool is_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return false;
	return *name;
}

struct tacho_error *tacho_headers_init(struct tacho_headers *headers, const char *list)
{
	static const char *const own[] = { "Content-Type: application/x-protobuf",
					   "Content-Encoding: gzip", "Expect:" };

	*headers = (struct tacho_headers){ .first_given = TACHO_COUNT(own) };

	char *rest = tacho_arena_strdup(&headers->arena, list ? list : "");
	if (!rest || !tacho_vec_append(&headers->lines, own, TACHO_COUNT(own)))
		return tacho_error_no_memory();
	for (char *value; (value = strsep(&rest, ","));) {
		const char *name = tacho_scan_trim(strsep(&value, "="));

		if (!*name && !value)
			continue;
		if (!value || !is_name(name) || !decode_value(value = tacho_scan_trim(value)))
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"write NAME=VALUE,NAME=VALUE, with %2C for a comma in a value",
				"header %zu of OTEL_EXPORTER_OTLP_HEADERS is malformed",
				headers->lines.count - headers->first_given + 1);

		const char *line = tacho_arena_printf(&headers->arena, "%s: %s", name, value);
		if (!line || !tacho_vec_push(&headers->lines, line))
			return tacho_error_no_memory();
	}
	return tacho_vec_push(&headers->lines, NULL) ? NULL : tacho_error_no_memory();
}

bool tacho_headers_appear_in(const struct tacho_headers *headers, const char *text)
{
	for (const char *const *line = headers->lines.items + headers->first_given; *line; line++) {
		for (const char *word = strchr(*line, ' '); *word; word += strcspn(word, " ")) {
			const size_t length = strcspn(++word, " ");

			if (length >= SHORTEST_SECRET && memmem(text, strlen(text), word, length))
				return true;
		}
	}
	return false;
}
