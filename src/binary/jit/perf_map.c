/* /tmp/perf-PID.map: lines of "START SIZE NAME", in hexadecimal, that JIT compilers append. */
#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/jit/jit.h"
#include "binary/symbol_failures.h"

/* Longer names are cut. */
#define LONGEST_LINE 65536

static bool add_line(struct tacho_symtab *table, char *line)
{
	uint64_t start, size;

	if (!tacho_symtab_parse_hex(&line, &start) || !tacho_symtab_parse_hex(&line, &size))
		return false;
	line += strspn(line, " \t");
	tacho_symtab_add(table, (struct tacho_symbol){ .start = start,
						       .end = start + TACHO_MAX(size, 1),
						       .linker_name = line,
						       .shown_name = line,
						       .serial = (uint32_t)table->symbols.count });
	return true;
}

void tacho_perf_map_load(const struct tacho_image *image, struct tacho_symtab *table)
{
	TACHO_LOCAL(tacho_mapped) map = { 0 };
	bool has_junk = false;

	if (!tacho_jit_map_file(image, TACHO_JIT_MAP, &map, NULL))
		return;
	for (size_t at = 0; at < map.size && !table->failed;) {
		const char *start = (const char *)map.bytes + at;
		const char *end = memchr(start, '\n', map.size - at);
		size_t length = end ? (size_t)(end - start) : map.size - at;
		char *line = tacho_arena_strndup(&image->state->arena, start,
						 TACHO_MIN(length, LONGEST_LINE));

		at += length + 1;
		table->failed |= !line;
		if (line) {
			line = tacho_symtab_trim_line(line, strlen(line));
			has_junk |= *line && !add_line(table, line);
		}
	}
	/* A name may hold a newline, so a few stray lines are usual. */
	if (has_junk && !table->symbols.count)
		tacho_image_report_failure(image, TACHO_FAILURE_DAMAGED, image->spec.path);
	tacho_symtab_sort(table);
}

const struct tacho_symbol *tacho_perf_map_find(const struct tacho_symtab *table, uint64_t address)
{
	const struct tacho_symbol *last = tacho_symtab_find(table, address);

	for (const struct tacho_symbol *other = last;
	     other && (other = tacho_symtab_find_more(table, other, address));)
		if (other->serial > last->serial)
			last = other;
	return last;
}
