/* perf's syntax for how call graphs are shown. */
#include <strings.h>

#include "report/layout.h"

static int word_index(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] && strncasecmp(words[i], word, strlen(word)) == 0)
			return (int)i;
	return -1;
}

static bool take_word(const char *word, struct tacho_graph_opts *opts)
{
	static const char *const forms[] = { "graph", "fractal", "flat", "folded", "none" };
	static const char *const orders[] = { NULL, "caller", "callee" };
	static const char *const keys[] = { "function", "address", "srcline" };
	static const char *const values[] = { "percent", "period", "count" };
	int index;

	if ((index = word_index(word, forms, TACHO_COUNT(forms))) >= 0)
		opts->form = (enum tacho_graph_form)index;
	else if ((index = word_index(word, orders, TACHO_COUNT(orders))) >= 0)
		opts->order = (unsigned)index;
	else if ((index = word_index(word, keys, TACHO_COUNT(keys))) >= 0)
		opts->key = (unsigned)index;
	else if ((index = word_index(word, values, TACHO_COUNT(values))) >= 0)
		opts->value = (unsigned)index;
	else if (strcasecmp(word, "branch") == 0)
		opts->with_branches = true;
	else
		return false;
	return true;
}

struct tacho_error *tacho_graph_parse(const char *text, struct tacho_graph_opts *opts)
{
	TACHO_AUTOFREE char *copy = strdup(text);
	char *rest = NULL, *end;
	unsigned numbers = 0;

	if (!copy)
		return tacho_error_no_memory();
	for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
		if (take_word(word, opts))
			continue;

		const double number = strtod(word, &end);
		if (*end || !(number >= 0 && number <= (numbers ? UINT32_MAX : 100)) || numbers > 1)
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"use graph, fractal, flat, folded or none; a threshold in percent; a limit "
				"on chains; caller or callee; function, address or srcline; and percent, "
				"period or count",
				"unknown call graph option '%s'", word);
		if (numbers++) {
			opts->print_limit = (unsigned)number;
		} else {
			opts->threshold = number;
			opts->has_threshold = true;
		}
	}
	return NULL;
}
