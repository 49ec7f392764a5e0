/* Why no reading fits an event, and what comes nearest. */
#include "base/suggest.h"
#include "catalog/pfm.h"
#include "catalog/sets.h"
#include "event/inventory.h"
#include "event/query.h"

#define SEE_LIST                                                                                   \
	"'tacho list' shows the events, and --event-dir adds a vendor's or OProfile's tables"

struct unknown_search {
	struct tacho_suggest plain;  /* for the name alone */
	struct tacho_suggest dotted; /* for NAME.MASK, as vendors write it */
	struct tacho_text masks;     /* of the vendor's events that are called NAME.MASK */
};

static void unknown_search_fini(struct unknown_search *search)
{
	tacho_text_fini(&search->masks);
}

static struct tacho_error *offer(void *state, const struct tacho_item *item)
{
	struct unknown_search *search = state;
	const char *name = item->event->name;
	size_t length = strlen(search->plain.wanted);

	tacho_suggest_offer(&search->plain, item->kind == TACHO_ITEM_PMU ? item->other_name : name);
	if (item->other_name)
		tacho_suggest_offer(&search->plain, item->other_name);
	if (search->dotted.wanted && strchr(name, '.'))
		tacho_suggest_offer(&search->dotted, name);
	if (strncasecmp(name, search->plain.wanted, length) == 0 && name[length] == '.')
		tacho_text_printf(&search->masks, "\n  %s", name + length + 1);
	return NULL;
}

static struct tacho_error *not_found(struct tacho_parser *parser, struct tacho_word word,
				     const struct tacho_suggest *suggest, const char *what,
				     const char *remedy)
{
	return tacho_parser_point(
		parser, word,
		tacho_suggest_advise(suggest, tacho_error_new(TACHO_ERR_NOT_FOUND, remedy,
							      "%s '%s'", what, word.text)));
}

static struct tacho_error *unknown_set(struct tacho_parser *parser, struct tacho_word name)
{
	struct tacho_suggest suggest = { .wanted = name.text };
	TACHO_LOCAL(tacho_event_sets) all = { 0 };

	TACHO_TRY(tacho_catalog_all_sets(parser->catalog, &all));
	tacho_vec_each(set, &all) {
		const char *slash = strrchr((*set)->name, '/');

		tacho_suggest_offer(&suggest, slash ? slash + 1 : (*set)->name);
	}

	TACHO_SCOPED(tacho_error) lack = tacho_pfm_open(parser->catalog);
	TACHO_LOCAL(tacho_text) remedy = { 0 };

	tacho_text_add(&remedy, "'tacho list --cpus' lists the sets");
	if (lack && tacho_error_remedy(lack))
		tacho_text_printf(&remedy, "; for libpfm4's, %s", tacho_error_remedy(lack));
	return not_found(parser, name, &suggest, "unknown event set", tacho_text_string(&remedy));
}

static struct tacho_error *unknown_pmu(struct tacho_parser *parser, struct tacho_word name,
				       struct tacho_suggest *suggest)
{
	const struct tacho_pmus *pmus;
	struct tacho_pmu *core;

	TACHO_TRY(tacho_catalog_core_pmu(parser->catalog, &core));
	if (!core && tacho_pmu_can_be_assumed(name.text))
		return not_found(
			parser, name, &(struct tacho_suggest){ 0 }, "this machine has no PMU",
			"a virtual machine often has no hardware counters; 'tacho list' shows what there is, and 'tacho encode --cpu SET' encodes for another CPU");
	TACHO_TRY(tacho_catalog_pmus(parser->catalog, &pmus));
	tacho_vec_each(pmu, pmus)
		tacho_suggest_offer(suggest, pmu->name);
	return not_found(parser, name, suggest, "unknown PMU or event", SEE_LIST);
}

/* The name is the kernel's, so the fault is in what follows it. */
static struct tacho_error *unknown_modifier(struct tacho_parser *parser,
					    const struct tacho_spec *spec)
{
	for (size_t i = 1; i < spec->field_count; i++) {
		struct tacho_word field = spec->fields[i];

		if (*field.text && strchr("0123456789+-", *field.text))
			return tacho_parser_refuse(parser, field,
						   "a count is a whole number, in decimal",
						   "'%s' is not a count, and %s has no unit masks",
						   field.text, spec->fields[0].text);
		if (!tacho_is_libpfm_modifier(field.text))
			TACHO_TRY(tacho_apply_modifiers(parser, field));
	}
	return tacho_parser_refuse(parser, spec->head, SEE_LIST,
				   "the event is not valid in any syntax");
}

