/* Which set, and which of its events, a query means. */
#include "event/query.h"

#include "catalog/sets.h"

struct tacho_error *tacho_query_init(struct tacho_parser *parser, const struct tacho_spec *spec,
				     struct tacho_query *out)
{
	struct tacho_word first = spec->fields[0];
	const char *colons = strstr(first.text, "::");

	*out = (struct tacho_query){ .spec = spec, .name = first };
	if (!colons)
		return NULL;

	size_t length = colons - first.text;
	out->set = (struct tacho_word){ tacho_arena_strndup(&parser->arena, first.text, length),
					first.at };
	out->name = (struct tacho_word){ colons + 2, first.at + length + 2 };
	return out->set.text ? NULL : tacho_error_no_memory();
}

const char *tacho_query_dotted(struct tacho_parser *parser, const struct tacho_query *query,
			       size_t count)
{
	const char *name = query->name.text;

	for (size_t i = 0; name && i < count; i++)
		name = tacho_arena_printf(&parser->arena, "%s.%s", name, query->fields[i].text);
	return name;
}

/* Takes err. After a mistake of the user's, another entry or set may yet fit: keep only the first.
 */
static struct tacho_error *defer(struct tacho_parser *parser, size_t count, struct tacho_error *err,
				 struct tacho_error **first)
{
	if (!err || (tacho_error_code(err) != TACHO_ERR_INVALID &&
		     tacho_error_code(err) != TACHO_ERR_NOT_FOUND))
		return err;
	parser->events.count = count;
	if (*first)
		tacho_error_free(err);
	else
		*first = err;
	return NULL;
}

static bool same_pmu(const struct tacho_catalog_event *a, const struct tacho_catalog_event *b)
{
	return strcmp(a->pmu ? a->pmu : "", b->pmu ? b->pmu : "") == 0;
}

static bool pmu_is_served(const struct tacho_parser *parser, size_t first,
			  const struct tacho_catalog_event *entry)
{
	for (size_t i = first; i < parser->events.count; i++)
		if (same_pmu(parser->events.items[i].entry, entry))
			return true;
	return false;
}

static struct tacho_error *gather(struct tacho_parser *parser, struct tacho_event_set *set,
				  const char *name, struct tacho_set_contents *out)
{
	TACHO_TRY(name ? tacho_set_gather(parser->catalog, set, name, out)
		       : tacho_error_no_memory());
	/* As for generic events, the fastest kind of core comes first. */
	tacho_vec_each(entry, &out->events) {
		const struct tacho_catalog_event *own = *entry;

		if (own->pmu && strcmp(own->pmu, "cpu_core") == 0) {
			*entry = out->events.items[0];
			out->events.items[0] = own;
			break;
		}
	}
	return NULL;
}

/* A name may come more than once: each PMU gets the first of its entries that fits. */
static struct tacho_error *add_named(struct tacho_parser *parser, const struct tacho_query *query,
				     struct tacho_event_set *set, const char *name)
{
	TACHO_LOCAL(tacho_set_contents) found = { 0 };
	TACHO_SCOPED(tacho_error) mistake = NULL;
	size_t first = parser->events.count;

	TACHO_TRY(gather(parser, set, name, &found));
	tacho_vec_each(entry, &found.events) {
		size_t count = parser->events.count;

		if (set->source == TACHO_SOURCE_PFM)
			return tacho_add_libpfm_entry(parser, query, set, *entry);
		if (!pmu_is_served(parser, first, *entry))
			TACHO_TRY(defer(parser, count, tacho_add_entry(parser, query, set, *entry),
					&mistake));
	}
	return parser->events.count > first ? NULL : TACHO_STEAL(mistake);
}

static void drop_fields(struct tacho_query *query, size_t count)
{
	query->field_count -= count;
	memmove(query->fields, query->fields + count, query->field_count * sizeof(*query->fields));
}

/* Move to the front the fields that must be part of a vendor's name. Returns how many. */
static size_t front_masks(struct tacho_query *query)
{
	size_t count = 0;
	uint64_t number;

	for (size_t i = 0; i < query->field_count; i++) {
		struct tacho_word field = query->fields[i];

		if (!tacho_query_is_mask(query, NULL, field.text) ||
		    tacho_scan_number(field.text, &number))
			continue;
		memmove(query->fields + count + 1, query->fields + count,
			(i - count) * sizeof(field));
		query->fields[count++] = field;
	}
	return count;
}

static struct tacho_error *merge_sibling(struct tacho_parser *parser,
					 const struct tacho_query *query,
					 struct tacho_event_set *set, struct tacho_word field)
{
	const char *name =
		tacho_arena_printf(&parser->arena, "%s.%s", query->name.text, field.text);
	TACHO_LOCAL(tacho_set_contents) found = { 0 };

	TACHO_TRY(gather(parser, set, name, &found));
	if (!found.events.count)
		return tacho_parser_point(
			parser, field,
			tacho_error_advise(tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
							   "%s has no unit mask '%s'",
							   query->name.text, field.text),
					   "'tacho list %s' shows them", query->name.text));
	tacho_vec_each(sibling, &found.events)
		TACHO_TRY(tacho_merge_entry(parser, query, field, *sibling));
	return NULL;
}

/* Look for the name joined to its first `joined` fields; any other masks are left for later. */
static struct tacho_error *add_joined(struct tacho_parser *parser, struct tacho_query query,
				      struct tacho_event_set *set, size_t joined, size_t masks)
{
	const char *name = tacho_query_dotted(parser, &query, joined);

