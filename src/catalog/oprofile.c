/* OProfile's directories of `events` and `unit_masks` files, which the built-in sets use too. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "catalog/sources.h"

#define SPACES " \t\v\f"
#define MAX_INCLUDE_DEPTH 32

/* A file that is being read, or has been. */
struct oprofile_visit {
	const char *path;
	bool open;
};

struct oprofile_loader {
	struct tacho_catalog *catalog;
	struct tacho_arena *arena;
	const char *top;
	unsigned depth;
	TACHO_VEC(struct oprofile_visit) visits;
	TACHO_VEC(const struct tacho_unit_mask *) masks;
};

static void oprofile_loader_fini(struct oprofile_loader *loader)
{
	tacho_vec_fini(&loader->visits);
	tacho_vec_fini(&loader->masks);
}

/* The state of one file. */
struct oprofile_reader {
	struct oprofile_loader *loader;
	struct tacho_table_file file;
	struct tacho_event_set *set;  /* NULL in a file of masks */
	struct tacho_unit_mask *mask; /* whose values come next */
	unsigned mask_line;
	TACHO_VEC(struct tacho_mask_value) values;
};

static void oprofile_reader_fini(struct oprofile_reader *reader)
{
	tacho_table_file_fini(&reader->file);
	tacho_vec_fini(&reader->values);
}

#define refuse(reader, ...) tacho_table_file_refuse(&(reader)->file, __VA_ARGS__)

