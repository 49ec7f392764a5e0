/* /tmp/perf-PID.map: lines of "START SIZE NAME", in hexadecimal, that JIT compilers append. */
#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/jit/jit.h"
#include "binary/symbol_failures.h"

/* Longer names are truncated. */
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

/* Symbols must not move, so the lines of each reading have a table of their own. */
struct perf_map {
	TACHO_VEC(struct tacho_symtab) tables;
	size_t read_bytes; /* of complete lines */
};

static void add_lines(const struct tacho_image *image, const struct tacho_mapped *file,
		      struct perf_map *map, struct tacho_symtab *table)
{
	bool has_junk = false;

	for (size_t at = map->read_bytes; at < file->size && !table->failed;) {
		const char *start = (const char *)file->bytes + at;
		const char *end = memchr(start, '\n', file->size - at);
		size_t length = end ? (size_t)(end - start) : file->size - at;
		char *line = tacho_arena_strndup(&image->state->arena, start,
						 TACHO_MIN(length, LONGEST_LINE));

		at += length + 1;
		if (end)
			map->read_bytes = at;
		table->failed |= !line;
		if (line) {
			line = tacho_symtab_trim_line(line, strlen(line));
			has_junk |= *line && !add_line(table, line);
		}
	}
	/* A name may hold a newline, so a few stray lines are usual. */
	if (has_junk && !table->symbols.count && !map->tables.count)
		tacho_image_report_failure(image, TACHO_FAILURE_DAMAGED, image->spec.path);
}

static void read_new_lines(const struct tacho_image *image, struct perf_map *map)
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	struct tacho_symtab table = { 0 };

	if (!tacho_jit_map_file(image, TACHO_JIT_MAP, &file, NULL) || file.size <= map->read_bytes)
		return;
	/* An unfinished line is read again only once it is complete. */
	if (map->tables.count &&
	    !memchr(file.bytes + map->read_bytes, '\n', file.size - map->read_bytes))
		return;
	add_lines(image, &file, map, &table);
	tacho_symtab_sort(&table);
	if (tacho_symtab_seal(&table) && tacho_vec_push(&map->tables, table))
		return;
	tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_error_no_memory());
	tacho_symtab_fini(&table);
}

static void *load(const struct tacho_image *image)
{
	struct perf_map *map = tacho_arena_new(&image->state->arena, struct perf_map);

	if (map)
		read_new_lines(image, map);
	return map;
}

static void unload(void *part)
{
	struct perf_map *map = part;

	tacho_vec_each(table, &map->tables)
		tacho_symtab_fini(table);
	tacho_vec_fini(&map->tables);
}

static const struct tacho_image_part part = { TACHO_PART_PERF_MAP, load, unload };

void tacho_perf_maps_follow(const struct tacho_images *images)
{
	tacho_vec_each(image, &images->list) {
		const struct tacho_life *life = (*image)->spec.life;
		struct perf_map *map = (*image)->spec.kind == TACHO_IMAGE_JIT
					       ? (*image)->state->parts[part.slot].value
					       : NULL;

		if (map && life && !life->end.reached)
			read_new_lines(*image, map);
	}
}

const struct tacho_symbol *tacho_perf_map_symbol(const struct tacho_image *image, uint64_t address)
{
	const struct perf_map *map = tacho_image_part(image, &part);
	const struct tacho_symbol *last = NULL;

	for (size_t i = map ? map->tables.count : 0; i-- && !last;) {
		const struct tacho_symtab *table = &map->tables.items[i];

		last = tacho_symtab_find(table, address);
		for (const struct tacho_symbol *other = last;
		     other && (other = tacho_symtab_find_more(table, other, address));)
			if (other->serial > last->serial)
				last = other;
	}
	return last;
}