	drop_fields(&query, TACHO_MAX(joined, masks));
	return add_named(parser, &query, set, name);
}

/* Vendors give each mask an event of its own, called EVENT.MASK. */
static struct tacho_error *add_from_vendor(struct tacho_parser *parser, struct tacho_query query,
					   struct tacho_event_set *set)
{
	size_t masks = front_masks(&query), joined = masks, first = parser->events.count;

	TACHO_TRY(add_joined(parser, query, set, joined, masks));
	/* A mask such as E can look like a modifier. */
	if (parser->events.count == first && masks < query.field_count)
		TACHO_TRY(add_joined(parser, query, set, masks + 1, masks));
	while (parser->events.count == first && joined > 1)
		TACHO_TRY(add_joined(parser, query, set, --joined, masks));
	for (; parser->events.count > first && joined < masks; joined++)
		TACHO_TRY(merge_sibling(parser, &query, set, query.fields[joined]));
	return NULL;
}

/* libpfm4 takes a dot for a colon. */
static struct tacho_error *split_dots(struct tacho_parser *parser, struct tacho_query *query)
{
	char *name = tacho_arena_strdup(&parser->arena, query->name.text), *rest = name;

	if (!name)
		return tacho_error_no_memory();
	query->name.text = strsep(&rest, ".");
	while (rest && query->field_count < TACHO_MAX_FIELDS) {
		size_t at = query->name.at + (rest - name);
		bool last = query->field_count + 1 == TACHO_MAX_FIELDS;

		query->fields[query->field_count++] =
			(struct tacho_word){ last ? rest : strsep(&rest, "."), at };
	}
	return NULL;
}

static struct tacho_error *add_from_set(struct tacho_parser *parser, struct tacho_query query,
					struct tacho_event_set *set)
{
	size_t first = parser->events.count;

	if (set->source == TACHO_SOURCE_VENDOR)
		return add_from_vendor(parser, query, set);
	if (query.as_perf)
		return NULL;
	TACHO_TRY(add_named(parser, &query, set, query.name.text));
	if (parser->events.count > first || !strchr(query.name.text, '.'))
		return NULL;
	TACHO_TRY(split_dots(parser, &query));
	return add_named(parser, &query, set, query.name.text);
}

static struct tacho_error *add_from_sets(struct tacho_parser *parser,
					 const struct tacho_query *query,
					 const struct tacho_event_sets *sets,
					 struct tacho_error **mistake)
{
	size_t first = parser->events.count;

	tacho_vec_each(set, sets)
		if (parser->events.count == first)
			TACHO_TRY(
				defer(parser, first, add_from_set(parser, *query, *set), mistake));
	return NULL;
}

struct tacho_error *tacho_query_tables(struct tacho_parser *parser, const struct tacho_query *query)
{
	TACHO_SCOPED(tacho_error) mistake = NULL;
	size_t first = parser->events.count;
	const struct tacho_event_sets *sets;

	TACHO_TRY(tacho_catalog_tables(parser->catalog, &sets));
	TACHO_TRY(add_from_sets(parser, query, sets, &mistake));
	return parser->events.count > first ? NULL : TACHO_STEAL(mistake);
}

/* The kernel takes any code, so one of another CPU would count something else without a word. */
static struct tacho_error *warn_of_other_cpu(struct tacho_parser *parser)
{
	tacho_parser_each(parsed, parser) {
		struct tacho_pmu *core;
		bool own;

		if (!parsed->set || parser->catalog->named)
			continue;
		TACHO_TRY(tacho_catalog_core_pmu(parser->catalog, &core));
		TACHO_TRY(tacho_catalog_has_set(parser->catalog, parsed->set, &own));
		if (own || !core)
			continue;
		parsed->event.warning = tacho_arena_printf(
			&parser->arena,
			"%s is not a set of this machine's CPU, on which the code of %s may count something else",
			parsed->set->name, parsed->entry->name);
		if (!parsed->event.warning)
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_query_run(struct tacho_parser *parser, const struct tacho_query *query)
{
	/* libpfm4 has names of its own for the generic events. */
	bool generic = strncasecmp(query->name.text, "PERF_COUNT_", strlen("PERF_COUNT_")) == 0;
	const char *set = query->set.text ? query->set.text : generic ? "perf" : NULL;
	TACHO_LOCAL(tacho_event_sets) named = { 0 };
	TACHO_SCOPED(tacho_error) mistake = NULL;
	const struct tacho_event_sets *sets;

	if (set) {
		TACHO_TRY(tacho_catalog_named_sets(parser->catalog, set, &named));
		TACHO_TRY(add_from_sets(parser, query, &named, &mistake));
		return tacho_parser_found(parser) ? warn_of_other_cpu(parser)
						  : TACHO_STEAL(mistake);
	}
	TACHO_TRY(tacho_catalog_tables(parser->catalog, &sets));
	TACHO_TRY(add_from_sets(parser, query, sets, &mistake));
	if (tacho_parser_found(parser))
		return NULL;
	TACHO_TRY(tacho_catalog_pfm_sets(parser->catalog, &sets));
	TACHO_TRY(add_from_sets(parser, query, sets, &mistake));
	return tacho_parser_found(parser) ? NULL : TACHO_STEAL(mistake);
}
