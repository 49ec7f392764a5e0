#include "base/ids.h"

#include <ctype.h>

/* Above any pid, and so above any CPU. */
#define MAX_ID (4 * 1024 * 1024)

static int by_id(const void *a, const void *b)
{
	return TACHO_CMP(*(const int *)a, *(const int *)b);
}

bool tacho_ids_has(const tacho_ids *ids, int id)
{
	return ids->count && bsearch(&id, ids->items, ids->count, sizeof(id), by_id);
}

void tacho_ids_sort(tacho_ids *ids)
{
	size_t kept = 0;

	tacho_vec_sort(ids, by_id);
	tacho_vec_each(id, ids)
		if (!kept || ids->items[kept - 1] != *id)
			ids->items[kept++] = *id;
	ids->count = kept;
}

/* Steps over a number and the blanks around it; -1 if there is none. */
static long take_id(char **at)
{
	*at += strspn(*at, " \t\n");
	long id = isdigit((unsigned char)**at) ? strtol(*at, at, 10) : -1;
	*at += strspn(*at, " \t\n");
	return id > MAX_ID ? -1 : id;
}

struct tacho_error *tacho_ids_parse(const char *list, tacho_ids *out)
{
	char *at = (char *)list;

	do {
		long first = take_id(&at), last = first;

		if (*at == '-') {
			at++;
			last = take_id(&at);
		}
		if (first < 0 || last < first)
			return tacho_error_new(TACHO_ERR_INVALID, "write it like 1,4,8-11",
					       "'%s' is not a list of numbers up to %d", list,
					       MAX_ID);
		if (out->count > MAX_ID)
			return tacho_error_new(TACHO_ERR_LIMIT, NULL,
					       "a list has more than %d numbers", MAX_ID);
		for (long id = first; id <= last; id++)
			if (!tacho_vec_push(out, (int)id))
				return tacho_error_no_memory();
		at += *at == ',';
	} while (*at);
	tacho_ids_sort(out);
	return NULL;
}
