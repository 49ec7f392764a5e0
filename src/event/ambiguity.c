/* Strings that have two valid readings. */
#include "catalog/sets.h"
#include "event/query.h"

struct tacho_error *tacho_warn_ambiguous(struct tacho_parser *parser, const struct tacho_spec *spec,
					 const char *taken, const char *taken_spelling,
					 const char *other, const char *other_spelling)
{
	const char *warning =
		taken_spelling && other_spelling
			? tacho_arena_printf(
				  &parser->arena,
				  "'%s' has two readings: it is taken as %s, which '%s' forces; for %s, write '%s'",
				  spec->whole.text, taken, taken_spelling, other, other_spelling)
			: NULL;

	/* Once is enough, however many instances there are. */
	parser->events.items[parser->first].event.warning = warning;
	return warning ? NULL : tacho_error_no_memory();
}

/* Of perf's letters, these are also libpfm4's modifiers, with another meaning. */
static struct tacho_error *warn_of_letter(struct tacho_parser *parser,
					  const struct tacho_spec *spec)
{
	const char *name = spec->fields[0].text, *letter = spec->fields[1].text;
	bool edge = strcmp(letter, "e") == 0;

	if (!edge && strcmp(letter, "I") != 0)
		return NULL;
	return tacho_warn_ambiguous(
		parser, spec, edge ? "perf's 'exclusive'" : "perf's 'not idle'",
		tacho_arena_printf(&parser->arena, "%s//%s", name, letter),
		edge ? "libpfm4's 'edge'" : "libpfm4's 'invert'",
		tacho_arena_printf(&parser->arena, "%s:%s=1", name, edge ? "e" : "i"));
}

/* A table may have an event called like a cache (l1d), a raw code (rac) or a tracepoint's system.
 */
static struct tacho_error *warn_of_table(struct tacho_parser *parser, const struct tacho_spec *spec,
					 bool tracepoint)
{
	const char *name = spec->fields[0].text;
	const struct tacho_event_sets *sets;

	/* The string is good as it is, so a table that is not cannot matter. */
	TACHO_SCOPED(tacho_error) unread = tacho_catalog_tables(parser->catalog, &sets);
	for (size_t i = 0; !unread && i < sets->count; i++) {
		TACHO_LOCAL(tacho_set_contents) found = { 0 };
		struct tacho_event_set *set = sets->items[i];
		const char *slash = strrchr(set->name, '/');

		if (set->source != TACHO_SOURCE_VENDOR)
			unread = tacho_set_gather(parser->catalog, set, name, &found);
		if (!found.events.count ||
		    (tracepoint &&
		     !tacho_mask_find(found.events.items[0]->mask, spec->fields[1].text)))
			continue;
		return tacho_warn_ambiguous(
			parser, spec, tracepoint ? "a tracepoint" : "perf's event",
			tacho_arena_printf(&parser->arena, "%s//", spec->head.text),
			"the table's event",
			tacho_arena_printf(&parser->arena, "%s::%s", slash ? slash + 1 : set->name,
					   spec->head.text));
	}
	return NULL;
}

struct tacho_error *tacho_warn_of_other_reading(struct tacho_parser *parser,
						const struct tacho_spec *spec)
{
	const struct tacho_parsed *parsed = &parser->events.items[parser->first];
	bool tracepoint = parsed->event.kind == TACHO_EVENT_TRACEPOINT;
	struct tacho_generic generic;

	/* Slashes are perf's alone. */
	if (spec->modifiers.text)
		return NULL;
	if (parsed->entry)
		return spec->field_count == 2 && tacho_pmu_field(parsed->pmu, "edge")
			       ? warn_of_letter(parser, spec)
			       : NULL;
	if (tracepoint || (!strchr(spec->fields[0].text, '-') &&
			   tacho_generic_find(spec->fields[0].text, &generic) &&
			   generic.type >= PERF_TYPE_HW_CACHE))
		return warn_of_table(parser, spec, tracepoint);
	return NULL;
}