static char *take_word(char **rest)
{
	char *word = *rest + strspn(*rest, SPACES), *end = word + strcspn(word, SPACES);

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

/* A copy of the value, without the spaces that may stand around the commas of a list. */
static char *take_value(struct tacho_arena *arena, char **rest)
{
	TACHO_LOCAL(tacho_text) value = { 0 };

	do {
		*rest += strspn(*rest, SPACES);

		size_t length = strcspn(*rest, SPACES ":");
		tacho_text_append(&value, *rest, length);
		*rest += length;
		if (!length)
			break;
	} while ((*rest)[-1] == ',' || (*rest)[strspn(*rest, SPACES)] == ',');
	return value.failed ? NULL : tacho_arena_strdup(arena, tacho_text_string(&value));
}

/* Step over KEY:VALUE. *key is NULL at the end, or at the colon that comes before a description. */
static struct tacho_error *take_pair(struct oprofile_reader *reader, char **rest, const char **key,
				     char **value)
{
	char *start = *rest + strspn(*rest, SPACES), *colon = strchr(start, ':');

	*key = NULL;
	*rest = *value = start + (*start == ':');
	if (!*start || *start == ':')
		return NULL;
	if (!colon)
		return refuse(reader, NULL, "expected KEY:VALUE, not '%s'", start);
	*colon = '\0';
	*key = tacho_scan_trim(start);
	*rest = colon + 1;
	*value = take_value(reader->loader->arena, rest);
	if (!*value)
		return tacho_error_no_memory();
	return **value ? NULL : refuse(reader, NULL, "'%s' has no value", *key);
}

static struct tacho_error *require_valid(struct oprofile_reader *reader, bool valid,
					 const char *key, const char *value)
{
	return valid ? NULL
		     : refuse(reader, NULL, "'%s' is not a valid value for '%s'", value, key);
}

static struct tacho_error *keep_description(struct oprofile_reader *reader, char *rest,
					    const char **out)
{
	rest = tacho_scan_trim(rest);
	*out = *rest ? rest : NULL;
	return tacho_scan_keep(reader->loader->arena, out) ? NULL : tacho_error_no_memory();
}

/* Unit masks */

static struct tacho_error *finish_mask(struct oprofile_reader *reader)
{
	struct tacho_unit_mask *mask = TACHO_STEAL(reader->mask);
	struct tacho_table_file head = { .path = reader->file.path, .line = reader->mask_line };

	if (!mask)
		return NULL;
	if (!reader->values.count)
		return tacho_table_file_refuse(&head, NULL, "the unit mask '%s' has no values",
					       mask->name);
	mask->count = reader->values.count;
	mask->values = tacho_arena_copy(reader->loader->arena, reader->values.items,
					mask->count * sizeof(*mask->values));
	reader->values.count = 0;
	if (!mask->values || !tacho_vec_push(&reader->loader->masks, mask))
		return tacho_error_no_memory();
	if (!mask->default_name)
		return NULL;

	const struct tacho_mask_value *value = tacho_mask_find(mask, mask->default_name);
	if (!value)
		return tacho_table_file_refuse(&head, NULL,
					       "the default '%s' is not one of the mask's values",
					       mask->default_name);
	mask->default_value = value->value;
	return NULL;
}

static struct tacho_error *set_mask_key(struct oprofile_reader *reader, const char *key,
					const char *value)
{
	static const char *const kinds[] = { [TACHO_MASK_FIXED] = "mandatory",
					     [TACHO_MASK_EXCLUSIVE] = "exclusive",
					     [TACHO_MASK_BITMASK] = "bitmask" };
	struct tacho_unit_mask *mask = reader->mask;

	if (strcasecmp(key, "name") == 0) {
		mask->name = value;
		return NULL;
	}
	if (strcasecmp(key, "default") == 0) {
		mask->default_name = tacho_scan_number(value, &mask->default_value) ? NULL : value;
		return NULL;
	}
	if (strcasecmp(key, "type") != 0)
		return refuse(reader, "a unit mask has name, type and default", "unknown key '%s'",
			      key);
	for (mask->kind = 0; mask->kind < TACHO_COUNT(kinds); mask->kind++)
		if (strcasecmp(value, kinds[mask->kind]) == 0)
			return NULL;
	return refuse(reader, "the types are mandatory, exclusive and bitmask", "unknown type '%s'",
		      value);
}

static struct tacho_error *read_mask_head(struct oprofile_reader *reader, char *line)
{
	const char *key;
	char *value;

	TACHO_TRY(finish_mask(reader));
	reader->mask = tacho_arena_new(reader->loader->arena, struct tacho_unit_mask);
	reader->mask_line = reader->file.line;
	if (!reader->mask)
		return tacho_error_no_memory();
	reader->mask->kind = TACHO_MASK_EXCLUSIVE;
	for (;;) {
		TACHO_TRY(take_pair(reader, &line, &key, &value));
		if (!key)
			break;
		TACHO_TRY(set_mask_key(reader, key, value));
	}
	return reader->mask->name ? NULL : refuse(reader, NULL, "the unit mask has no name");
}

/* Turn "cmask=a,inv,pebs" into the terms of a PMU. */
static struct tacho_error *read_extras(struct oprofile_reader *reader, char *extras,
				       struct tacho_mask_value *out)
{
	TACHO_LOCAL(tacho_text) terms = { 0 };
	uint64_t number;

	for (char *flag; (flag = strsep(&extras, ","));) {
		const char *comma = terms.length ? "," : "";

		if (strcmp(flag, "pebs") == 0)
			out->precise = true;
		else if (tacho_starts_with(flag, "cmask=") &&
			 tacho_scan_hex(flag + strlen("cmask="), &number))
			tacho_text_printf(&terms, "%scmask=%" PRIu64, comma, number);
		else if (strcmp(flag, "edge") == 0 || strcmp(flag, "inv") == 0 ||
			 strcmp(flag, "any") == 0)
			tacho_text_printf(&terms, "%s%s", comma, flag);
		else if (*flag)
			return refuse(reader, "the extras are edge, inv, any, pebs and cmask=HEX",
				      "unknown extra '%s'", flag);
	}
	out->terms = terms.length ? tacho_text_string(&terms) : NULL;
	return tacho_scan_keep(reader->loader->arena, &out->terms) ? tacho_text_check(&terms)
								   : tacho_error_no_memory();
}

static struct tacho_error *read_mask_value(struct oprofile_reader *reader, char *line)
{
	struct tacho_mask_value value = { 0 };
	const char *number = take_word(&line);

	if (!reader->mask)
		return refuse(reader, NULL, "a value comes before any unit mask");
	if (!tacho_scan_number(number, &value.value))
		return refuse(reader, NULL, "'%s' is not a number", number);
	line += strspn(line, SPACES);
	if (tacho_starts_with(line, "extra:")) {
		TACHO_TRY(read_extras(reader, take_word(&line) + strlen("extra:"), &value));
		value.name = take_word(&line);
		if (!*value.name)
			return refuse(reader, NULL, "a name must follow 'extra:'");
	}
	TACHO_TRY(keep_description(reader, line, &value.description));
	if (!tacho_scan_keep(reader->loader->arena, &value.name) ||
	    !tacho_vec_push(&reader->values, value))
		return tacho_error_no_memory();
	return NULL;
}

/* Events */

static struct tacho_error *merge_masks(struct tacho_arena *arena,
				       const struct tacho_unit_mask *more,
				       const struct tacho_unit_mask **mask)
{
	const struct tacho_unit_mask *first = *mask;
	struct tacho_unit_mask *both = tacho_arena_copy(arena, first, sizeof(*both));
	struct tacho_mask_value *values =
		tacho_arena_alloc(arena, first->count + more->count, sizeof(*values));

	if (!both || !values)
		return tacho_error_no_memory();
	memcpy(values, first->values, first->count * sizeof(*values));
	memcpy(values + first->count, more->values, more->count * sizeof(*values));
	both->values = values;
	both->count += more->count;
	both->kind = TACHO_MASK_BITMASK;
	both->default_name = NULL;
	both->default_value |= more->default_value;
	*mask = both;
	return NULL;
}

static struct tacho_error *attach_masks(struct oprofile_reader *reader, char *names,
					struct tacho_catalog_event *event)
{
	for (const char *name; (name = strsep(&names, ","));) {
		const struct tacho_unit_mask *found = NULL;

		tacho_vec_each(mask, &reader->loader->masks)
			if (strcmp((*mask)->name, name) == 0)
				found = *mask;
		if (!found)
			return refuse(reader,
				      "define it in the unit_masks file of the same directory",
				      "unknown unit mask '%s'", name);
		if (event->mask)
			TACHO_TRY(merge_masks(reader->loader->arena, found, &event->mask));
		else
			event->mask = found;
	}
	return NULL;
}

/* ext:escr=NAME[+NAME],select=N[,linux_index=N,linux_mask=HEX] routes a Pentium 4 event. */
static bool read_escr(char *text, struct tacho_escr *escr)
{
	uint64_t number = 0;

	escr->linux_index = -1;
	for (char *value; (value = strsep(&text, ","));) {
		const char *key = strsep(&value, "=");

		if (value && strcmp(key, "escr") == 0)
			escr->name = value;
		else if (!value || !tacho_scan_number(value, &number))
			return false;
		else if (strcmp(key, "select") == 0)
			escr->select = (unsigned)number;
		else if (strcmp(key, "linux_index") == 0)
			escr->linux_index = (int)number;
		else if (strcmp(key, "linux_mask") == 0)
			escr->linux_mask = number;
	}
	return true;
}

static struct tacho_error *set_event_key(struct oprofile_reader *reader, const char *key,
					 char *value, struct tacho_catalog_event *event)
{
	bool valid = true;

	if (strcasecmp(key, "name") == 0)
		event->name = value;
	else if (strcasecmp(key, "um") == 0)
		return attach_masks(reader, value, event);
	else if (strcasecmp(key, "event") == 0)
		valid = tacho_scan_hex(value, &event->code);
	else if (strcasecmp(key, "minimum") == 0)
		valid = tacho_scan_number(value, &event->minimum_period);
	else if (strcasecmp(key, "counters") == 0)
		valid = strcmp(value, "cpuid") == 0 || tacho_scan_bits(value, &event->counters);
	else if (strcasecmp(key, "ext") == 0)
		valid = !tacho_starts_with(value, "escr=") || read_escr(value, &event->escr);
	else if (strcasecmp(key, "filter") != 0)
		return refuse(reader,
			      "an event has event, counters, um, minimum, name, ext and filter",
			      "unknown key '%s'", key);
	return require_valid(reader, valid, key, value);
}

static struct tacho_error *read_event(struct oprofile_reader *reader, char *line)
{
	struct tacho_catalog_event event = { .code = UINT64_MAX };
	const char *key;
	char *value;

	for (;;) {
		TACHO_TRY(take_pair(reader, &line, &key, &value));
		if (!key)
			break;
		TACHO_TRY(set_event_key(reader, key, value, &event));
	}
	if (!event.name || event.code == UINT64_MAX)
		return refuse(reader, NULL, "the event has no '%s:'",
			      event.name ? "event" : "name");
	TACHO_TRY(keep_description(reader, line, &event.description));
	return tacho_vec_push(&reader->set->events, event) ? NULL : tacho_error_no_memory();
}

/* Files */

static struct tacho_error *read_file(struct oprofile_loader *loader,
				     const struct oprofile_reader *includer, const char *directory,
				     struct tacho_event_set *set);

static struct tacho_error *read_include(struct oprofile_reader *reader, const char *directory)
{
	struct tacho_event_set *set = reader->set;

	if (!set)
		return read_file(reader->loader, reader, directory, NULL);
	TACHO_TRY(tacho_catalog_add_set(reader->loader->catalog,
					&(struct tacho_event_set){ .name = directory },
					&set->includes));
	return read_file(reader->loader, reader, directory, *tacho_vec_last(&set->includes));
}

static struct tacho_error *read_lines(struct oprofile_reader *reader)
{
	for (char *line; (line = tacho_table_file_line(&reader->file));) {
		if (strncasecmp(line, "include:", strlen("include:")) == 0) {
			TACHO_TRY(finish_mask(reader));
			TACHO_TRY(read_include(reader, tacho_scan_trim(line + strlen("include:"))));
		} else if (reader->set) {
			TACHO_TRY(read_event(reader, line));
		} else {
			TACHO_TRY(isdigit((unsigned char)*line) ? read_mask_value(reader, line)
								: read_mask_head(reader, line));
		}
	}
	return finish_mask(reader);
}

static const char *embedded(const char *path)
{
	const struct tacho_embedded_table *table = tacho_embedded_tables;

	while (table->path && strcmp(table->path, path) != 0)
		table++;
	return table->content;
}

/* Read a directory's events into a set, after its masks; or, without a set, just the masks. */
static struct tacho_error *read_file(struct oprofile_loader *loader,
				     const struct oprofile_reader *includer, const char *directory,
				     struct tacho_event_set *set)
{
	const char *path = tacho_arena_printf(
		loader->arena, "%s%s%s/%s", loader->top ? loader->top : "", loader->top ? "/" : "",
		directory, set ? "events" : "unit_masks");
	TACHO_LOCAL(oprofile_reader) reader = { .loader = loader, .set = set };

	if (!path)
		return tacho_error_no_memory();
	tacho_vec_each(visit, &loader->visits)
		if (strcmp(visit->path, path) == 0)
			return visit->open && includer
				       ? refuse(includer, "remove one of the include lines",
						"include cycle: %s includes itself", path)
				       : NULL;
	if (includer && loader->depth == MAX_INCLUDE_DEPTH)
		return refuse(includer, "look for an include cycle",
			      "includes nest more than %d deep", MAX_INCLUDE_DEPTH);

	const char *content = loader->top ? NULL : embedded(path);
	if (loader->top ? !tacho_scan_exists("%s", path) : !content)
		return includer ? refuse(includer,
					 "give a directory, relative to the top of the tree",
					 "cannot include %s: there is no such file", path)
				: NULL;
	if (set)
		TACHO_TRY(read_file(loader, NULL, directory, NULL));

	size_t index = loader->visits.count;
	if (!tacho_vec_push(&loader->visits, (struct oprofile_visit){ path, true }))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_table_file_init(&reader.file, path, content));
	loader->depth++;
	TACHO_TRY(read_lines(&reader));
	loader->depth--;
	loader->visits.items[index].open = false;
	return NULL;
}

