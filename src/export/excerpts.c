#include "export/excerpts.h"

#include <stdio.h>

#define CONTEXT_LINES 3
#define MAX_LINE_WIDTH 240
#define MAX_BYTES (1 << 20) /* of all files; the costliest come first */

struct excerpt_key {
	const char *path;
	const struct tacho_module *module; /* NULL unless by module */
};

struct excerpt_line {
	struct excerpt_key file;
	const struct tacho_module *module;
	uint32_t number;
	double cost; /* a sum of shares of events */
};

struct excerpt_file {
	struct excerpt_key key;
	const struct excerpt_line *lines;
	size_t count;
	double cost;
};

void tacho_excerpts_fini(struct tacho_excerpts *excerpts)
{
	tacho_table_fini(&excerpts->files);
	tacho_vec_fini(&excerpts->lines);
}

static struct excerpt_key key_of(const struct tacho_excerpts *excerpts,
				 const struct tacho_stack_table_site *site)
{
	return (struct excerpt_key){ site->file, excerpts->by_module ? site->module : NULL };
}

static int compare_keys(struct excerpt_key a, struct excerpt_key b)
{
	return a.path != b.path ? strcmp(a.path, b.path) : TACHO_CMP(a.module, b.module);
}

static int compare_lines(const void *left, const void *right)
{
	const struct excerpt_line *a = left, *b = right;
	const int order = compare_keys(a->file, b->file);

	return order ? order : TACHO_CMP(a->number, b->number);
}

static int compare_files(const void *left, const void *right)
{
	const struct excerpt_file *a = left, *b = right;

	return a->cost != b->cost ? TACHO_CMP(b->cost, a->cost) : compare_keys(a->key, b->key);
}

/* Periods are added up whole, so that the order of the entries plays no part. */
static bool add_shares(const struct tacho_profile *profile,
		       const struct tacho_stack_table *stack_table, uint32_t event, unsigned side,
		       bool by_side, double *of_node)
{
	const uint64_t total = stack_table->events.items[event].totals[side].period;
	TACHO_AUTOFREE uint64_t *periods =
		total ? calloc(stack_table->nodes.count, sizeof(*periods)) : NULL;

	if (!periods)
		return !total;
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		const uint32_t node = stack_table->entry_nodes.items[id];

		if (node != TACHO_NO_ID && entry->key.event == event &&
		    (by_side && entry->key.input) == side)
			periods[node] += entry->period;
	}
	for (size_t node = 0; node < stack_table->nodes.count; node++)
		of_node[node] += (double)periods[node] / (double)total;
	return true;
}

static struct tacho_error *gather_lines(struct tacho_excerpts *excerpts,
					const struct tacho_profile *profile,
					const struct tacho_stack_table *stack_table, bool by_side)
{
	TACHO_AUTOFREE double *of_node = calloc(stack_table->nodes.count, sizeof(*of_node));
	TACHO_AUTOFREE double *of_site = calloc(stack_table->sites.count + 1, sizeof(*of_site));

	if (!of_node || !of_site || !tacho_vec_reserve(&excerpts->lines, stack_table->sites.count))
		return tacho_error_no_memory();
	for (uint32_t event = 0; event < stack_table->events.count; event++)
		for (unsigned side = 0; side < 2; side++)
			if (!add_shares(profile, stack_table, event, side, by_side, of_node))
				return tacho_error_no_memory();
	for (size_t id = stack_table->nodes.count - 1; id > 0; id--) {
		of_node[stack_table->nodes.items[id].parent] += of_node[id];
		of_site[stack_table->nodes.items[id].site] += of_node[id];
	}
	tacho_vec_each(site, &stack_table->sites)
		if (site->file && site->module)
			excerpts->lines.items[excerpts->lines.count++] =
				(struct excerpt_line){ key_of(excerpts, site), site->module,
						       site->line,
						       of_site[site - stack_table->sites.items] };
	tacho_vec_sort(&excerpts->lines, compare_lines);
	return NULL;
}

