#include "units.h"

#include <ctype.h>

#include "terminal.h"

void cli_add_count(struct tacho_text *out, uint64_t count)
{
	if (count >= 1000) {
		cli_add_count(out, count / 1000);
		tacho_text_char(out, ',');
	}
	tacho_text_decimal(out, count % 1000, count >= 1000 ? 3 : 0, '0');
}

/* `units` rise by thousands, and end with NULL. */
static void add_scaled(struct tacho_text *out, double amount, const char *const *units)
{
	int places = 0;

	for (; amount >= 999.5 && units[1]; units++) {
		amount /= 1000;
		places = amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
	}
	tacho_text_printf(out, "%.*f %s", places, amount, *units);
}

void cli_add_counted(struct tacho_text *out, uint64_t count, const char *one, const char *many)
{
	if (count < 1000000)
		cli_add_count(out, count);
	else
		add_scaled(out, (double)count,
			   (const char *[]){ "", "", "million", "billion", "trillion", NULL });
	tacho_text_printf(out, " %s", count == 1 ? one : many);
}

void cli_add_time(struct tacho_text *out, uint64_t ns)
{
	add_scaled(out, (double)ns, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

void cli_add_size(struct tacho_text *out, uint64_t bytes)
{
	add_scaled(out, (double)bytes, (const char *[]){ "B", "kB", "MB", "GB", "TB", NULL });
}

void cli_clip(struct tacho_text *text, size_t start, size_t width)
{
	if (text->length <= start ||
	    tacho_text_width(text->bytes + start, text->length - start) <= width)
		return;
	text->length = start + tacho_text_fit(text->bytes + start, text->length - start,
					      width ? width - 1 : 0);
	if (width)
		tacho_text_add(text, cli_has_unicode() ? "…" : "~");
}

size_t cli_wrap(const char *text, size_t width)
{
	/* Any one character fits in two cells. */
	const size_t fits = tacho_text_fit(text, strlen(text), TACHO_MAX(width, 2));
	const char *space = text[fits] ? memrchr(text, ' ', fits + 1) : NULL;

	return space && space > text ? (size_t)(space - text) : fits;
}

void cli_add_shell_word(struct tacho_text *out, const char *word)
{
	bool plain = *word;

	for (const char *at = word; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at);
	if (plain) {
		tacho_text_add(out, word);
		return;
	}
	tacho_text_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			tacho_text_add(out, "'\\'");
		tacho_text_char(out, *word);
	}
	tacho_text_char(out, '\'');
}