struct tacho_error *tacho_oprofile_load(struct tacho_catalog *catalog, struct tacho_event_set *set,
					const char *wanted)
{
	const struct tacho_oprofile_origin *origin = set->origin;
	TACHO_LOCAL(oprofile_loader)
	loader = { .catalog = catalog, .arena = &catalog->arena, .top = origin->top };

	(void)wanted;
	TACHO_TRY(read_file(&loader, NULL, origin->directory, set));
	set->load = NULL;
	return NULL;
}

static enum tacho_register_layout layout_of(const char *directory)
{
	if (tacho_starts_with(directory, "x86-64/") || strcmp(directory, "i386/athlon") == 0)
		return TACHO_LAYOUT_AMD;
	return tacho_starts_with(directory, "i386/") ? TACHO_LAYOUT_INTEL : TACHO_LAYOUT_PLAIN;
}

/* Add the sets at and under TOP/DIRECTORY, to `depth` more levels. */
static struct tacho_error *find_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				     struct tacho_oprofile_origin at, unsigned depth,
				     struct tacho_event_sets *out)
{
	struct tacho_names names;

	TACHO_TRY(tacho_scan_directory(&catalog->arena, &names, "%s/%s", at.top, at.directory));
	tacho_vec_each(name, &names) {
		struct tacho_oprofile_origin below = {
			at.top, tacho_arena_printf(&catalog->arena, "%s%s%s", at.directory,
						   *at.directory ? "/" : "", *name)
		};

		if (!below.directory)
			return tacho_error_no_memory();
		if (depth)
			TACHO_TRY(find_sets(catalog, cpu, below, depth - 1, out));
		/* Intel's trees have directories that are called "events". */
		if ((cpu && !tacho_cpu_is_named(cpu, below.directory)) ||
		    !tacho_scan_exists("%s/%s/events", at.top, below.directory) ||
		    tacho_scan_exists("%s/%s/events/.", at.top, below.directory))
			continue;

		struct tacho_event_set set = {
			.name = below.directory,
			.source = TACHO_SOURCE_OPROFILE,
			.layout = layout_of(below.directory),
			.load = tacho_oprofile_load,
			.origin = tacho_arena_copy(&catalog->arena, &below, sizeof(below)),
		};
		if (tacho_starts_with(set.name, "i386/p4"))
			set.driver_shortage =
				"OProfile's Pentium 4 codes are its own; use the set p4";
		TACHO_TRY(set.origin ? tacho_catalog_add_set(catalog, &set, out)
				     : tacho_error_no_memory());
	}
	return NULL;
}

struct tacho_error *tacho_oprofile_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
					struct tacho_event_sets *out)
{
	struct tacho_cpu named = { 0 };

	if (cpu)
		named.name = cpu->name ? cpu->name : tacho_cpu_names(cpu)->oprofile;
	if (cpu && !*named.name)
		return NULL;
	tacho_vec_each(dir, &catalog->dirs)
		TACHO_TRY(find_sets(catalog, cpu ? &named : NULL,
				    (struct tacho_oprofile_origin){ *dir, "" }, 1, out));
	return NULL;
}