struct tacho_error *tacho_excerpts_init(struct tacho_excerpts *excerpts,
					const struct tacho_profile *profile,
					const struct tacho_stack_table *stack_table, bool by_module)
{
	TACHO_LOCAL_VEC(struct excerpt_file) files = { 0 };

	*excerpts = (struct tacho_excerpts){ .files = TACHO_TABLE(struct excerpt_key,
								  struct excerpt_file),
					     .by_module = by_module };
	TACHO_TRY(gather_lines(excerpts, profile, stack_table, by_module));
	tacho_vec_each(line, &excerpts->lines) {
		if ((!files.count || compare_keys(tacho_vec_last(&files)->key, line->file) != 0) &&
		    !tacho_vec_push(&files, (struct excerpt_file){ line->file, line, 0, 0 }))
			return tacho_error_no_memory();
		tacho_vec_last(&files)->count++;
		tacho_vec_last(&files)->cost += line->cost;
	}
	tacho_vec_sort(&files, compare_files);
	tacho_vec_each(file, &files) {
		struct excerpt_file *entry = tacho_table_get(&excerpts->files, &file->key);

		if (!entry)
			return tacho_error_no_memory();
		*entry = *file;
	}
	return NULL;
}

uint32_t tacho_excerpts_file(const struct tacho_excerpts *excerpts,
			     const struct tacho_stack_table_site *site)
{
	const struct excerpt_key key = key_of(excerpts, site);
	const void *entry = tacho_table_find(&excerpts->files, &key);

	return entry ? tacho_table_id(&excerpts->files, entry) : TACHO_NO_ID;
}

/* The page has one text for each path, so it must be right for every image that names the path. */
static bool is_shown_for_all(const struct excerpt_file *file, struct tacho_sources *sources)
{
	for (size_t i = 0; i < file->count; i++)
		if (!tacho_sources_count_lines(sources, file->lines[i].module->image,
					       file->key.path))
			return false;
	return true;
}

/* Whether any line has text. */
static bool add_lines(const struct excerpt_file *file, struct tacho_sources *sources,
		      size_t end_length, struct tacho_json *json)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	uint64_t number = 1;
	bool any = false;
	char key[16];

	for (const struct excerpt_line *line = file->lines; line < file->lines + file->count;
	     line++) {
		const size_t last =
			tacho_sources_count_lines(sources, line->module->image, file->key.path);

		if (number + CONTEXT_LINES < line->number)
			number = line->number - CONTEXT_LINES;
		for (; number <= (uint64_t)line->number + CONTEXT_LINES && number <= last &&
		       json->text->length < end_length;
		     number++) {
			text.length = 0;

			TACHO_SCOPED(tacho_error) err =
				tacho_sources_line(sources, line->module->image, file->key.path,
						   (uint32_t)number, &text);
			json->text->failed |= err != NULL;
			any |= text.length != 0;
			text.length = tacho_text_fit(text.bytes, text.length, MAX_LINE_WIDTH);
			snprintf(key, sizeof(key), "%u", (unsigned)number);
			tacho_json_string(json, key, tacho_text_string(&text));
		}
	}
	return any;
}

/* True if they are private. */
static bool add_contents(const struct excerpt_file *file,
			 const struct tacho_source_paths *source_paths, size_t end_length,
			 struct tacho_json *json)
{
	TACHO_LOCAL(tacho_diagnostics) diagnostics = { 0 };
	TACHO_SCOPED(tacho_sources) sources = tacho_sources_new(source_paths, &diagnostics);
	const size_t start = json->text->length;

	json->text->failed |= !sources;
	tacho_json_open(json, "lines", '{');
	if (!sources || !is_shown_for_all(file, sources) ||
	    !add_lines(file, sources, end_length, json) || json->text->failed) {
		json->text->length = start;
		json->needs_comma = true;
	} else {
		tacho_json_close(json, "}");
	}
	if (tacho_diagnostics_has(&diagnostics, TACHO_WARN_SOURCE_CHANGED))
		tacho_json_bool(json, "changed", true);
	return sources && tacho_sources_are_private(sources);
}

bool tacho_excerpts_add_json(const struct tacho_excerpts *excerpts,
			     const struct tacho_source_paths *source_paths, struct tacho_json *json)
{
	const size_t end_length = source_paths ? json->text->length + MAX_BYTES : 0;
	bool is_private = false;

	for (uint32_t id = 0; id < excerpts->files.count; id++) {
		const struct excerpt_file *file = tacho_table_at(&excerpts->files, id);

		tacho_json_break(json);
		tacho_json_open(json, NULL, '{');
		tacho_json_string(json, "path", file->key.path);
		if (json->text->length < end_length)
			is_private |= add_contents(file, source_paths, end_length, json);
		tacho_json_close(json, "}");
	}
	return is_private;
}