/* A vendor's EVENT.MASK that lacks its mask, or has a wrong one. */
static struct tacho_error *unknown_mask(struct tacho_parser *parser, struct tacho_word name,
					struct tacho_word mask, struct unknown_search *search)
{
	struct tacho_error *err =
		mask.text ? tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "%s has no unit mask '%s'",
					    name.text, mask.text)
			  : tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "%s needs a unit mask",
					    name.text);

	err = tacho_error_advise(err, "put a dot and one of these after it:%s",
				 tacho_text_string(&search->masks));
	return tacho_parser_point(parser, mask.text ? mask : name,
				  tacho_suggest_advise(&search->dotted, err));
}

/* Takes `otherwise`, which is the answer unless tracepoints have a better one. */
static struct tacho_error *among_tracepoints(struct tacho_parser *parser,
					     const struct tacho_spec *spec,
					     struct tacho_error *otherwise)
{
	TACHO_SCOPED(tacho_error) fallback = otherwise;
	bool halves = tacho_may_be_tracepoint(spec);
	struct tacho_word name = spec->fields[0];

	if (halves)
		name.text = tacho_arena_printf(&parser->arena, "%s:%s", name.text,
					       spec->fields[1].text);
	if (!name.text)
		return tacho_error_no_memory();

	TACHO_LOCAL(unknown_search) search = { .plain.wanted = name.text };
	TACHO_SCOPED(tacho_error) unreadable =
		tacho_inventory_visit(parser->catalog, TACHO_ITEM_TRACEPOINT, offer, &search);
	if (unreadable && halves)
		return tacho_parser_point(
			parser, name,
			tacho_error_within(TACHO_STEAL(unreadable),
					   "'%s' is not an event, unless it is a tracepoint",
					   name.text));
	if (!search.plain.count && !halves)
		return TACHO_STEAL(fallback);
	return not_found(parser, name, &search.plain,
			 halves ? "unknown event or tracepoint" : "unknown event", SEE_LIST);
}

static struct tacho_error *search_sources(struct tacho_parser *parser,
					  const struct tacho_query *query,
					  struct unknown_search *search)
{
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };

	if (!query->set.text) {
		for (enum tacho_item_kind kind = 0; kind <= TACHO_ITEM_TABLE; kind++)
			if (kind != TACHO_ITEM_TRACEPOINT)
				TACHO_TRY(tacho_inventory_visit(parser->catalog, kind, offer,
								search));
		return NULL;
	}
	TACHO_TRY(tacho_catalog_named_sets(parser->catalog, query->set.text, &sets));
	tacho_vec_each(set, &sets)
		TACHO_TRY(tacho_inventory_visit_set(parser->catalog, *set, offer, search));
	return sets.count ? NULL : unknown_set(parser, query->set);
}

static struct tacho_word first_mask_name(const struct tacho_spec *spec)
{
	uint64_t number;

	for (size_t i = 1; i < spec->field_count; i++)
		if (!tacho_is_libpfm_modifier(spec->fields[i].text) &&
		    !tacho_scan_number(spec->fields[i].text, &number))
			return spec->fields[i];
	return (struct tacho_word){ 0 };
}

struct tacho_error *tacho_explain_unknown(struct tacho_parser *parser,
					  const struct tacho_spec *spec)
{
	struct tacho_word mask = first_mask_name(spec);
	struct tacho_query query;

	TACHO_TRY(tacho_query_init(parser, spec, &query));
	if (!query.set.text)
		TACHO_TRY(tacho_add_kernel_event(parser, spec, query.name.text, NULL));
	if (tacho_parser_found(parser))
		return unknown_modifier(parser, spec);

	TACHO_LOCAL(unknown_search) search = { .plain.wanted = query.name.text };
	query.fields[0] = mask;
	search.dotted.wanted = mask.text ? tacho_query_dotted(parser, &query, 1) : NULL;
	TACHO_TRY(search_sources(parser, &query, &search));
	if (search.masks.length)
		return unknown_mask(parser, query.name, mask, &search);
	if (!query.set.text && spec->modifiers.text && spec->field_count == 1)
		return unknown_pmu(parser, query.name, &search.plain);

	const struct tacho_suggest *nearest = search.dotted.count ? &search.dotted : &search.plain;
	struct tacho_error *err = not_found(
		parser, query.name, nearest, "unknown event",
		query.set.text ? "'tacho list --cpu SET' shows a set's events" : SEE_LIST);
	/* A system such as "sched" is often a part of some event's name, too. */
	bool close =
		nearest->count && (nearest->distances[0] <= 1 || !tacho_may_be_tracepoint(spec));
	return query.set.text || close ? err : among_tracepoints(parser, spec, err);
}
