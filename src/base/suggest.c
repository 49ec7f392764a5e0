#include "base/suggest.h"

#include <ctype.h>

#include "base/text.h"

#define LONGEST 127

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours that turn a into b. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][LONGEST + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (unsigned)j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = (unsigned)i;
		for (size_t j = 1; j <= b_length; j++) {
			unsigned best = above[j - 1] + !same(a[i - 1], b[j - 1]);

			best = TACHO_MIN(best, TACHO_MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				best = TACHO_MIN(best, older[j - 2] + 1);
			row[j] = best;
		}
	}
	return rows[a_length % 3][b_length];
}

void tacho_suggest_offer(struct tacho_suggest *suggest, const char *name)
{
	size_t wanted = strnlen(suggest->wanted, LONGEST), length = strnlen(name, LONGEST);
	unsigned distance = edit_distance(suggest->wanted, wanted, name, length);

	if (distance > 1 + wanted / 4 && (wanted < 3 || !strcasestr(name, suggest->wanted)))
		return;
	for (unsigned i = 0; i < suggest->count; i++)
		if (strcmp(suggest->names[i], name) == 0)
			return;

	unsigned at = suggest->count;
	suggest->count = TACHO_MIN(at + 1, TACHO_SUGGESTIONS);
	for (; at > 0 && suggest->distances[at - 1] > distance; at--) {
		if (at < TACHO_SUGGESTIONS) {
			suggest->names[at] = suggest->names[at - 1];
			suggest->distances[at] = suggest->distances[at - 1];
		}
	}
	if (at < TACHO_SUGGESTIONS) {
		suggest->names[at] = name;
		suggest->distances[at] = distance;
	}
}

struct tacho_error *tacho_suggest_advise(const struct tacho_suggest *suggest,
					 struct tacho_error *err)
{
	TACHO_LOCAL(tacho_text) list = { 0 };
	const char *rest = tacho_error_remedy(err);

	if (!suggest->count)
		return err;
	for (unsigned i = 0; i < suggest->count; i++) {
		if (i)
			tacho_text_add(&list, i + 1 < suggest->count ? ", " : " or ");
		tacho_text_printf(&list, "'%s'", suggest->names[i]);
	}
	return tacho_error_advise(err, "did you mean %s?%s%s", tacho_text_string(&list),
				  rest ? " Otherwise, " : "", rest ? rest : "");
}
