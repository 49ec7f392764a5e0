#include "record/probe.h"

#include <ctype.h>
#include <errno.h>

#include "binary/function.h"

static bool is_number(const char *text, uint64_t *out)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);

	if (!isdigit((unsigned char)*text) || *end)
		return false;
	*out = number;
	return true;
}

struct tacho_error *tacho_probe_place(const struct tacho_event *probe, struct tacho_arena *arena,
				      struct perf_event_attr *attr)
{
	const char *plus = strrchr(probe->function, '+');
	uint64_t offset = 0, start = 0;
	const bool has_offset = plus && is_number(plus + 1, &offset);
	const char *name = tacho_arena_strndup(arena, probe->function,
					       has_offset ? (size_t)(plus - probe->function)
							  : strlen(probe->function));

	if (!name)
		return tacho_error_no_memory();
	if (is_number(name, &start))
		name = NULL;
	if (probe->path && name)
		TACHO_TRY(tacho_find_function(probe->path, name, &start));
	else if (probe->path && access(probe->path, R_OK) != 0)
		return tacho_error_os(errno, "cannot open %s", probe->path);
	attr->config1 = (uintptr_t)(probe->path ? probe->path : name);
	attr->config2 = start + offset;
	return NULL;
}
